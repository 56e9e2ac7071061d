package restd

import (
	"errors"
	"sync"
	"time"

	"github.com/sluice-hpc/sluice/internal/document"
)

// flightPatience is how long a list waits for the one before it, which a slow reader may be holding up.
const flightPatience = time.Second

// flightKey is all that the bytes of an answer depend on.
type flightKey struct {
	user, host, address string
	format              document.Format
	compressed          bool
}

// flights lets requests for the same list share its making. One is made at a time, and whoever asks
// meanwhile shares the next, so nobody gets an answer that was begun before they asked.
type flights struct {
	mu                 sync.Mutex
	boarding, underway map[flightKey]*flight
}

type flight struct {
	members []*recipient
	// done releases the members, and rested the next flight.
	done, rested chan struct{}
	err          error
}

var errInterrupted = errors.New("the answer was interrupted")

func (f *flights) join(key flightKey, to *recipient, rest time.Duration, deliver func([]*recipient) error) error {
	f.mu.Lock()
	if f.boarding == nil {
		f.boarding, f.underway = map[flightKey]*flight{}, map[flightKey]*flight{}
	}
	if next := f.boarding[key]; next != nil {
		next.members = append(next.members, to)
		f.mu.Unlock()
		<-next.done
		return next.err
	}
	own, before := &flight{members: []*recipient{to}, done: make(chan struct{}), rested: make(chan struct{}), err: errInterrupted}, f.underway[key]
	f.boarding[key] = own
	f.mu.Unlock()
	if before != nil {
		select {
		case <-before.rested:
		case <-time.After(flightPatience):
		}
	}
	f.mu.Lock()
	delete(f.boarding, key)
	f.underway[key] = own
	f.mu.Unlock()
	defer func() {
		close(own.done)
		time.AfterFunc(rest, func() { f.release(key, own) })
	}()
	own.err = deliver(own.members)
	return own.err
}

func (f *flights) release(key flightKey, own *flight) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if close(own.rested); f.underway[key] == own {
		delete(f.underway, key)
	}
}
