package accounting

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/events/payloads"
	"github.com/sluice-hpc/sluice/projections/clickhouse"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/projections/cluster/live"
)

const (
	// An insert costs ClickHouse about the same for one row as for a thousand, and a short job's
	// changes make one row if they wait. So they wait this long, unless a query needs them.
	flushInterval = 2 * time.Second
	// maxBacklogBytes is where following the log pauses for a flush: some 30,000 plain jobs.
	maxBacklogBytes = 48 << 20
	// maxPayloadBytes bounds one insert of scripts and environments.
	maxPayloadBytes = 16 << 20
	// copiedPayloads is how many are remembered, since most jobs repeat a recent one.
	copiedPayloads = 16 << 10
	// writeTimeout is when a silent ClickHouse counts as down.
	writeTimeout = time.Minute
)

var (
	errLog      = errors.New("accounting cannot read the log")
	errOtherLog = errors.New(`the database holds the history of another log; name an empty database, or replace that history with "sluiced rebuild"`)
)

// feed carries the log into one database, until the first failure.
type feed struct {
	ctx      context.Context
	fail     context.CancelCauseFunc
	db       *clickhouse.DB
	fold     *live.Fold
	payloads *payloads.Store
	stored   func(seq uint64)
	// resume is the checkpoint that the database had at the start.
	resume  clickhouse.Checkpoint
	backlog backlog

	// writingJobs is held from taking rows until they are stored, so that whoever gets it next and
	// finds no rows knows that they are in the database.
	writingJobs sync.Mutex
	// writingAll guards the rest.
	writingAll sync.Mutex
	saved      uint64
	marked     uint64
	copied     *lru.Cache[string, struct{}]
}

func openFeed(ctx context.Context, o *Options) (*feed, error) {
	opening, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	db, err := clickhouse.Open(opening, o.DSN)
	if err != nil {
		return nil, err
	}
	resume, err := db.Checkpoint(opening)
	if err == nil {
		err = checkNotAhead(opening, o, resume)
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	f := &feed{db: db, fold: live.NewFrom(o.Log, resume.Sequence), payloads: o.Payloads, resume: resume, saved: resume.Sequence}
	f.fold.Trail(o.Leader)
	f.stored = o.Stored
	f.stored(resume.Sequence)
	f.ctx, f.fail = context.WithCancelCause(ctx)
	f.copied, _ = lru.New[string, struct{}](copiedPayloads) // Only a size below 1 fails.
	return f, nil
}

func checkNotAhead(ctx context.Context, o *Options, resume clickhouse.Checkpoint) error {
	head, err := o.Log.Head(ctx)
	if err == nil && resume.Sequence > head {
		return fmt.Errorf("%w (it has %d frames, and this log only %d)", errOtherLog, resume.Sequence, head)
	}
	return err
}

// run returns what ended the feed.
func (f *feed) run() error {
	defer f.db.Close() //nolint:errcheck // the next feed does not depend on it
	var flusher sync.WaitGroup
	defer flusher.Wait()
	flusher.Go(func() {
		for f.ctx.Err() == nil {
			select {
			case <-f.ctx.Done():
			case <-time.After(flushInterval):
				f.flushAll()
			}
		}
	})
	f.fold.Watch(f.take)
	f.fail(fmt.Errorf("%w: %w", errLog, f.fold.Run(f.ctx)))
	return context.Cause(f.ctx)
}

func (f *feed) take(state *cluster.State, changes *cluster.Changes) {
	switch {
	case f.ctx.Err() != nil || state.Seq < f.resume.Sequence:
	case state.Seq == f.resume.Sequence && state.Hash.String() != f.resume.Hash:
		f.fail(errOtherLog)
	default:
		// The checkpoint's own frame is added again, or a node that the next one removes would never be missed.
		// The first frame is saved at once, to mark the database as this log's before it has more.
		if f.backlog.add(state, changes) > maxBacklogBytes || state.Seq == 1 {
			f.flushAll()
		}
	}
}

// write runs one insert, and ends the feed if that fails. Nothing is written after a failure, so
// no checkpoint can cover lost rows.
func (f *feed) write(insert func(context.Context) error) {
	if f.ctx.Err() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(f.ctx, writeTimeout)
	defer cancel()
	if err := insert(ctx); err != nil {
		f.fail(err)
	}
}

// flushJobs stores all that sacct reads, up to the last frame folded.
func (f *feed) flushJobs() { f.flushRows(false) }

func (f *feed) flushRows(allSteps bool) {
	f.writingJobs.Lock()
	defer f.writingJobs.Unlock()
	f.write(func(ctx context.Context) error { return f.backlog.writeRows(ctx, f.db, allSteps) })
}

// flushAll stores everything up to the last frame folded, and then says so in the checkpoint.
func (f *feed) flushAll() {
	f.writingAll.Lock()
	defer f.writingAll.Unlock()
	rest := f.backlog.takeRest()
	if rest.position.Seq <= f.saved {
		return
	}
	f.flushRows(true)
	for refs := slices.SortedFunc(maps.Keys(rest.payloads), byBatch); len(refs) > 0 && f.ctx.Err() == nil; {
		f.write(func(ctx context.Context) (err error) {
			refs, err = f.copyPayloads(ctx, refs)
			return err
		})
	}
	f.write(func(ctx context.Context) error {
		return f.db.SaveCheckpoint(ctx, checkpointAt(rest.position))
	})
	if f.saved = rest.position.Seq; f.ctx.Err() == nil {
		f.stored(f.saved)
	}
	// A mark that fails only delays the expiry of scripts, until the next flush.
	if rest.sealed > f.marked && f.ctx.Err() == nil && f.payloads.MarkCopied(f.ctx, rest.sealed) == nil {
		f.marked = rest.sealed
	}
}

// byBatch is the order in which the store reads each of its batches once.
func byBatch(a, b events.PayloadRef) int { return cmp.Compare(a.Batch, b.Batch) }

// copyPayloads stores one insert's worth of scripts and environments, and returns those left over.
func (f *feed) copyPayloads(ctx context.Context, refs []events.PayloadRef) (rest []events.PayloadRef, err error) {
	var batch []payloads.Payload
	for size := 0; len(refs) > 0 && size < maxPayloadBytes; refs = refs[1:] {
		if seen, _ := f.copied.ContainsOrAdd(refs[0].Hash, struct{}{}); seen {
			continue
		}
		content, err := f.payloads.Script(ctx, refs[0])
		if errors.Is(err, payloads.ErrGone) {
			f.copied.Remove(refs[0].Hash)
			continue
		} else if err != nil {
			return nil, err
		}
		batch, size = append(batch, payloads.Payload{Hash: refs[0].Hash, Content: content}), size+len(content)
	}
	return refs, f.db.WritePayloads(ctx, batch)
}
