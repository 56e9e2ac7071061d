package main

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/sluice-hpc/sluice/internal/identity"
)

// fleet is the simulated agents, and what they share.
type fleet struct {
	plan
	url    string
	keys   *identity.Keys
	ledger ledger
	// room holds a value for each job that has been submitted and has not ended on its node.
	room chan struct{}
	// nodesUsed counts the nodes that have run a job which did not merely stay.
	nodesUsed atomic.Int64

	agents  []*agent
	cancel  context.CancelFunc
	running sync.WaitGroup
	failure atomic.Pointer[error]
}

func newFleet(p plan, url string, keys *identity.Keys) *fleet {
	return &fleet{plan: p, url: url, keys: keys, room: make(chan struct{}, p.inFlight()), cancel: func() {}}
}

// start lets all agents connect at once.
func (f *fleet) start(ctx context.Context) {
	ctx, f.cancel = context.WithCancel(ctx)
	for index := range f.nodes {
		a := newAgent(f, nodeName(index))
		f.agents = append(f.agents, a)
		f.running.Go(func() {
			if err := a.run(ctx); err != nil {
				f.failure.CompareAndSwap(nil, &err)
			}
		})
	}
}

// err is the first failure of an agent.
func (f *fleet) err() error {
	if err := f.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// release ends the jobs that stay.
func (f *fleet) release() {
	for _, a := range f.agents {
		select {
		case a.released <- struct{}{}:
		default:
		}
	}
}

func (f *fleet) stop() {
	f.cancel()
	f.running.Wait()
}
