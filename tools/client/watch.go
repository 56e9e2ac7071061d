package client

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/sluice-hpc/sluice/internal/pause"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// resubscribePause spaces out the attempts to listen in an outage that outlasts the usual retries.
const resubscribePause = time.Second

// Watch delivers the changes in state of the user's own jobs, from the moment that it returns. It
// outlasts any outage. The channel is closed when ctx ends, the client is closed, or its token is
// no longer accepted.
//
// Notifications are not stored. After a lost connection, or when the reader falls far behind, a
// value with no Changes says that some may have been missed: ask [Client.Jobs] what is so.
func (c *Client) Watch(ctx context.Context) (<-chan api.JobChanges, error) {
	sub, err := c.subscribe(ctx, api.JobChangesSubject(c.user))
	if err != nil {
		return nil, err
	}
	changes := make(chan api.JobChanges)
	go c.forward(ctx, sub, changes)
	return changes, nil
}

func (c *Client) subscribe(ctx context.Context, subject string) (sub *nats.Subscription, err error) {
	err = c.retry(ctx, func() error {
		conn, err := c.connection(ctx)
		if err != nil {
			return err
		}
		if sub, err = conn.SubscribeSync(subject); err != nil {
			return err
		}
		if err := conn.FlushTimeout(firstAttempt); err != nil {
			return errors.Join(err, sub.Unsubscribe())
		}
		return nil
	})
	return sub, err
}

func (c *Client) subscribePatiently(ctx context.Context, subject string) (*nats.Subscription, error) {
	for {
		sub, err := c.subscribe(ctx, subject)
		if !IsOutage(err) {
			return sub, err
		}
		if pause.For(ctx, resubscribePause) != nil {
			return nil, ctx.Err()
		}
	}
}

func (c *Client) forward(ctx context.Context, sub *nats.Subscription, out chan<- api.JobChanges) {
	defer close(out)
	for {
		var changes api.JobChanges
		msg, err := sub.NextMsgWithContext(ctx)
		if err != nil {
			_ = sub.Unsubscribe() // It fails only if the subscription is already gone.
			if ctx.Err() != nil {
				return
			}
			if sub, err = c.subscribePatiently(ctx, sub.Subject); err != nil {
				return
			}
		} else if json.Unmarshal(msg.Data, &changes) != nil {
			changes = api.JobChanges{}
		}
		select {
		case out <- changes:
		case <-ctx.Done():
		}
	}
}
