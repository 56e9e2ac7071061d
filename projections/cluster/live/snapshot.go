package live

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/events/eventlog"
	"github.com/sluice-hpc/sluice/projections/cluster"
)

// retryPause is the wait for a bus that does not answer.
const retryPause = 200 * time.Millisecond

// Moment is a point in the past, by sequence or by log time. A zero field sets no limit.
type Moment struct {
	Seq   uint64
	Nanos int64
}

// Covers reports whether a position is at the moment or before it.
func (m Moment) Covers(at events.Position) bool {
	return (m.Seq == 0 || at.Seq <= m.Seq) && (m.Nanos == 0 || at.Nanos <= m.Nanos)
}

// StateAt returns the state after the last frame that a moment covers. It is the caller's own.
func StateAt(ctx context.Context, log *eventlog.Log, moment Moment) (*cluster.State, error) {
	state, err := nearestSnapshot(ctx, log, moment.Covers)
	if err != nil {
		return nil, err
	}
	chain := events.NewChain(state.Position)
	for stored, err := range log.Frames(ctx, state.Seq) {
		if err != nil {
			return nil, err
		}
		if !moment.Covers(events.Position{Seq: stored.Seq, Nanos: stored.Nanos}) {
			break
		}
		entry, err := chain.Next(stored)
		if err != nil {
			return nil, err
		}
		state.Apply(entry)
	}
	return state, nil
}

// Save stores a snapshot of a state, in parts of the given size.
func Save(ctx context.Context, log *eventlog.Log, state *cluster.State, partBytes int) error {
	data, err := state.Snapshot()
	if err != nil {
		return err
	}
	return log.SaveSnapshot(ctx, eventlog.Snapshot{Seq: state.Seq, Nanos: state.Nanos, Records: state.Records()}, data, partBytes)
}

// awaitSnapshot is nearestSnapshot that waits out an unreachable bus.
func awaitSnapshot(ctx context.Context, log *eventlog.Log, allowed func(events.Position) bool) (*cluster.State, error) {
	for {
		state, err := nearestSnapshot(ctx, log, allowed)
		if err == nil || errors.Is(err, eventlog.ErrDamaged) {
			return state, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(retryPause):
		}
	}
}

// nearestSnapshot returns the latest sound state that is allowed, which may be the empty one.
func nearestSnapshot(ctx context.Context, log *eventlog.Log, allowed func(events.Position) bool) (*cluster.State, error) {
	snapshots, err := log.Snapshots(ctx)
	if err != nil {
		return nil, err
	}
	for _, snapshot := range slices.Backward(snapshots) {
		if snapshot.Unfinished || !allowed(events.Position{Seq: snapshot.Seq, Nanos: snapshot.Nanos}) {
			continue
		}
		switch state, err := load(ctx, log, snapshot); {
		case errors.Is(err, eventlog.ErrWithdrawn):
		case errors.Is(err, eventlog.ErrDamaged) && !errors.Is(err, eventlog.ErrShortened):
			slog.ErrorContext(ctx, "A SNAPSHOT CANNOT BE USED; starting from an earlier point of the log", "frame", snapshot.Seq, "error", err)
		default:
			return state, err
		}
	}
	return cluster.New(), nil
}

func load(ctx context.Context, log *eventlog.Log, snapshot eventlog.Snapshot) (*cluster.State, error) {
	data, err := log.LoadSnapshot(ctx, snapshot)
	if err != nil {
		return nil, err
	}
	state, err := cluster.Restore(data)
	if err == nil && state.Seq != snapshot.Seq {
		err = fmt.Errorf("it holds the state at frame %d", state.Seq)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", eventlog.ErrDamaged, err)
	}
	return state, log.Confirm(ctx, state.Position)
}
