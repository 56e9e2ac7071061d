package main

import (
	"slices"
	"time"

	"github.com/sluice-hpc/sluice/agent/keeper"
	"github.com/sluice-hpc/sluice/agent/reconcile"
	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
	"github.com/sluice-hpc/sluice/services/node"
)

// These are as in package uplink.
const (
	syncTimeout    = 10 * time.Second
	syncRetryDelay = time.Second
)

// agent is a shell round the real reconcile.State.
type agent struct {
	*process
	machine *machine
	state   *reconcile.State
	// doomed makes it die between its next write to the journal and the commands that go with it.
	doomed bool

	registered bool
	heartbeat  time.Duration
	// busy is set while a request is in flight or has just failed. due asks for one with no reports.
	busy, due bool
	requests  int
}

func (m *machine) startAgent() {
	if m.broken == brokenJournal {
		m.journal = nil
	}
	a := &agent{process: &process{world: m.world, name: m.node.Name}, machine: m, heartbeat: syncTimeout, due: true}
	a.state = reconcile.Restore(a.name, m.journal)
	m.agent, m.journal, a.react = a, []reconcile.Record{*a.state.Snapshot()}, a.act
	a.attach()
	a.later(0, func() {})
}

// crash leaves the node without an agent for the period.
func (a *agent) crash(period time.Duration) {
	if !a.dead {
		a.dead = true
		a.after(period, a.machine.startAgent)
	}
}

func (a *agent) attach() { a.state.Attached(*wire(&a.machine.kept)(), a.now().Unix()) }

func (a *agent) ordered(orders *nodeapi.Orders) {
	a.heed(orders)
	a.state.Ordered(orders)
}

func (a *agent) heed(orders *nodeapi.Orders) {
	if a.heartbeat = seconds(orders.Heartbeat); orders.Register {
		a.registered, a.due = false, true
	}
}

func (a *agent) act() {
	actions := a.state.Decide(a.now(), a.due)
	for _, order := range actions.Prepare {
		a.prepare(order)
	}
	if actions.Record != nil {
		if a.machine.journal = append(a.machine.journal, *actions.Record); a.doomed && !a.calm {
			a.crash(a.upTo(5 * time.Second))
			return
		}
	}
	for _, command := range actions.Commands {
		a.machine.obey(command)
	}
	if a.busy {
		return
	}
	if reports := a.state.Reports(); a.due || len(reports) > 0 {
		a.sync(reports)
	}
}

// prepare stands in for fetching a script, which takes time and can fail.
func (a *agent) prepare(order nodeapi.Order) {
	result, delay := reconcile.Preparation{RunID: order.RunID}, syncRetryDelay
	if !a.chance(a.weather.loss) {
		result.Spec, delay = &keeper.Spec{Script: order.Launch.Job.Spec.Comment}, a.upTo(100*time.Millisecond)
	}
	a.later(delay, func() { a.state.Prepared([]reconcile.Preparation{result}) })
}

func (a *agent) sync(reports []nodeapi.Report) {
	request := &nodeapi.SyncRequest{Reports: slices.Clone(reports)}
	if config := a.machine.node; !a.registered {
		request.Machine = &api.Machine{CPUs: config.CPUs, Mem: config.RealMemory}
	}
	a.busy, a.due, a.requests = true, false, a.requests+1
	number, received := a.requests, wire(request)
	a.later(a.heartbeat, func() { a.due = a.due || a.requests == number })
	call(a.process, syncTimeout, func(s *nodeShell, r *responder) {
		s.inbox = append(s.inbox, &node.Sync{Node: a.name, SyncRequest: *received(), Responder: r})
	}, func(reply rpc.Message, err error) {
		if err != nil {
			a.later(syncRetryDelay, func() { a.busy, a.due = false, true })
			return
		}
		orders := reply.(*nodeapi.Orders)
		a.busy, a.registered = false, a.registered || request.Machine != nil
		a.heed(orders)
		a.state.Logged(reports, orders)
	})
}
