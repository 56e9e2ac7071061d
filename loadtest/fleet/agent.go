package main

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/sluice-hpc/sluice/agent/keeper"
	"github.com/sluice-hpc/sluice/agent/reconcile"
	"github.com/sluice-hpc/sluice/agent/uplink"
	"github.com/sluice-hpc/sluice/internal/bus"
	"github.com/sluice-hpc/sluice/internal/busdial"
	"github.com/sluice-hpc/sluice/internal/identity"
	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
	"github.com/sluice-hpc/sluice/schemas/stepio"
)

const (
	nodeMemoryMiB = 256 << 10
	// fetchRetryDelay is as in package agent.
	fetchRetryDelay = 250 * time.Millisecond
)

// agent is a shell round the real agent's link and decisions. It has no journal, and a timer for a keeper.
type agent struct {
	fleet *fleet
	name  string
	conn  *nats.Conn
	link  *uplink.Link
	state *reconcile.State

	// scripts are those that have been fetched, by their hash.
	scripts  map[string]string
	fetched  chan fetched
	ended    chan keeper.ID
	staying  []keeper.ID
	released chan struct{}
	used     bool

	// asked is when the request in flight was sent. heard is the same of the last that was
	// answered, in Unix nanoseconds, so that a late reply from before a restart does not count as one after it.
	asked time.Time
	heard atomic.Int64
}

// fetched has no script if it is worth another try.
type fetched struct {
	run          nodeapi.RunID
	hash, script string
}

func newAgent(f *fleet, name string) *agent {
	a := &agent{
		fleet: f, name: name, state: reconcile.Restore(name, nil), scripts: map[string]string{},
		fetched: make(chan fetched), ended: make(chan keeper.ID, f.slots), released: make(chan struct{}, 1),
	}
	a.state.Attached(keeper.Status{Epoch: 1}, time.Now().Unix())
	return a
}

// run serves the node until ctx ends. It logs in as a real node does, with a key of its own.
func (a *agent) run(ctx context.Context) (err error) {
	key, who := a.fleet.keys.IssueMachineKey(a.name, true), identity.Principal{Role: identity.RoleAgent, Name: a.name}
	a.conn, err = bus.Connect(ctx, busdial.Target{URL: a.fleet.url}, who, func() string { return key.MachineToken(who.Role, who.Name) })
	if err != nil {
		return err
	}
	defer a.conn.Close()
	a.link = uplink.New(uplink.Options{
		Conn: a.conn, Node: a.name, Logger: slog.Default(), Load: a.load,
		Machine: api.Machine{CPUs: a.fleet.slots, Sockets: a.fleet.slots, CoresPerSocket: 1, ThreadsPerCore: 1, Mem: nodeMemoryMiB},
	})
	// No step is ever run, but the bus must carry these subscriptions as it would a real agent's.
	for _, op := range stepio.Ops() {
		if _, err := rpc.ServeNode(a.conn, a.name, op, func(call *rpc.Call) { call.Refuse(keeper.ErrNoSuchTask) }); err != nil {
			return err
		}
	}
	orders := make(chan *nats.Msg, 64)
	if _, err := a.conn.ChanSubscribe(nodeapi.OrdersSubject(a.name), orders); err != nil {
		return err
	}
	return a.serve(ctx, orders)
}

func (a *agent) serve(ctx context.Context, pushed <-chan *nats.Msg) error {
	// A channel that all agents selected on would be a lock that all of them took.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	connected := a.conn.StatusChanged(nats.CONNECTED)
	for {
		select {
		case <-ctx.Done():
			return nil
		case msg := <-pushed:
			orders := new(nodeapi.Orders)
			if err := rpc.DecodeReply(msg.Data, orders); err != nil {
				return fmt.Errorf("the orders of %s: %w", a.name, err)
			}
			a.link.Heed(orders)
			a.state.Ordered(orders)
		case r := <-a.link.Replies():
			a.hear(&r)
		case f := <-a.fetched:
			a.prepared(f)
		case id := <-a.ended:
			a.end(id)
		case <-a.released:
			for _, id := range a.staying {
				a.end(id)
			}
			a.staying = nil
		case <-connected:
			a.link.Reconnected()
		case <-a.link.Due():
		}
		if err := a.act(ctx); err != nil {
			return err
		}
		a.link.Consider(ctx, a.state.Reports, nil, func(*nodeapi.SyncRequest) bool { return false })
	}
}

// load is called as each request is sent.
func (a *agent) load() *api.Load {
	a.asked = time.Now()
	return &api.Load{CPULoad: 1, FreeMem: nodeMemoryMiB / 2}
}

func (a *agent) hear(r *uplink.Reply) {
	if a.link.Answered(r); r.Err != nil {
		return
	}
	a.state.Logged(r.Request.Reports, &r.Orders)
	a.heard.Store(a.asked.UnixNano())
}

// act decides until no run is left that could start at once.
func (a *agent) act(ctx context.Context) error {
	for again := true; again; {
		actions := a.state.Decide(time.Now(), true)
		for _, command := range actions.Commands {
			if command.Start != nil {
				a.start(command.ID, command.Start.Script)
			} else if !command.Forget {
				return fmt.Errorf("%s was told to stop or signal job %d", a.name, command.ID.RunID().Job)
			}
		}
		for _, order := range actions.Prepare {
			f := fetched{run: order.RunID, hash: order.Launch.ScriptHash}
			if f.script = a.scripts[f.hash]; f.script != "" {
				a.prepared(f)
			} else {
				go a.fetch(ctx, f)
			}
		}
		again = len(actions.Prepare) > 0
	}
	return nil
}

func (a *agent) fetch(ctx context.Context, f fetched) {
	asking, cancel := context.WithTimeout(ctx, uplink.RequestTimeout)
	defer cancel()
	var reply nodeapi.PayloadReply
	if rpc.Request(asking, a.conn, nodeapi.RequestSubject(a.name, nodeapi.OpPayload), &nodeapi.PayloadRequest{RunID: f.run}, &reply) != nil {
		time.Sleep(fetchRetryDelay)
	}
	f.script = reply.Script
	select {
	case a.fetched <- f:
	case <-ctx.Done():
	}
}

func (a *agent) prepared(f fetched) {
	result := reconcile.Preparation{RunID: f.run}
	if f.script != "" {
		a.scripts[f.hash], result.Spec = f.script, &keeper.Spec{Script: f.script}
	}
	a.state.Prepared([]reconcile.Preparation{result})
}

func (a *agent) start(id keeper.ID, script string) {
	a.fleet.ledger.ran(id.RunID().Job)
	if script == stayScript {
		a.staying = append(a.staying, id)
		return
	}
	if !a.used {
		a.used = true
		a.fleet.nodesUsed.Add(1)
	}
	if a.fleet.runtime == 0 {
		a.end(id)
	} else {
		time.AfterFunc(a.fleet.runtime, func() { a.ended <- id })
	}
}

func (a *agent) end(id keeper.ID) {
	a.state.Ended([]keeper.Outcome{{ID: id, End: nodeapi.RunEnd{Time: time.Now().Unix(), Usage: &api.Usage{}}}})
	select {
	case <-a.fleet.room:
	default: // The job has run twice, which the ledger will show.
	}
}
