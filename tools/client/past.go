package client

import (
	"context"
	"errors"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// ErrPast is what a client that looks at the past answers to a request for anything else.
var ErrPast = errors.New("the past can only be shown, and only its jobs, nodes and configuration")

// Source answers requests in place of a cluster.
type Source interface {
	Answer(ctx context.Context, op api.Op, request Message) (Message, error)
	Close()
}

// Offline returns a client that asks source, and never connects.
func Offline(user string, source Source) *Client {
	return &Client{user: user, source: source, dialing: make(chan struct{}, 1)}
}

// Rewind makes the queries about jobs, the cluster and accounts answer as of a past moment, and refuses all changes from
// then on. Call it before the client is shared.
func (c *Client) Rewind(at api.Moment) { c.at = &at }

func rewound(request Message, op api.Op, at *api.Moment) (Message, error) {
	if field(request, "At").IsValid() {
		return with(request, "At", at), nil
	}
	if op != api.OpPing {
		return nil, ErrPast
	}
	return request, nil
}

func (c *Client) askSource(ctx context.Context, op api.Op, request Message) ([]byte, error) {
	reply, err := c.source.Answer(ctx, op, request)
	if err != nil {
		return nil, err
	}
	return reply.MarshalMsg(nil)
}

// Audit returns one page of the log's events. Anyone but an administrator must name a job of their own.
func (c *Client) Audit(ctx context.Context, request api.AuditRequest) (*api.AuditReply, error) {
	return ask[api.AuditReply](ctx, c, api.OpAudit, &request)
}

// Frames returns the next frames of the log as they are stored, to an administrator.
func (c *Client) Frames(ctx context.Context, after uint64) (*api.FramesReply, error) {
	return ask[api.FramesReply](ctx, c, api.OpFrames, &api.FramesRequest{After: after})
}
