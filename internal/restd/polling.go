package restd

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/sluice-hpc/sluice/internal/document"
	"github.com/sluice-hpc/sluice/schemas/api"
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

const (
	// While the log grows by busyFrames a second, long lists share bytesPerCore a second. That is about a
	// twentieth of the machine, so polling cannot take the time that scheduling needs.
	busyFrames   = 20
	bytesPerCore = 8 << 20
	burstBytes   = 4 << 20
	// busyRest is the least time between two makings of one list meanwhile.
	busyRest = 400 * time.Millisecond
	// busyWindow is the shortest time over which the log's growth is judged.
	busyWindow = 200 * time.Millisecond
)

// pacer slows long answers down while the cluster is busy.
type pacer struct {
	budget *rate.Limiter
	// busyUntil is in Unix nanoseconds.
	busyUntil atomic.Int64

	mu       sync.Mutex
	sequence uint64
	seen     time.Time
}

func newPacer() *pacer {
	return &pacer{budget: rate.NewLimiter(rate.Limit(bytesPerCore*runtime.GOMAXPROCS(0)), burstBytes)}
}

func (p *pacer) observe(diag *api.DiagReply, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	elapsed := now.Sub(p.seen)
	if elapsed < busyWindow || diag.Sequence < p.sequence && elapsed < time.Minute {
		return
	}
	if diag.Changed >= diag.Time-1 && float64(diag.Sequence-p.sequence) >= busyFrames*elapsed.Seconds() {
		p.busyUntil.Store(now.Add(2 * time.Second).UnixNano())
	}
	p.sequence, p.seen = diag.Sequence, now
}

func (p *pacer) busy() bool { return time.Now().UnixNano() < p.busyUntil.Load() }

func (p *pacer) rest() time.Duration {
	if p.busy() {
		return busyRest
	}
	return 0
}

func (p *pacer) spend(bytes int) {
	for ; bytes > 0 && p.busy(); bytes -= burstBytes {
		time.Sleep(p.budget.ReserveN(time.Now(), min(bytes, burstBytes)).Delay())
	}
}
