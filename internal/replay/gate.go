package replay

import (
	"context"
	"sync"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// Few questions may wait, so that they take up few of the places that live queries need, and one
// user cannot fill the line.
const (
	maxInLine        = 16
	maxInLinePerUser = 4
)

var errBusy = api.Errorf(api.CodeUnavailable, "Resource temporarily unavailable").
	WithDetail("at most %d replays of the log may wait, and %d for one user", maxInLine, maxInLinePerUser)

// gate bounds the replays that run, and those that wait.
type gate struct {
	workers chan struct{}

	mu     sync.Mutex
	inLine int
	byUser map[string]int
}

func newGate(workers int) *gate {
	return &gate{workers: make(chan struct{}, workers), byUser: map[string]int{}}
}

func (g *gate) enter(ctx context.Context, user string) (leave func(), err error) {
	if !g.join(user) {
		return nil, errBusy
	}
	select {
	case g.workers <- struct{}{}:
		return func() { <-g.workers; g.quit(user) }, nil
	case <-ctx.Done():
		g.quit(user)
		return nil, ctx.Err()
	}
}

func (g *gate) join(user string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.inLine == maxInLine || g.byUser[user] == maxInLinePerUser {
		return false
	}
	g.inLine++
	g.byUser[user]++
	return true
}

func (g *gate) quit(user string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.inLine--
	if g.byUser[user]--; g.byUser[user] == 0 {
		delete(g.byUser, user)
	}
}
