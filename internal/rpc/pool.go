package rpc

import (
	"context"
	"sync"
	"time"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// The bounds on the requests that wait in one pool.
const (
	maxCallerRequests = 16_384
	maxCallerBytes    = 4 * api.MaxMessageBytes
	// Past maxPoolBytes, only a caller who has nothing waiting gets a place.
	maxPoolBytes = 8 * maxCallerBytes
	// maxWait spares the work on a flood's backlog, whose senders have long given up.
	maxWait = 30 * time.Second
)

// These are literals, since every command links this package and would format them as it starts.
var (
	errCallerFull = &api.Error{Code: api.CodeUnavailable, Message: busy, Detail: "you have too many requests waiting"}
	errPoolFull   = &api.Error{Code: api.CodeUnavailable, Message: busy, Detail: "too many requests are waiting, and some are yours"}
	errWaited     = &api.Error{Code: api.CodeUnavailable, Message: busy, Detail: "the request waited too long for its turn"}
)

const busy = "Resource temporarily unavailable"

// Pool works on a few requests at once. Callers take turns at it, so one who floods it delays
// their own requests. Each caller's requests start in the order that they came.
type Pool struct {
	workers, share int

	mu    sync.Mutex
	lines map[string]*line
	// turns are the lines that have a request waiting, and are below their share.
	turns   []*line
	running int
	bytes   int
}

// line is one caller's part of a pool.
type line struct {
	waiting []task
	bytes   int
	running int
}

type task struct {
	call *Call
	work func(*Call)
	came time.Time
}

// NewPool returns a pool that works on up to workers requests at once, and up to share for one caller.
func NewPool(workers, share int) *Pool {
	return &Pool{workers: workers, share: share, lines: map[string]*line{}}
}

// Handler makes a route that answers in the pool, and itself never waits.
func (p *Pool) Handler(ctx context.Context, answer func(context.Context, *Call) (Message, error)) func(*Call) error {
	work := func(call *Call) {
		if reply, err := answer(ctx, call); err != nil {
			call.Refuse(err)
		} else {
			call.Reply(reply)
		}
	}
	return func(call *Call) error { return p.add(call, work) }
}

// add queues a request, or returns its refusal.
func (p *Pool) add(call *Call, work func(*Call)) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	own, size := p.lines[call.Caller], call.Size()
	switch {
	case own == nil:
		own = &line{}
		p.lines[call.Caller] = own
	case len(own.waiting) == maxCallerRequests || own.bytes+size > maxCallerBytes:
		return errCallerFull
	case len(own.waiting) > 0 && p.bytes+size > maxPoolBytes:
		return errPoolFull
	}
	own.waiting, own.bytes, p.bytes = append(own.waiting, task{call, work, time.Now()}), own.bytes+size, p.bytes+size
	if len(own.waiting) == 1 && own.running < p.share {
		p.turns = append(p.turns, own)
	}
	if p.running < p.workers && len(p.turns) > 0 {
		p.running++
		go p.work(p.take())
	}
	return nil
}

// take starts the request whose turn it is.
func (p *Pool) take() task {
	own := p.turns[0]
	next := own.waiting[0]
	own.waiting[0] = task{}
	p.turns, own.waiting = p.turns[1:], own.waiting[1:]
	own.bytes, p.bytes = own.bytes-next.call.Size(), p.bytes-next.call.Size()
	if own.running++; len(own.waiting) > 0 && own.running < p.share {
		p.turns = append(p.turns, own)
	}
	return next
}

func (p *Pool) work(next task) {
	for more := true; more; next, more = p.finish(next.call.Caller) {
		next.run()
	}
}

func (t task) run() {
	defer t.call.survivePanic()
	if time.Since(t.came) > maxWait {
		t.call.Refuse(errWaited)
	} else {
		t.work(t.call)
	}
}

// finish ends one of a caller's requests, and gives its worker the next, if any may start.
func (p *Pool) finish(caller string) (next task, more bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	own := p.lines[caller]
	if len(own.waiting) > 0 && own.running == p.share {
		p.turns = append(p.turns, own)
	}
	if own.running--; own.running == 0 && len(own.waiting) == 0 {
		delete(p.lines, caller)
	}
	if len(p.turns) == 0 {
		p.running--
		return task{}, false
	}
	return p.take(), true
}
