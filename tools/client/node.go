package client

import (
	"context"

	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/stepio"
)

// AskNode makes one attempt at a request of package stepio, and waits for as long as ctx allows.
func (c *Client) AskNode(ctx context.Context, node string, op api.Op, request, reply Message) error {
	conn, err := c.connection(ctx)
	if err != nil {
		return err
	}
	return rpc.Request(ctx, conn, stepio.Subject(node, c.user, op), request, reply)
}
