package client

import (
	"context"
	"crypto/rand"
	"errors"
	"reflect"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/sluice-hpc/sluice/internal/relay"
	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/stepio"
)

// How long one attempt waits for its reply. A request may have been lost, so the first is short; or
// the cluster may be busy, so the rest are longer. A query over years of history takes what it takes.
const (
	firstAttempt      = 5 * time.Second
	longestAttempt    = 10 * time.Second
	accountingAttempt = 5 * time.Minute
)

// Message is a pointer to any request or reply of package api.
type Message = rpc.Message

// Call sends any request, with the same retries as the other methods. A request whose Key is empty
// is sent with a new one.
func (c *Client) Call(ctx context.Context, op api.Op, request, reply Message) error {
	body, err := c.exchange(ctx, op, withKey(request))
	if err != nil {
		return err
	}
	return rpc.DecodeReply(body, reply)
}

func withKey(request Message) Message {
	if key := field(request, "Key"); key.Kind() != reflect.String || key.String() != "" {
		return request
	}
	return with(request, "Key", rand.Text())
}

func field(request Message, name string) reflect.Value {
	return reflect.ValueOf(request).Elem().FieldByName(name)
}

// with sets a field of a copy. A request that kept its key would get the old answer when it was changed and sent again.
func with(request Message, name string, value any) Message {
	original := reflect.ValueOf(request).Elem()
	changed := reflect.New(original.Type())
	changed.Elem().Set(original)
	target := changed.Elem().FieldByName(name)
	target.Set(reflect.ValueOf(value).Convert(target.Type()))
	return changed.Interface().(Message)
}

// exchange returns the undecoded reply, unless it is a refusal.
func (c *Client) exchange(ctx context.Context, op api.Op, request Message) (reply []byte, err error) {
	if c.source != nil {
		return c.askSource(ctx, op, request)
	}
	if c.at != nil {
		if request, err = rewound(request, op, c.at); err != nil {
			return nil, err
		}
	}
	body, err := rpc.EncodeRequest(request)
	if err != nil {
		return nil, err
	}
	timeout := firstAttempt
	if op == api.OpHistory || op == api.OpSQL || op == api.OpUsage || op == api.OpSearch {
		timeout = accountingAttempt
	} else if c.at != nil || op == api.OpAudit {
		timeout = api.MaxReplayTime
	}
	err = c.retry(ctx, func() (err error) {
		reply, err = c.Forward(ctx, op, body, timeout)
		timeout = max(timeout, longestAttempt)
		return err
	})
	return reply, err
}

// Forward makes one attempt at a request that is already in MessagePack. A refusal comes back both
// as the reply and as the error.
func (c *Client) Forward(ctx context.Context, op api.Op, body []byte, timeout time.Duration) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	reply, err := c.send(ctx, relay.Request{Op: op, Body: body})
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, nats.ErrTimeout
	}
	if err != nil {
		return nil, err
	}
	return reply, rpc.Refusal(reply)
}

// send makes one attempt, and waits for as long as ctx allows.
func (c *Client) send(ctx context.Context, request relay.Request) ([]byte, error) {
	if reply, tried, err := c.shortcut.try(ctx, request); tried {
		return reply, err
	}
	conn, err := c.connection(ctx)
	if err != nil {
		return nil, err
	}
	subject := api.RequestSubject(c.user, request.Op)
	if request.Node != "" {
		subject = stepio.Subject(request.Node, c.user, request.Op)
	}
	reply, err := conn.RequestWithContext(ctx, subject, request.Body)
	if err != nil {
		return nil, err
	}
	return reply.Data, nil
}

// ask is Call for a reply of a known type.
func ask[R any, P interface {
	*R
	Message
}](ctx context.Context, c *Client, op api.Op, request Message) (*R, error) {
	reply := new(R)
	if err := c.Call(ctx, op, request, P(reply)); err != nil {
		return nil, err
	}
	return reply, nil
}
