// Package live keeps a cluster.State up to date with the log, for the services in one process to share.
package live

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/events/eventlog"
	"github.com/sluice-hpc/sluice/projections/cluster"
)

// Fold is a state that follows the log. It is safe for concurrent use.
type Fold struct {
	log *eventlog.Log
	// latestStart is the last frame that the fold may skip by starting from a snapshot.
	latestStart uint64
	// leader is the fold that this one trails, and trailer a running one that trails this. Either may be nil.
	leader  *Fold
	trailer atomic.Pointer[Fold]
	// complete means that nothing is acknowledged before this fold has it.
	complete atomic.Bool
	barriers barriers

	mu       sync.RWMutex
	state    *cluster.State
	foldedAt time.Time
	// advanced is closed and replaced after each frame.
	advanced chan struct{}
	watchers map[*Watcher]struct{}
}

// Watcher is told what each frame changed. It runs while the state is locked, so it must be quick.
type Watcher func(*cluster.State, *cluster.Changes)

// New returns a fold that has read nothing yet.
func New(log *eventlog.Log) *Fold { return NewFrom(log, math.MaxUint64) }

// NewFrom returns a fold whose watchers see every frame from the given one on, and perhaps earlier ones.
func NewFrom(log *eventlog.Log, first uint64) *Fold {
	return &Fold{
		log: log, latestStart: max(first, 1) - 1, barriers: barriers{turn: make(chan struct{}, 1)},
		state: cluster.New(), advanced: make(chan struct{}), watchers: map[*Watcher]struct{}{},
	}
}

// Trail keeps the fold from getting ahead of another that runs in this process, so that the two can
// keep each job's specification once. It must be called before Run.
func (f *Fold) Trail(leader *Fold) { f.leader = leader }

// lend is a cluster.Lender.
func (f *Fold) lend(id uint64) *cluster.Spec {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if job := f.state.Job(id); job != nil {
		return job.Spec
	}
	return nil
}

// Log is the log that the fold follows.
func (f *Fold) Log() *eventlog.Log { return f.log }

// Run starts from a snapshot, and follows the log until ctx ends or the log proves to be damaged.
func (f *Fold) Run(ctx context.Context) error {
	var lender cluster.Lender
	if f.leader != nil {
		lender = f.leader.lend
		f.leader.trailer.Store(f)
		defer f.leader.trailer.CompareAndSwap(f, nil)
	}
	start, err := awaitSnapshot(ctx, f.log, func(at events.Position) bool { return at.Seq <= f.latestStart }, lender)
	if err != nil {
		return err
	}
	f.mu.Lock()
	f.state = start
	f.advance()
	f.mu.Unlock()
	return f.log.Follow(ctx, start.Position, func(entry *events.Entry) error {
		if f.leader != nil {
			if err := f.leader.Reach(ctx, entry.Seq); err != nil {
				return err
			}
		}
		f.mu.Lock()
		defer f.mu.Unlock()
		changes := f.state.Apply(entry)
		f.foldedAt = time.Now()
		for watcher := range f.watchers {
			(*watcher)(f.state, changes)
		}
		f.advance()
		return nil
	})
}

func (f *Fold) advance() {
	close(f.advanced)
	f.advanced = make(chan struct{})
}

// Watch calls watcher after every frame from now on, until stop is called.
func (f *Fold) Watch(watcher Watcher) (stop func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.watchers[&watcher] = struct{}{}
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.watchers, &watcher)
	}
}

// Read calls look with the state, which holds still meanwhile, and with the bus's time as best it
// is known: log time plus what has passed here since. The channel closes when the state next changes.
func (f *Fold) Read(look func(state *cluster.State, now time.Time)) <-chan struct{} {
	f.mu.RLock()
	defer f.mu.RUnlock()
	now := time.Now()
	if !f.foldedAt.IsZero() {
		now = f.state.Time().Add(now.Sub(f.foldedAt))
	}
	look(f.state, now)
	return f.advanced
}

// Await returns once the state satisfies the condition.
func (f *Fold) Await(ctx context.Context, condition func(*cluster.State) bool) error {
	for {
		holds := false
		advanced := f.Read(func(state *cluster.State, _ time.Time) { holds = condition(state) })
		if holds {
			return nil
		}
		select {
		case <-advanced:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Reach returns once the frame at seq has been folded.
func (f *Fold) Reach(ctx context.Context, seq uint64) error {
	return f.Await(ctx, func(state *cluster.State) bool { return state.Seq >= seq })
}

// HoldsEveryWriter says that all of the cluster's writers use this fold, and have taken over. They
// fold a change before they acknowledge it, so Sync need no longer ask the bus.
func (f *Fold) HoldsEveryWriter() { f.complete.Store(true) }

// Sync returns once the state has every change that was acknowledged before the call.
func (f *Fold) Sync(ctx context.Context) error {
	if f.complete.Load() {
		return nil
	}
	head, err := f.log.Head(ctx)
	if err != nil {
		return err
	}
	return f.Reach(ctx, head)
}
