package gpu

import (
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"
)

const (
	// callPatience bounds one question to a driver, and slowFactor times that finding GPUs or cutting one up.
	callPatience = 3 * time.Second
	slowFactor   = 20
)

var (
	errLost = errors.New("the GPU has fallen off the bus")
	// errNotNow is a failure that says nothing about the next attempt.
	errNotNow = errors.New("there is no figure just now")
)

// guard keeps a driver's failures to the one measurement that they concern.
type guard struct {
	log      *slog.Logger
	patience time.Duration

	mutex sync.Mutex
	// off has the measurements that are no longer tried, by GPU, and told those that the log has heard of.
	off  map[string]map[string]bool
	told map[string]bool
}

func newGuard(log *slog.Logger, patience time.Duration) *guard {
	return &guard{log: log, patience: patience, off: map[string]map[string]bool{}, told: map[string]bool{}}
}

// within gives up on a call that hangs. Nothing can stop it, so its goroutine stays behind.
func within[T any](patience time.Duration, call func() (T, error)) (T, error) {
	type result struct {
		value T
		err   error
	}
	done := make(chan result, 1)
	go func() {
		value, err := call()
		done <- result{value, err}
	}()
	select {
	case r := <-done:
		return r.value, r.err
	case <-time.After(patience):
		return *new(T), fmt.Errorf("the driver has not answered in %v", patience)
	}
}

// probe is one GPU's reading in progress.
type probe struct {
	*guard
	uuid string
	lost bool
}

// measure returns nil if the measurement fails, and then does not try it again on that GPU.
func measure[T any](p *probe, what string, call func() (T, error)) *T {
	p.mutex.Lock()
	off := p.off[p.uuid][what]
	p.mutex.Unlock()
	if off || p.lost {
		return nil
	}
	value, err := within(p.patience, call)
	switch {
	case err == nil:
		return &value
	case errors.Is(err, errLost):
		p.lost = true
	case !errors.Is(err, errNotNow):
		p.disable(p.uuid, what, err)
	}
	return nil
}

func (g *guard) disable(uuid, what string, cause error) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if g.off[uuid] == nil {
		g.off[uuid] = map[string]bool{}
	}
	if g.off[uuid][what] = true; !g.told[what] {
		g.told[what] = true
		g.log.Warn("a GPU measurement is off", "measurement", what, "gpu", uuid, "cause", cause)
	}
}

// forgive tries all of a GPU's measurements again.
func (g *guard) forgive(uuid string) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	delete(g.off, uuid)
}
