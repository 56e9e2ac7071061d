package eventlog

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/nats-io/nats.go/jetstream"
)

// headLookups lets all who wait for the head share one look-up. A caller joins the next look-up and
// never the one in flight, which may have been answered before the caller's change was acknowledged.
type headLookups struct {
	mu      sync.Mutex
	next    *headLookup
	running bool
}

type headLookup struct {
	done chan struct{}
	seq  uint64
	err  error
}

// Head returns a sequence that covers every append acknowledged before the call. If the log is
// replicated, an older one may come from a leader that has just been deposed, or from a replica that
// has no leader and answers for itself. So an answer does not show that the log can be written.
func (l *Log) Head(ctx context.Context) (uint64, error) {
	l.heads.mu.Lock()
	if l.heads.next == nil {
		l.heads.next = &headLookup{done: make(chan struct{})}
	}
	lookup := l.heads.next
	if !l.heads.running {
		l.heads.running = true
		go l.lookUpHeads()
	}
	l.heads.mu.Unlock()

	select {
	case <-lookup.done:
		return lookup.seq, lookup.err
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

func (l *Log) lookUpHeads() {
	for {
		l.heads.mu.Lock()
		lookup := l.heads.next
		l.heads.next, l.heads.running = nil, lookup != nil
		l.heads.mu.Unlock()
		if lookup == nil {
			return
		}
		lookup.seq, lookup.err = l.askHead()
		close(lookup.done)
	}
}

func (l *Log) askHead() (uint64, error) {
	ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
	defer cancel()
	stream, err := l.js.Stream(ctx, StreamName)
	if refusal, refused := errors.AsType[*jetstream.APIError](err); refused {
		return 0, fmt.Errorf("the log cannot be used: %s", refusal.Description)
	} else if err != nil {
		return 0, fmt.Errorf("find the log's head: %w", err)
	}
	return stream.CachedInfo().State.LastSeq, nil
}
