package accounting

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/events/eventlog"
	"github.com/sluice-hpc/sluice/internal/progress"
	"github.com/sluice-hpc/sluice/projections/clickhouse"
	"github.com/sluice-hpc/sluice/projections/cluster"
)

// Rebuilt is what a rebuild read.
type Rebuilt struct {
	Frames uint64
	Jobs   int64
}

// Rebuild makes the job tables anew from the whole log. It fills them beside the old ones, which
// the service keeps feeding and reading, and then swaps them. Stored scripts are not touched.
// It shows a progress bar if the console is a terminal.
func Rebuild(ctx context.Context, log *eventlog.Log, dsn string, console io.Writer) (_ Rebuilt, err error) {
	db, err := clickhouse.Open(ctx, dsn)
	if err != nil {
		return Rebuilt{}, fmt.Errorf("ClickHouse: %w", err)
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	r := replay{log: log, console: console, state: cluster.New(), chain: events.NewFleetingChain(events.Position{})}
	if err := r.rebuild(ctx, db); err != nil {
		return Rebuilt{}, err
	}
	return Rebuilt{Frames: r.state.Seq, Jobs: r.state.Counts.Submitted}, db.DropDrafts(ctx)
}

// replay folds the log from its first frame, for its rows.
type replay struct {
	log     *eventlog.Log
	console io.Writer
	state   *cluster.State
	chain   *events.Chain
	backlog backlog

	// found is the database's checkpoint, and passed says that it is a point of this log.
	found  clickhouse.Checkpoint
	passed bool
	// restored is where the log was last restored from a backup.
	restored clickhouse.Checkpoint
}

func (r *replay) rebuild(ctx context.Context, db *clickhouse.DB) error {
	draft, err := db.Draft(ctx)
	if err == nil {
		r.found, err = db.Checkpoint(ctx)
	}
	// The second pass takes what came during the first, so that little is left for after the swap.
	for pass := 0; err == nil && pass < 2; pass++ {
		err = r.catchUp(ctx, draft)
	}
	if err != nil {
		return fmt.Errorf("%w; the tables are as they were", err)
	}
	if err = db.Adopt(ctx, draft); err == nil {
		err = r.catchUp(ctx, db) // The service has put these rows into the old tables.
	}
	if err == nil && r.found.Sequence > 0 && !r.passed {
		// From here the service goes over the rows again, and copies the scripts that it has missed.
		err = db.ResetCheckpoint(ctx, r.restored)
	}
	if err != nil {
		return fmt.Errorf("%w; the tables may lack the latest jobs, so run this again", err)
	}
	return nil
}

func (r *replay) catchUp(ctx context.Context, db *clickhouse.DB) error {
	head, err := r.log.Head(ctx)
	if err != nil || head <= r.state.Seq {
		return err
	}
	bar := progress.Frames(r.console, "rebuilding", head-r.state.Seq)
	defer bar.Close() //nolint:errcheck // It only draws.
	for stored, err := range r.log.Between(ctx, r.state.Seq, head) {
		var entry *events.Entry
		if err == nil {
			entry, err = r.chain.Next(stored)
		}
		if err == nil && r.take(entry) > maxBacklogBytes {
			err = r.flush(ctx, db)
		}
		if err != nil {
			return err
		}
		_ = bar.Add(1)
	}
	return r.flush(ctx, db)
}

// take folds a frame, and returns the size of the backlog.
func (r *replay) take(entry *events.Entry) int {
	if entry.Seq == r.found.Sequence {
		r.passed = checkpointAt(entry.Position) == r.found
	}
	if len(entry.Events) > 0 {
		if _, ok := entry.Events[0].(*events.Restored); ok {
			r.restored = checkpointAt(entry.Position)
		}
	}
	return r.backlog.add(r.state, r.state.Apply(entry))
}

func (r *replay) flush(ctx context.Context, db *clickhouse.DB) error {
	r.backlog.takeRest()
	return r.backlog.writeRows(ctx, db, true)
}

func checkpointAt(at events.Position) clickhouse.Checkpoint {
	return clickhouse.Checkpoint{Sequence: at.Seq, Hash: at.Hash.String()}
}
