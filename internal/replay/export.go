package replay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"time"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/audit"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// framesPerMark is how far apart the places are from which an export can be read.
const framesPerMark = 256

// Export is a Log in a file that "sluice audit export" wrote.
type Export struct {
	Present Present
	file    io.ReaderAt
	marks   []audit.Mark
}

// OpenExport reads an export once through, and refuses one whose hashes do not match.
func OpenExport(file io.ReaderAt) (*Export, error) {
	e := &Export{file: file}
	records, err := audit.NewExportReader(e.from(0))
	for err == nil {
		if records.Mark.Seq%framesPerMark == 0 {
			e.marks = append(e.marks, records.Mark)
		}
		_, err = records.Next()
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	e.Present = Present{Head: records.Mark.Position, Now: time.Unix(0, max(records.Taken, records.Mark.Nanos))}
	return e, nil
}

func (e *Export) from(offset int64) io.Reader {
	return io.NewSectionReader(e.file, offset, math.MaxInt64-offset)
}

// Between implements Log.
func (e *Export) Between(ctx context.Context, after, through uint64) iter.Seq2[events.Stored, error] {
	return func(yield func(events.Stored, error) bool) {
		mark := e.marks[min(after, e.Present.Head.Seq)/framesPerMark]
		for records := audit.ResumeExport(e.from(mark.Offset), mark); records.Mark.Seq < through; {
			stored, err := records.Next()
			if err = errors.Join(err, ctx.Err()); err != nil {
				yield(events.Stored{}, fmt.Errorf("read the export: %w", err))
				return
			}
			if stored.Seq > after && !yield(stored, nil) {
				return
			}
		}
	}
}

// StateAt implements Log. An export has no snapshots, so it folds from the first frame.
func (e *Export) StateAt(ctx context.Context, at api.Moment) (*cluster.State, error) {
	from := newReader(cluster.New())
	for stored, err := range e.Between(ctx, 0, e.Present.Head.Seq) {
		if err != nil {
			return nil, err
		}
		entry, err := from.chain.Next(stored)
		if err != nil {
			return nil, err
		}
		if audit.Past(entry.Position, at) {
			break
		}
		from.state.Apply(entry)
	}
	return from.state, nil
}
