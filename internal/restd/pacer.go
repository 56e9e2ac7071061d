package restd

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/sluice-hpc/sluice/schemas/api"
)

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
