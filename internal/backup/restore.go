package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/nats-io/nats.go"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/events/eventlog"
	"github.com/sluice-hpc/sluice/events/payloads"
	"github.com/sluice-hpc/sluice/internal/progress"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/projections/cluster/live"
)

// Checked is a backup that has been read from end to end and found whole.
type Checked struct {
	file   io.ReadSeeker
	header Header
	state  *cluster.State
	chain  *events.Chain
	// batches are those of payloads that the file has.
	batches map[uint64]bool
}

// Check reads a backup and folds its log. It shows a progress bar if the console is a terminal.
func Check(ctx context.Context, file io.ReadSeeker, console io.Writer) (*Checked, error) {
	r, err := newReader(file)
	if err != nil {
		return nil, err
	}
	c := &Checked{file: file, header: r.Header, state: cluster.New(), chain: events.NewChain(events.Position{}), batches: map[uint64]bool{}}
	bar := progress.Frames(console, "checking", r.Frames)
	defer bar.Close() //nolint:errcheck // It only draws.
	return c, r.visit(visitor{
		batch: func(number uint64, _ []byte) error {
			c.batches[number] = true
			return ctx.Err()
		},
		segment: func(segment *eventlog.Segment) error {
			for _, frame := range segment.Frames {
				if err := c.fold(frame); err != nil {
					return err
				}
			}
			if c.state.Position != segment.End {
				return errors.New("the next frames do not give their hash")
			}
			_ = bar.Add(len(segment.Frames))
			return ctx.Err()
		},
	})
}

func (c *Checked) fold(frame events.Stored) error {
	entry, err := c.chain.Next(frame)
	if err == nil {
		c.state.Apply(entry)
	}
	return err
}

// Target is the cluster to fill, and how.
type Target struct {
	// Conn is a connection to the JetStream account.
	Conn     *nats.Conn
	Replicas int
	// SkipIDs is how many job ids may have been given out since the backup.
	SkipIDs uint64
	// Hold holds every unfinished job, since it may have run since the backup.
	Hold    bool
	Console io.Writer
}

// Restore fills an empty cluster, once. If it fails, no service can start until another has succeeded.
func (c *Checked) Restore(ctx context.Context, into Target) (Summary, error) {
	summary := summarize(c.header, c.state, c.batches)
	summary.NextJobID += into.SkipIDs
	log, err := eventlog.BeginRestore(ctx, into.Conn, into.Replicas, c.header.Frames)
	if err == nil {
		err = c.load(ctx, log, into)
	}
	if err == nil {
		err = c.reopen(ctx, log.Log, &events.Restored{NextJobID: summary.NextJobID}, into.Hold)
	}
	if err == nil {
		err = live.Save(ctx, log.Log, c.state, eventlog.SegmentBytes)
	}
	if err == nil {
		err = log.Finish(ctx)
	}
	return summary, err
}

func (c *Checked) load(ctx context.Context, log *eventlog.Restoration, into Target) error {
	store, err := payloads.Open(ctx, into.Conn, into.Replicas)
	if err != nil {
		return err
	}
	highest := c.state.PayloadsSealed
	for number := range c.state.PayloadBatches() {
		highest = max(highest, number)
	}
	if err := store.Restart(ctx, highest); err != nil {
		return err
	}
	if _, err := c.file.Seek(0, io.SeekStart); err != nil {
		return fmt.Errorf("a backup is read twice, so it cannot be a pipe: %w", err)
	}
	r, err := newReader(c.file)
	if err != nil {
		return err
	}
	if r.Header != c.header {
		return errors.New("the backup has changed since it was checked")
	}
	bar := progress.Frames(into.Console, "restoring", r.Frames)
	defer bar.Close() //nolint:errcheck // It only draws.
	return r.visit(visitor{
		batch: func(number uint64, data []byte) error { return store.RestoreBatch(ctx, number, data) },
		segment: func(segment *eventlog.Segment) error {
			_ = bar.Add(len(segment.Frames))
			return log.Add(ctx, segment)
		},
	})
}

// reopen gives every writer a frame in the stream, in a new term, so that its fence stands again.
func (c *Checked) reopen(ctx context.Context, log *eventlog.Log, restored *events.Restored, hold bool) error {
	facts := map[events.Writer][]events.Event{events.Submission: {restored}}
	for job := range c.state.Jobs() {
		if hold && !job.State.Finished() && job.Hold == events.NotHeld {
			facts[events.Scheduling] = append(facts[events.Scheduling], &events.JobHeld{Job: job.ID, Hold: events.HeldByAdmin})
		}
	}
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(c.state.Writers)), func(w events.Writer) bool { return w == events.Submission })
	for _, writer := range append([]events.Writer{events.Submission}, others...) {
		if err := c.writeAs(ctx, log, writer, facts[writer]); err != nil {
			return err
		}
	}
	return nil
}

func (c *Checked) writeAs(ctx context.Context, log *eventlog.Log, writer events.Writer, facts []events.Event) error {
	header := events.Header{Writer: writer, Term: c.state.Writers[writer].Term + 1, Instance: "restore"}
	for last := uint64(0); last == 0 || len(facts) > 0; {
		var frame events.Builder
		for ; len(facts) > 0 && !frame.Full(); facts = facts[1:] {
			frame.Add(facts[0])
		}
		header.Serial, header.Seen, header.SeenHash = header.Serial+1, c.state.Seq, c.state.Hash
		var err error
		if last, err = log.Append(ctx, writer, last, frame.Encode(header)); err != nil {
			return err
		}
		for stored, err := range log.Between(ctx, c.state.Seq, last) {
			if err == nil {
				err = c.fold(stored)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
