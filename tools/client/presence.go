package client

import (
	"context"
	"crypto/rand"
	"net"
	"time"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// Attend returns a name for the Client of interactive jobs and steps, and shows the cluster that
// this client is there until ctx ends. It outlasts any outage. It does not wait for the bus, since
// the cluster misses a client only after [api.PresenceGrace].
func (c *Client) Attend(ctx context.Context) (name string) { return c.attendAfter(ctx, 0) }

// AttendSoon is Attend for a client that may be done in a moment. While it has the relay, it puts off its
// own connection for a part of the grace. If its process is stopped by then, it is missed.
func (c *Client) AttendSoon(ctx context.Context) (name string) {
	if c.shortcut.inUse() {
		return c.attendAfter(ctx, api.PresenceGrace/8)
	}
	return c.Attend(ctx)
}

func (c *Client) attendAfter(ctx context.Context, delay time.Duration) (name string) {
	name = rand.Text()
	go func() {
		_ = sleep(ctx, delay) // The loop sees to a context that has ended.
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
	if c.shortcut.inUse() {
		return c.shortcut.address
	}
	conn, _ := c.connection(ctx)
	if host, _, err := net.SplitHostPort(conn.LocalAddr()); err == nil {
		return host
	}
	return "127.0.0.1"
}
