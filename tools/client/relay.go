package client

import (
	"context"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/sluice-hpc/sluice/internal/relay"
	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func (c *Client) dialRelay() {
	if c.viaRelay && c.cluster.Token == "" && c.asUser == "" {
		c.relay, _ = relay.Dial(c.cluster.Socket) // Connecting directly reports any real fault.
	}
}

func (c *Client) joinRelay() bool {
	if c.relay == nil {
		return false
	}
	var err error
	if c.user, err = c.relay.Greeting(c.cluster.URL); err != nil {
		c.leaveRelay()
	}
	return err == nil
}

// leaveRelay needs c.mu.
func (c *Client) leaveRelay() {
	if c.relay != nil {
		_ = c.relay.Close()
		c.relay = nil
	}
}

// tryRelay leaves the request to a direct connection unless the relay answers it or time runs out.
// Sending it twice is safe for the same reason that a retry is.
func (c *Client) tryRelay(ctx context.Context, op api.Op, body []byte, timeout time.Duration) (reply []byte, tried bool, err error) {
	c.mu.Lock()
	conn := c.relay
	c.relay = nil
	c.mu.Unlock()
	if conn == nil {
		return nil, false, nil
	}
	hangUp := func() { _ = conn.Close() }
	stop := context.AfterFunc(ctx, hangUp)
	reply, err = conn.Request(op, body, time.Now().Add(timeout))
	c.mu.Lock()
	defer c.mu.Unlock()
	if stop() && err == nil && c.conn == nil && !c.closed {
		c.relay = conn
	} else {
		hangUp()
	}
	if err != nil {
		return nil, isTimeout(err), nats.ErrTimeout
	}
	return reply, true, rpc.Refusal(reply)
}
