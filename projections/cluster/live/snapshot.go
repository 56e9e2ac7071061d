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

const (
	// retryPause is the wait for a bus that does not answer.
	retryPause = 200 * time.Millisecond
	// trailerPatience is how long a snapshot waits for a trailing fold to catch up.
	trailerPatience = time.Minute
)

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
	state, err := nearestSnapshot(ctx, log, moment.Covers, nil)
	if err != nil {
		return nil, err
	}
	chain := events.NewFleetingChain(state.Position)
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
	packer := eventlog.NewPacker(partBytes)
	if err := state.WriteSnapshot(packer); err != nil {
		return err
	}
	return log.SaveSnapshot(ctx, describe(state), packer)
}

// SaveAside stores a snapshot at the fold's frame or a later one, through the given log. It does not
// encode the fold's own state, which would stop every service for as long as that takes. A fold that
// trails can be held up instead. Without one, it folds a further state from the last snapshot.
func (f *Fold) SaveAside(ctx context.Context, log *eventlog.Log, partBytes int) (saved eventlog.Snapshot, err error) {
	trailer := f.caughtUpTrailer(ctx)
	if trailer == nil {
		state, err := StateAt(ctx, log, Moment{})
		if err != nil {
			return saved, err
		}
		return describe(state), Save(ctx, log, state, partBytes)
	}
	packer := eventlog.NewPacker(partBytes)
	trailer.Read(func(state *cluster.State, _ time.Time) { saved, err = describe(state), state.WriteSnapshot(packer) })
	if err != nil {
		return saved, err
	}
	return saved, log.SaveSnapshot(ctx, saved, packer)
}

func (f *Fold) caughtUpTrailer(ctx context.Context) *Fold {
	var folded uint64
	f.Read(func(state *cluster.State, _ time.Time) { folded = state.Seq })
	ctx, cancel := context.WithTimeout(ctx, trailerPatience)
	defer cancel()
	if trailer := f.trailer.Load(); trailer != nil && trailer.Reach(ctx, folded) == nil {
		return trailer
	}
	return nil
}

func describe(state *cluster.State) eventlog.Snapshot {
	return eventlog.Snapshot{Seq: state.Seq, Nanos: state.Nanos, Records: state.Records()}
}

// awaitSnapshot is nearestSnapshot that waits out an unreachable bus.
func awaitSnapshot(ctx context.Context, log *eventlog.Log, allowed func(events.Position) bool, lender cluster.Lender) (*cluster.State, error) {
	for {
		state, err := nearestSnapshot(ctx, log, allowed, lender)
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
func nearestSnapshot(ctx context.Context, log *eventlog.Log, allowed func(events.Position) bool, lender cluster.Lender) (*cluster.State, error) {
	snapshots, err := log.Snapshots(ctx)
	if err != nil {
		return nil, err
	}
	for _, snapshot := range slices.Backward(snapshots) {
		if snapshot.Unfinished || !allowed(events.Position{Seq: snapshot.Seq, Nanos: snapshot.Nanos}) {
			continue
		}
		switch state, err := load(ctx, log, snapshot, lender); {
		case errors.Is(err, eventlog.ErrWithdrawn):
		case errors.Is(err, eventlog.ErrDamaged) && !errors.Is(err, eventlog.ErrShortened):
			slog.ErrorContext(ctx, "A SNAPSHOT CANNOT BE USED; starting from an earlier point of the log", "frame", snapshot.Seq, "error", err)
		default:
			return state, err
		}
	}
	return cluster.NewBeside(lender), nil
}

func load(ctx context.Context, log *eventlog.Log, snapshot eventlog.Snapshot, lender cluster.Lender) (*cluster.State, error) {
	stored := log.OpenSnapshot(ctx, snapshot)
	state, err := cluster.ReadSnapshot(stored, lender)
	if stored.Err != nil {
		return nil, stored.Err
	}
	if err == nil && state.Seq != snapshot.Seq {
		err = fmt.Errorf("it holds the state at frame %d", state.Seq)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", eventlog.ErrDamaged, err)
	}
	return state, log.Confirm(ctx, state.Position)
}
