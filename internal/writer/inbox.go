package writer

import (
	"sync"

	"github.com/sluice-hpc/sluice/schemas/api"
)

const (
	// maxWaitingBytes bounds what one caller may have waiting.
	maxWaitingBytes = 4 * api.MaxMessageBytes
	// takeBytes is about as much as one frame can hold the facts of.
	takeBytes = 256 << 10
	// requestOverheadBytes makes tiny requests count for the work that any request takes.
	requestOverheadBytes = 256
)

var errInboxFull = api.Errorf(api.CodeUnavailable, "Resource temporarily unavailable").
	WithDetail("you have more than %d MiB of requests waiting", maxWaitingBytes>>20)

// Inbox holds requests until a round takes them. Callers take turns, so one who floods it delays
// mostly their own requests. It is safe for concurrent use.
type Inbox[T any] struct {
	mu      sync.Mutex
	callers map[string]*line[T]
	turns   []*line[T]
	ready   chan struct{}
}

type line[T any] struct {
	caller  string
	waiting []sized[T]
	bytes   int
}

type sized[T any] struct {
	request T
	bytes   int
}

// NewInbox returns an empty inbox.
func NewInbox[T any]() *Inbox[T] {
	return &Inbox[T]{callers: map[string]*line[T]{}, ready: make(chan struct{}, 1)}
}

// Put adds a request, or returns the refusal for a caller who has too much waiting.
func (in *Inbox[T]) Put(caller string, bytes int, request T) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	own := in.callers[caller]
	if own == nil {
		own = &line[T]{caller: caller}
		in.callers[caller], in.turns = own, append(in.turns, own)
	}
	if own.bytes > maxWaitingBytes {
		return errInboxFull
	}
	bytes += requestOverheadBytes
	own.waiting, own.bytes = append(own.waiting, sized[T]{request, bytes}), own.bytes+bytes
	in.signal()
	return nil
}

// Ready receives when there may be something to take. Call it for each wait: it then tells again of
// what is still there, so a service may wake and take nothing.
func (in *Inbox[T]) Ready() <-chan struct{} {
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.turns) > 0 {
		in.signal()
	}
	return in.ready
}

// Take returns a round's worth of requests. Each caller's stay in order.
func (in *Inbox[T]) Take() (requests []T) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for taken := 0; len(in.turns) > 0 && taken < takeBytes; {
		next := in.turns[0]
		first := next.waiting[0]
		requests, taken = append(requests, first.request), taken+first.bytes
		next.waiting[0] = sized[T]{}
		next.waiting, next.bytes, in.turns = next.waiting[1:], next.bytes-first.bytes, in.turns[1:]
		if len(next.waiting) > 0 {
			in.turns = append(in.turns, next)
		} else {
			delete(in.callers, next.caller)
		}
	}
	return requests
}

func (in *Inbox[T]) signal() {
	select {
	case in.ready <- struct{}{}:
	default:
	}
}
