package stepclient

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/stepio"
	"github.com/sluice-hpc/sluice/tools/client"
)

// statPatience lets a node's agent restart.
const statPatience = 5 * time.Second

// NodeError is one node's failure. Errors of several nodes come joined, as by errors.Join.
type NodeError struct {
	Node string
	// Err is an *api.Error if the node refused.
	Err error
}

func (e *NodeError) Error() string {
	if _, refused := errors.AsType[*api.Error](e.Err); !refused {
		return fmt.Sprintf("%s: the node does not answer (%v)", e.Node, e.Err)
	}
	return fmt.Sprintf("%s: %v", e.Node, e.Err)
}

func (e *NodeError) Unwrap() error { return e.Err }

// Stat asks the nodes about a running step or batch script. The replies are in the order of nodes.
// That of a node which failed is empty, and the error has a NodeError for it.
func Stat(ctx context.Context, conn *client.Client, nodes []Node) ([]stepio.StatReply, error) {
	replies, turns := make([]stepio.StatReply, len(nodes)), make(chan struct{}, launchesOpen)
	return replies, onEach(nodes, func(i int, node Node) error {
		q := question{node: node.Name, op: stepio.OpStat, request: &stepio.StatRequest{RunID: node.RunID}, reply: &replies[i], turns: turns}
		patient := forUpTo(statPatience)
		return q.ask(ctx, conn, func(err error) bool { return !isUnknown(err) && patient(err) })
	})
}

func onEach(nodes []Node, do func(int, Node) error) error {
	failures := make([]error, len(nodes))
	var all sync.WaitGroup
	for i, node := range nodes {
		all.Go(func() {
			if err := do(i, node); err != nil {
				failures[i] = &NodeError{Node: node.Name, Err: err}
			}
		})
	}
	all.Wait()
	return errors.Join(failures...)
}
