package eventlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/parcel"
)

// streamSegments is how many segments' worth the stream holds before one is archived: the one that
// was archived last, the next, and one for the followers near the head.
const streamSegments = 3

// Span names a segment of the archive by its first and last frame.
type Span struct{ First, Last uint64 }

func (s Span) label() []uint64 { return []uint64{s.First, s.Last} }

// Archived lists the archive's segments in order.
func (l *Log) Archived(ctx context.Context) ([]Span, error) {
	spans, _, err := l.listArchive(ctx)
	return spans, err
}

func (l *Log) listArchive(ctx context.Context) (spans []Span, fence uint64, err error) {
	labels, fence, err := l.archive.list(ctx, len(Span{}.label()))
	for _, label := range labels {
		spans = append(spans, Span{label[0], label[1]})
	}
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Compare(a.Last, b.Last) })
	return spans, fence, err
}

func (l *Log) segment(ctx context.Context, span Span) (*Segment, error) {
	content, err := l.archive.get(ctx, span.label(), nil)
	if err != nil {
		return nil, err
	}
	segment, err := DecodeSegment(content)
	if err == nil && segment.span() != span {
		err = errors.New("the segment holds other frames")
	}
	if err != nil {
		return nil, fmt.Errorf("%w in the archive, frames %d to %d: %w", ErrDamaged, span.First, span.Last, err)
	}
	return segment, nil
}

func (s *Segment) span() Span { return Span{s.Start.Seq + 1, s.End.Seq} }

// Archive moves the archive on by one segment of the given size, if the stream has that much to
// spare, and reports whether it did. Any number of processes may call it at once.
//
// The segment that was archived before leaves the stream now, once it has been read back and later
// frames have vouched for its hash. Each writer's frame in lastFrames stays, with all its later ones.
func (l *Log) Archive(ctx context.Context, segmentBytes int, lastFrames map[events.Writer]uint64) (bool, error) {
	var held uint64
	err := onStream(ctx, l.js, StreamName, func(_ context.Context, stream jetstream.Stream) error {
		held = stream.CachedInfo().State.Bytes
		return nil
	})
	if err != nil || held < streamSegments*uint64(segmentBytes) {
		return false, err
	}
	end, fence, err := l.verifiedEnd(ctx)
	if err != nil {
		return false, err
	}
	next, err := l.cut(ctx, end, segmentBytes)
	if err != nil || next == nil {
		return false, err
	}
	// Trimming first makes room on a full disk.
	if err := l.trim(ctx, end.Seq, lastFrames); err != nil {
		return false, err
	}
	err = l.archive.put(ctx, next.span().label(), parcel.Wrap(next.Encode()), jetstream.WithExpectLastSequence(fence))
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok &&
		(refusal.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence || refusal.ErrorCode == errCodeAppendInFlight) {
		return false, nil // Another process was quicker.
	}
	return err == nil, err
}

// verifiedEnd returns where the archive ends, having read its last segment back.
func (l *Log) verifiedEnd(ctx context.Context) (end events.Position, fence uint64, err error) {
	spans, fence, err := l.listArchive(ctx)
	if err != nil || len(spans) == 0 {
		return end, fence, err
	}
	var covered uint64
	for _, span := range spans {
		if span.First != covered+1 {
			return end, 0, fmt.Errorf("%w: frames %d to %d are missing from the archive", ErrDamaged, covered+1, span.First-1)
		}
		covered = span.Last
	}
	last, err := l.segment(ctx, spans[len(spans)-1])
	if err != nil {
		return end, 0, err
	}
	if !last.sound() {
		return end, 0, fmt.Errorf("%w in the archive: frames %d to %d do not give their hash", ErrDamaged, last.Start.Seq+1, last.End.Seq)
	}
	return last.End, fence, nil
}

// cut returns the segment after a position, or nil if it is not full yet.
func (l *Log) cut(ctx context.Context, after events.Position, limit int) (*Segment, error) {
	cutter := NewCutter(after, limit)
	for frame, err := range l.Frames(ctx, after.Seq) {
		if err != nil {
			return nil, err
		}
		if full, err := cutter.Add(frame); full != nil || err != nil {
			return full, err
		}
	}
	return nil, nil
}

// trim removes frames up to a sequence. A writer's last frame is its fence, so it stays, alone if
// need be. That way a writer that is idle or down holds nothing back.
func (l *Log) trim(ctx context.Context, through uint64, lastFrames map[events.Writer]uint64) error {
	return onStream(ctx, l.js, StreamName, func(ctx context.Context, stream jetstream.Stream) error {
		for writer, last := range lastFrames {
			// To JetStream, sequence 0 would mean all.
			below := max(1, min(through+1, last))
			err := stream.Purge(ctx, jetstream.WithPurgeSubject(writeSubjects+string(writer)), jetstream.WithPurgeSequence(below))
			if err != nil {
				return fmt.Errorf("trim: %w", err)
			}
		}
		return nil
	})
}
