package client

import (
	"context"
	"crypto/rand"
	"net"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// Attend returns a name for the Client of interactive jobs and steps, and shows the cluster that
// this client is there until ctx ends. It outlasts any outage. It does not wait for the bus, since
// the cluster misses a client only after [api.PresenceGrace].
func (c *Client) Attend(ctx context.Context) (name string) {
	name = rand.Text()
	go func() {
		for ctx.Err() == nil {
			sub, err := c.subscribePatiently(ctx, api.PresenceSubject(c.user, name))
			if err != nil {
				return
			}
			for err == nil {
				_, err = sub.NextMsgWithContext(ctx)
			}
			_ = sub.Unsubscribe() // It fails only if the subscription is already gone.
		}
	}()
	return name
}

// LocalAddress is the IP address from which this client reaches the bus. In an outage it is loopback's.
func (c *Client) LocalAddress(ctx context.Context) string {
	conn, _ := c.connection(ctx)
	if host, _, err := net.SplitHostPort(conn.LocalAddr()); err == nil {
		return host
	}
	return "127.0.0.1"
}
