// Package relay holds the bounded buffers between a step's tasks and its clients. They live in the
// keeper, and so outlast the agent and the bus.
package relay

import (
	"context"
	"sync"
)

// monitor is a mutex whose holder can wait for a change.
type monitor struct {
	sync.Mutex
	changed chan struct{}
}

// await returns, with the mutex held as before, when ready or when ctx ends. It says which.
func (m *monitor) await(ctx context.Context, ready func() bool) bool {
	for !ready() {
		if ctx.Err() != nil {
			return false
		}
		if m.changed == nil {
			m.changed = make(chan struct{})
		}
		changed := m.changed
		m.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		m.Lock()
	}
	return true
}

func (m *monitor) wake() {
	if m.changed != nil {
		close(m.changed)
		m.changed = nil
	}
}
