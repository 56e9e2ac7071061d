package client

import (
	"context"

	"github.com/sluice-hpc/sluice/internal/relay"
	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// AskNode makes one attempt at a request of package stepio, and waits for as long as ctx allows.
func (c *Client) AskNode(ctx context.Context, node string, op api.Op, request, reply Message) error {
	body, err := rpc.EncodeRequest(request)
	if err == nil {
		body, err = c.ForwardToNode(ctx, node, op, body)
	}
	if err != nil {
		return err
	}
	return rpc.DecodeReply(body, reply)
}

// ForwardToNode is AskNode for a request that is already in MessagePack. A refusal is a reply like any other.
func (c *Client) ForwardToNode(ctx context.Context, node string, op api.Op, body []byte) ([]byte, error) {
	return c.send(ctx, relay.Request{Node: node, Op: op, Body: body})
}

// LeaveForNode hands a small request to the relay, which makes one attempt at it even if this process
// exits. It reports whether the relay took it.
func (c *Client) LeaveForNode(node string, op api.Op, request Message) bool {
	body, err := rpc.EncodeRequest(request)
	return err == nil && c.shortcut.drop(relay.Request{Node: node, Op: op, Body: body})
}
