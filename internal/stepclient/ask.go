package stepclient

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/sluice-hpc/sluice/internal/pause"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/stepio"
	"github.com/sluice-hpc/sluice/tools/client"
)

const (
	// An attempt's time doubles after each that runs out, in case the network is merely slow.
	firstAttempt   = 2 * stepio.Wait
	longestAttempt = time.Minute
	// The pause after a failure doubles from one to the other.
	shortestPause = 5 * time.Millisecond
	longestPause  = time.Second
)

// question is a request to one node.
type question struct {
	node           string
	op             api.Op
	request, reply client.Message
	// turns, if set, bounds the attempts that are open at once.
	turns chan struct{}
}

// ask repeats a question until it is answered, is refused for good, or ctx ends. It tells persist of
// each other failure, and gives up if that says no.
func (q question) ask(ctx context.Context, conn *client.Client, persist func(error) bool) error {
	for timeout, rest := firstAttempt, shortestPause; ; rest = min(2*rest, longestPause) {
		err := q.attempt(ctx, conn, timeout)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case isFinal(err) || !persist(err):
			return err
		case errors.Is(err, context.DeadlineExceeded):
			timeout = min(2*timeout, longestAttempt)
		}
		_ = pause.For(ctx, rest/2+rand.N(rest/2)) // The next attempt sees to a context that has ended.
	}
}

func (q question) attempt(ctx context.Context, conn *client.Client, timeout time.Duration) error {
	if q.turns != nil {
		q.turns <- struct{}{}
		defer func() { <-q.turns }()
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return conn.AskNode(ctx, q.node, q.op, q.request, q.reply)
}

func isFinal(err error) bool {
	if refusal, refused := errors.AsType[*api.Error](err); refused {
		return refusal.Code != api.CodeUnavailable && !isUnknown(err)
	}
	return errors.Is(err, client.ErrClosed)
}

// isUnknown reports whether the node has no such step or job. Its orders may be on their way.
func isUnknown(err error) bool { return api.HasCode(err, api.CodeInvalidJobID) }

func always(error) bool { return true }

// forUpTo persists for a time from the first failure.
func forUpTo(patience time.Duration) func(error) bool {
	var since time.Time
	return func(error) bool {
		if since.IsZero() {
			since = time.Now()
		}
		return time.Since(since) < patience
	}
}
