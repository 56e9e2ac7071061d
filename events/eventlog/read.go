package eventlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/sluice-hpc/sluice/events"
)

const (
	// patience is how long a frame that should exist is asked for. It outlasts an election, and a
	// replica that lags.
	patience   = lowHeadChecks * idleCheck
	retryPause = 50 * time.Millisecond
)

// reader takes frames from the stream or the archive, whichever has them.
type reader struct {
	log *Log
	// archived is the archive's index as last seen.
	archived []Span
}

// read returns some frames from first on. They start later only if neither place has that frame.
// With an error, it returns those that came.
func (r *reader) read(ctx context.Context, first uint64) ([]events.Stored, error) {
	span, found := spanOf(r.archived, first)
	if !found {
		frames, err := r.log.fetch(ctx, first)
		if len(frames) == 0 || frames[0].Seq == first {
			return frames, err
		}
		// A frame is archived before it is trimmed, so the index is looked at after the stream.
		if r.archived, err = r.log.Archived(ctx); err != nil {
			return nil, err
		}
		if span, found = spanOf(r.archived, first); !found {
			return frames, nil
		}
	}
	segment, err := r.log.segment(ctx, span)
	if err != nil {
		return nil, err
	}
	return segment.Frames[first-span.First:], nil
}

func spanOf(spans []Span, seq uint64) (Span, bool) {
	i, _ := slices.BinarySearchFunc(spans, seq, func(span Span, seq uint64) int { return cmp.Compare(span.Last, seq) })
	if i == len(spans) || spans[i].First > seq {
		return Span{}, false
	}
	return spans[i], true
}

// insist reads from a frame that should exist.
func (r *reader) insist(ctx context.Context, first uint64) ([]events.Stored, error) {
	for deadline := time.Now().Add(patience); ; {
		frames, err := r.read(ctx, first)
		switch late := time.Now().After(deadline); {
		case len(frames) > 0 && frames[0].Seq != first:
			return nil, fmt.Errorf("%w: frame %d is missing from the log: the next is %d", ErrDamaged, first, frames[0].Seq)
		case len(frames) > 0:
			return frames, nil
		case errors.Is(err, ErrDamaged) || late && err != nil:
			return nil, fmt.Errorf("read frame %d: %w", first, err)
		case late:
			return nil, fmt.Errorf("%w: frame %d is missing: %w", ErrDamaged, first, ErrShortened)
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(retryPause):
		}
	}
}

// ErrShortened means that the log ends before a frame that it is known to have had.
var ErrShortened = errors.New("the log has lost its end")

// Frames yields the frames after a sequence, from the archive and then the stream, up to the head
// at the time of the call. A missing frame or a damaged segment is an error, and ends it. Checking
// the frames against the chain is left to the caller.
func (l *Log) Frames(ctx context.Context, after uint64) iter.Seq2[events.Stored, error] {
	return func(yield func(events.Stored, error) bool) {
		head, err := l.Head(ctx)
		if err != nil {
			yield(events.Stored{}, err)
			return
		}
		l.Between(ctx, after, head)(yield)
	}
}

// Between is Frames up to a given sequence, which the log must have reached.
func (l *Log) Between(ctx context.Context, after, through uint64) iter.Seq2[events.Stored, error] {
	return func(yield func(events.Stored, error) bool) {
		r := reader{log: l}
		for at := after; at < through; {
			frames, err := r.insist(ctx, at+1)
			if err != nil {
				yield(events.Stored{}, err)
				return
			}
			for _, frame := range frames[:min(uint64(len(frames)), through-at)] {
				if at = frame.Seq; !yield(frame, nil) {
					return
				}
			}
		}
	}
}

// Confirm checks that a position is one that this log passes through. The frame there names the
// hash that its writer had seen, and only the few frames after that need hashing.
func (l *Log) Confirm(ctx context.Context, at events.Position) error {
	frames, err := (&reader{log: l}).insist(ctx, at.Seq)
	if err != nil {
		return err
	}
	frame, err := events.Decode(frames[0].Data)
	if err != nil {
		return fmt.Errorf("%w: frame %d: %w", ErrDamaged, at.Seq, err)
	}
	found := events.Position{Seq: frame.Seen, Hash: frame.SeenHash}
	for stored, err := range l.Between(ctx, frame.Seen, at.Seq-1) {
		if err != nil {
			return err
		}
		found = found.After(stored)
	}
	if found.After(frames[0]).Hash != at.Hash {
		return fmt.Errorf("%w: the log has another hash at frame %d", ErrDamaged, at.Seq)
	}
	return nil
}
