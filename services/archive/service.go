// Package archive is the service that keeps a cluster's size tied to its live jobs. It moves old
// frames to the archive, takes and thins snapshots, and expires scripts and environments.
//
// It appends nothing to the log and holds no state, so any number of instances may run at once.
package archive

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/events/eventlog"
	"github.com/sluice-hpc/sluice/events/payloads"
	"github.com/sluice-hpc/sluice/internal/pause"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/projections/cluster/live"
)

const (
	defaultInterval = 2 * time.Second
	// expiryIntervals spaces out expiry, which looks at every job.
	expiryIntervals = 150
	// failureIntervals is the wait after a failure, which keeps a lasting one to two lines a minute.
	failureIntervals = 15
)

// Options is what the service runs on.
type Options struct {
	// Log should not share a connection with the writers, whom bulk transfers would delay.
	Log      *eventlog.Log
	Fold     *live.Fold
	Payloads *payloads.Store
	Logger   *slog.Logger
	// Ready is called once the service has started.
	Ready func()

	// SegmentBytes and Interval are for tests. They are the size of a segment or of a snapshot's
	// part, and the time between looks at the log.
	SegmentBytes int
	Interval     time.Duration
}

type service struct{ Options }

// Run works until ctx ends. Jobs do not depend on it, so it reports a failure and tries again.
func Run(ctx context.Context, options Options) error {
	s := service{options}
	s.SegmentBytes, s.Interval = cmp.Or(s.SegmentBytes, eventlog.SegmentBytes), cmp.Or(s.Interval, defaultInterval)
	s.Ready()
	var chores sync.WaitGroup
	chores.Go(func() { s.repeat(ctx, s.Interval, "archive the log", s.archive) })
	chores.Go(func() { s.repeat(ctx, s.Interval, "take a snapshot", s.snapshot) })
	chores.Go(func() { s.repeat(ctx, expiryIntervals*s.Interval, "expire scripts", s.expire) })
	chores.Wait()
	return ctx.Err()
}

func (s service) repeat(ctx context.Context, interval time.Duration, name string, chore func(context.Context) error) {
	for wait := interval; pause.For(ctx, wait) == nil; {
		wait = interval
		if err := chore(ctx); err != nil && ctx.Err() == nil {
			s.Logger.Error("cannot "+name, "error", err)
			wait = max(interval, failureIntervals*s.Interval)
		}
	}
}

func (s service) archive(ctx context.Context) error {
	for {
		lastFrames := map[events.Writer]uint64{}
		s.Fold.Read(func(state *cluster.State, _ time.Time) {
			for writer, last := range state.Writers {
				lastFrames[writer] = last.Seq
			}
		})
		if moved, err := s.Log.Archive(ctx, s.SegmentBytes, lastFrames); !moved {
			return err
		}
	}
}

func (s service) snapshot(ctx context.Context) error {
	var records int
	var folded uint64
	s.Fold.Read(func(state *cluster.State, _ time.Time) { records, folded = state.Records(), state.Seq })
	snapshots, err := s.Log.Snapshots(ctx)
	if err != nil || folded == 0 || len(snapshots) > 0 && folded < snapshots[len(snapshots)-1].Seq {
		return err // A fold that is behind says nothing about the number of records.
	}
	archived, err := s.Log.Archived(ctx)
	if err != nil || !snapshotDue(snapshots, archived, records, s.SegmentBytes) {
		return err
	}
	saved, err := s.Fold.SaveAside(ctx, s.Log, s.SegmentBytes)
	if err != nil {
		return err
	}
	s.Logger.Info("took a snapshot", "frame", saved.Seq, "records", saved.Records)
	return s.thin(ctx)
}

func (s service) thin(ctx context.Context) error {
	snapshots, err := s.Log.Snapshots(ctx)
	for _, snapshot := range surplus(snapshots) {
		if err == nil {
			err = s.Log.DropSnapshot(ctx, snapshot)
		}
	}
	return err
}

// expire removes the sealed batches that no job needs. No new job can refer to one, so it does not
// matter how far behind the fold is.
func (s service) expire(ctx context.Context) error {
	var below uint64
	var needed map[uint64]bool
	var accountingKeeps bool
	s.Fold.Read(func(state *cluster.State, _ time.Time) {
		store := state.Config().Store
		below, needed, accountingKeeps = state.PayloadsSealed, state.PayloadBatches(), store.Script || store.Env
	})
	if accountingKeeps {
		copied, err := s.Payloads.Copied(ctx)
		if err != nil {
			return err
		}
		below = min(below, copied)
	}
	return s.Payloads.Expire(ctx, below, needed)
}
