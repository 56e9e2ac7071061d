package writer

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/events/eventlog"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/projections/cluster/live"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// retryPause keeps a writer from spinning while the log is away or full.
const retryPause = 200 * time.Millisecond

// Writer appends one service's frames, one at a time.
type Writer struct {
	log    Log
	fence  *Fence
	logger *slog.Logger
	// proofreader keeps a frame that would stop every reader out of the log.
	proofreader events.Decoder
	// failing keeps a lasting fault to one line in the server's log.
	failing bool
}

// TakeOver makes this instance the service's writer. When it returns, the fold has everything that
// earlier instances wrote, and they can write no more.
func TakeOver(ctx context.Context, fold *live.Fold, name events.Writer, logger *slog.Logger) (*Writer, error) {
	host, _ := os.Hostname() // The name only helps people who read the log.
	return TakeOverAs(ctx, liveLog{fold}, name, host+"/"+rand.Text()[:8], logger)
}

// TakeOverOnceConfigured is TakeOver for the services that can decide nothing until scheduling has
// logged a configuration.
func TakeOverOnceConfigured(ctx context.Context, fold *live.Fold, name events.Writer, logger *slog.Logger) (*Writer, error) {
	if err := fold.Await(ctx, (*cluster.State).Configured); err != nil {
		return nil, err
	}
	return TakeOver(ctx, fold, name, logger)
}

// TakeOverAs is TakeOver on any log, for an instance whose name no other has had.
func TakeOverAs(ctx context.Context, log Log, name events.Writer, instance string, logger *slog.Logger) (*Writer, error) {
	for ctx.Err() == nil {
		if err := log.Sync(ctx); err != nil {
			log.Pause(ctx, retryPause)
			continue
		}
		w := &Writer{log: log, logger: logger}
		var round *Round
		log.Read(func(state *cluster.State, _ time.Time) {
			w.fence, round = NewFence(state, name, instance), NewRound(state)
		})
		round.Forced = true
		if w.Commit(ctx, round) == nil {
			return w, nil
		}
	}
	return nil, ctx.Err()
}

// Commit appends a round's frame, waits until it is folded, and sends the round's answers. An error
// that is not Fatal means that the writer may carry on. The frame can still land, but only before
// the next one, which the fence then refuses.
func (w *Writer) Commit(ctx context.Context, round *Round) error {
	err := w.commit(ctx, round)
	if err == nil {
		w.failing = w.failing && round.Idle()
		round.Settle(nil)
		return nil
	}
	round.Settle(Unavailable(err))
	if !Fatal(err) {
		if !w.failing {
			w.logger.Error("cannot append to the log", "error", err)
		}
		w.failing = true
		w.log.Pause(ctx, retryPause)
	}
	return err
}

// Fatal reports whether an error from Commit ends the writer's work.
func Fatal(err error) bool {
	return errors.Is(err, ErrDeposed) || errors.Is(err, context.Canceled)
}

// Unavailable tells a caller that their request was not carried out, and may be sent again.
func Unavailable(cause error) *api.Error {
	return api.Errorf(api.CodeUnavailable, "Resource temporarily unavailable").WithDetail("%v", cause)
}

func (w *Writer) commit(ctx context.Context, round *Round) error {
	var deposed bool
	w.log.Read(func(state *cluster.State, _ time.Time) { deposed = w.fence.Deposed(state) })
	if deposed {
		return ErrDeposed
	}
	if round.Idle() {
		return nil
	}
	frame := w.fence.Seal(round)
	if _, err := w.proofreader.Decode(frame); err != nil {
		return fmt.Errorf("a frame that could not be read back was not appended: %w", err)
	}
	for ctx.Err() == nil {
		seq, err := w.log.Append(ctx, w.fence.header.Writer, w.fence.Last, frame)
		switch {
		case err == nil:
			w.fence.Last = seq
			return w.log.Reach(ctx, seq)
		case errors.Is(err, eventlog.ErrFenced):
			return w.resolve(ctx)
		case !errors.Is(err, eventlog.ErrUnanswered):
			return err
		}
		w.log.Pause(ctx, retryPause)
	}
	return ctx.Err()
}

func (w *Writer) resolve(ctx context.Context) error {
	err := w.log.Await(ctx, w.fence.Moved)
	if err == nil {
		w.log.Read(func(state *cluster.State, _ time.Time) { err = w.fence.Resolve(state) })
	}
	return err
}

// Each gives every request a round of its own, on a state that has all earlier changes.
func Each[R Responder](ctx context.Context, w *Writer, requests []R, decide func(R, *cluster.State, *Round)) error {
	err := w.log.Sync(ctx)
	for _, request := range requests {
		if err != nil {
			request.Refuse(Unavailable(err))
			continue
		}
		var round *Round
		w.log.Read(func(state *cluster.State, _ time.Time) {
			round = NewRound(state)
			decide(request, state, round)
		})
		err = w.Commit(ctx, round)
	}
	return err
}
