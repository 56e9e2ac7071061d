package live

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/projections/cluster"
)

const (
	// barrierSpacing bounds how fast questions about jobs that do not exist can grow the log.
	barrierSpacing = 100 * time.Millisecond
	// confirmTimeout and maxConfirming bound the requests that wait for a barrier.
	confirmTimeout = 5 * time.Second
	maxConfirming  = 1024
)

// barriers lets all who wait for a barrier share the next one.
type barriers struct {
	waiting atomic.Int64
	begun   atomic.Uint64
	// turn is held by the one who appends, and guards the rest.
	turn   chan struct{}
	passed uint64
	lastAt time.Time
}

// Doubts reports whether the job may have been acknowledged although Sync would not find it. A bus
// server that has no leader, or has been deposed and does not know it yet, may report an old head.
func (f *Fold) Doubts(job uint64) (doubts bool) {
	if f.log.Replicated() {
		f.Read(func(state *cluster.State, _ time.Time) { doubts = job >= state.NextJobID() })
	}
	return doubts
}

// Confirm returns once the state has the job's submission, or it is certain that none was
// acknowledged before the call.
func (f *Fold) Confirm(ctx context.Context, job uint64) error {
	if !f.Doubts(job) {
		return nil
	}
	defer f.barriers.waiting.Add(-1)
	if f.barriers.waiting.Add(1) > maxConfirming {
		return fmt.Errorf("%d requests about unknown jobs are waiting already", maxConfirming)
	}
	ctx, cancel := context.WithTimeout(ctx, confirmTimeout)
	defer cancel()
	if err := f.Sync(ctx); err != nil || !f.Doubts(job) {
		return err
	}
	return f.Barrier(ctx)
}

// Barrier is a Sync that no stale server can fool. It appends an empty frame, which only the true
// leader can store, and folds it.
func (f *Fold) Barrier(ctx context.Context) (err error) {
	b := &f.barriers
	tooEarly := b.begun.Load()
	select {
	case b.turn <- struct{}{}:
		defer func() { <-b.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for b.passed <= tooEarly {
		select {
		case <-time.After(time.Until(b.lastAt.Add(barrierSpacing))):
		case <-ctx.Done():
			return errors.Join(err, ctx.Err())
		}
		attempt := b.begun.Add(1)
		if err = f.appendBarrier(ctx); err == nil {
			b.passed = attempt
		}
		b.lastAt = time.Now()
	}
	return nil
}

// appendBarrier is fenced if another process has just appended one. Nobody takes this writer over,
// so its term and instance stay as they are.
func (f *Fold) appendBarrier(ctx context.Context) error {
	var last cluster.LastFrame
	var seen events.Position
	f.Read(func(state *cluster.State, _ time.Time) { last, seen = state.Writers[events.Barrier], state.Position })
	frame := new(events.Builder).Encode(events.Header{
		Writer: events.Barrier, Term: last.Term, Instance: last.Instance, Serial: last.Serial + 1, Seen: seen.Seq, SeenHash: seen.Hash,
	})
	seq, err := f.log.Append(ctx, events.Barrier, last.Seq, frame)
	if err != nil {
		return err
	}
	return f.Reach(ctx, seq)
}
