package backup

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/events/eventlog"
	"github.com/sluice-hpc/sluice/events/payloads"
	"github.com/sluice-hpc/sluice/internal/progress"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/projections/cluster/live"
)

// Source is the cluster to back up.
type Source struct {
	Log      *eventlog.Log
	Payloads *payloads.Store
	// Conf goes into the header.
	Conf string
	// Console shows a progress bar if it is a terminal.
	Console io.Writer
}

// Summary is what a backup holds.
type Summary struct {
	Header
	// Time is that of the last frame.
	Time             time.Time
	Pending, Running int64
	// Scriptless are the unfinished jobs whose script or environment was no longer stored.
	Scriptless []uint64
	// NextJobID is the id that the next job gets.
	NextJobID uint64
}

func summarize(header Header, state *cluster.State, have map[uint64]bool) Summary {
	summary := Summary{Header: header, Time: state.Time(), Pending: state.Counts.Pending, Running: state.Counts.Running, NextJobID: state.NextJobID()}
	lacks := func(ref events.PayloadRef) bool { return !ref.IsZero() && !have[ref.Batch] }
	for job := range state.Jobs() {
		if !job.State.Finished() && (lacks(job.Script) || lacks(job.Env)) {
			summary.Scriptless = append(summary.Scriptless, job.ID)
		}
	}
	return summary
}

// Write writes a backup of everything that was acknowledged before the call. The cluster may run on.
func Write(ctx context.Context, w io.Writer, from Source) (Summary, error) {
	state, err := live.StateAt(ctx, from.Log, live.Moment{})
	if err != nil {
		return Summary{}, err
	}
	if state.Seq == 0 {
		return Summary{}, errors.New("the log is empty, so there is nothing to back up")
	}
	header := Header{Cluster: state.Config().ClusterName, Frames: state.Seq, Hash: state.Hash.String(), Conf: from.Conf}
	if err := writeHeader(w, header); err != nil {
		return Summary{}, err
	}
	// Payloads go first, since they expire and frames do not.
	have, err := from.writePayloads(ctx, w, state)
	if err != nil {
		return Summary{}, err
	}
	return summarize(header, state, have), from.writeLog(ctx, w, state.Position)
}

func (s Source) writePayloads(ctx context.Context, w io.Writer, state *cluster.State) (have map[uint64]bool, err error) {
	have = map[uint64]bool{}
	for _, number := range slices.Sorted(maps.Keys(state.PayloadBatches())) {
		batch, err := s.Payloads.Batch(ctx, number)
		if have[number] = err == nil; err == nil {
			err = writeBatch(w, number, batch)
		}
		if err != nil && !errors.Is(err, payloads.ErrGone) {
			return nil, err
		}
	}
	return have, nil
}

func (s Source) writeLog(ctx context.Context, w io.Writer, end events.Position) error {
	bar := progress.Frames(s.Console, "copying", end.Seq)
	defer bar.Close() //nolint:errcheck // It only draws.
	cutter := eventlog.NewCutter(events.Position{}, eventlog.SegmentBytes)
	for frame, err := range s.Log.Between(ctx, 0, end.Seq) {
		var full *eventlog.Segment
		if err == nil {
			full, err = cutter.Add(frame)
		}
		if full != nil {
			_ = bar.Add(len(full.Frames))
			err = writeRecord(w, kindSegment, full.Encode())
		}
		if err != nil {
			return err
		}
	}
	last := cutter.Cut()
	if last.End != end {
		return errors.New("the log's frames do not give the hash of its snapshot")
	}
	return writeRecord(w, kindSegment, last.Encode())
}
