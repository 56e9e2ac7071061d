package agent

import (
	"context"
	"slices"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/sluice-hpc/sluice/agent/batch"
	"github.com/sluice-hpc/sluice/agent/keeper"
	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
	"github.com/sluice-hpc/sluice/schemas/stepio"
)

// One user's open requests may weigh maxUserBytes. Each weighs its size and callBytes, which makes
// for at most 4,096.
const (
	maxUserBytes = 256 << 20
	callBytes    = 64 << 10
)

// desk passes users' requests to the keeper, which knows whose each step is. It keeps nothing that a
// restart could lose, and works beside the main loop.
type desk struct {
	preparer *preparer
	monitor  *monitor

	mutex sync.Mutex
	open  map[string]int
}

func (d *desk) serve(ctx context.Context, conn *nats.Conn) (stop func(), err error) {
	d.open = map[string]int{}
	routes := rpc.Routes{}
	for _, op := range stepio.Ops() {
		routes[op] = func(call *rpc.Call) error {
			weight := callBytes + call.Size()
			if !d.weigh(call.Caller, weight) {
				return api.Errorf(api.CodeUnavailable, "%s has too many requests open on this node", call.Caller)
			}
			go func() {
				defer d.weigh(call.Caller, -weight)
				if reply, err := d.answer(ctx, call); err != nil {
					call.Refuse(err)
				} else {
					call.Reply(reply)
				}
			}()
			return nil
		}
	}
	return routes.Serve(conn, func(conn *nats.Conn, op api.Op, handle func(*rpc.Call)) (*nats.Subscription, error) {
		return rpc.ServeNode(conn, d.preparer.node.Name, op, handle)
	})
}

// weigh changes what a user has open, unless that would be too much.
func (d *desk) weigh(user string, change int) bool {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.open[user]+change > maxUserBytes {
		return false
	}
	if d.open[user] += change; d.open[user] == 0 {
		delete(d.open, user)
	}
	return true
}

func (d *desk) answer(ctx context.Context, call *rpc.Call) (reply rpc.Message, err error) {
	request, reply := stepio.Messages(call.Op)
	if err := call.Decode(request); err != nil {
		return nil, err
	}
	passed := &keeper.Call{Op: call.Op, ID: keeper.IDOf(request.About()), Caller: call.Caller, Node: d.preparer.node.Name}
	if call.Op == stepio.OpBroadcast {
		orders := d.monitor.orders.Load()
		if passed.As, err = d.ownerOf(orders, request.About(), call.Caller); err != nil {
			return nil, err
		}
		passed.Confined = orders.Confinement != nil
	}
	err = d.monitor.keeper.Ask(ctx, passed, request, reply)
	if stat, isStat := reply.(*stepio.StatReply); isStat {
		stat.Metered = stat.Metered.Plus(d.monitor.totals(request.About()))
	}
	return reply, err
}

// ownerOf returns the caller's identity, if they own a job that holds part of the node.
func (d *desk) ownerOf(orders *nodeapi.Orders, run nodeapi.RunID, caller string) (*keeper.Spec, error) {
	if orders == nil {
		return nil, keeper.ErrNoSuchTask
	}
	i := slices.IndexFunc(orders.Allocations, func(a nodeapi.Allocation) bool { return a.RunID == run })
	if i < 0 {
		return nil, keeper.ErrNoSuchTask
	}
	owner := orders.Allocations[i].Owner
	if owner.User != caller {
		return nil, api.ErrAccessDenied
	}
	user, err := d.preparer.account(owner)
	if err != nil {
		return nil, api.Errorf(api.CodeInvalidUser, "%v", err)
	}
	return batch.Identity(owner, user), nil
}
