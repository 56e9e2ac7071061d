package client

import (
	"context"
	"crypto/rand"
	"net"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// Attend returns a name for the Client of interactive jobs and steps, and shows the cluster that
// this client is there until ctx ends. It outlasts any outage.
func (c *Client) Attend(ctx context.Context) (name string, err error) {
	name = rand.Text()
	subject := api.PresenceSubject(c.user, name)
	sub, err := c.subscribe(ctx, subject)
	if err != nil {
		return "", err
	}
	go func() {
		for failure := error(nil); failure == nil; {
			if _, lost := sub.NextMsgWithContext(ctx); lost != nil {
				_ = sub.Unsubscribe() // It fails only if the subscription is already gone.
				if failure = ctx.Err(); failure == nil {
					sub, failure = c.subscribePatiently(ctx, subject)
				}
			}
		}
	}()
	return name, nil
}

// LocalAddress is the IP address from which this client reaches the bus.
func (c *Client) LocalAddress() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if host, _, err := net.SplitHostPort(c.conn.LocalAddr()); err == nil {
		return host
	}
	return "127.0.0.1"
}
