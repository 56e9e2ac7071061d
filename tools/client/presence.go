package client

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"time"

	"github.com/sluice-hpc/sluice/internal/pause"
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
		// Even a refused token is tried again. Giving up would end the work of a client that is still there.
		for ; pause.For(ctx, delay) == nil; delay = resubscribePause {
			if err := c.listen(ctx, api.PresenceSubject(c.user, name)); errors.Is(err, ErrClosed) {
				return
			}
		}
	}()
	return name
}

// listen drops a subject's messages, until it cannot.
func (c *Client) listen(ctx context.Context, subject string) error {
	sub, err := c.subscribe(ctx, subject)
	if err != nil {
		return err
	}
	for err == nil {
		_, err = sub.NextMsgWithContext(ctx)
	}
	_ = sub.Unsubscribe() // It fails only if the subscription is already gone.
	return err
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
