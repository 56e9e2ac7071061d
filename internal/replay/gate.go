package replay

import (
	"context"
	"sync"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// Questions that wait take up at most half of the places that live queries need, and one user
// cannot fill the line.
const (
	maxInLine        = 32
	maxInLinePerUser = 4
)

var errBusy = &api.Error{Code: api.CodeUnavailable, Message: "Resource temporarily unavailable", Detail: "too many replays of the log are waiting"}

// gate bounds the replays that run, and those that wait. Users take turns, since only one replay
// of each waits for a worker.
type gate struct {
	workers chan struct{}

	mu     sync.Mutex
	inLine int
	byUser map[string]*place
}

type place struct {
	inLine int
	turn   chan struct{}
}

func newGate(workers int) *gate {
	return &gate{workers: make(chan struct{}, workers), byUser: map[string]*place{}}
}

func (g *gate) enter(ctx context.Context, user string) (leave func(), err error) {
	own := g.join(user)
	if own == nil {
		return nil, errBusy
	}
	select {
	case own.turn <- struct{}{}:
		select {
		case g.workers <- struct{}{}:
			return func() { <-g.workers; <-own.turn; g.quit(user) }, nil
		case <-ctx.Done():
			<-own.turn
		}
	case <-ctx.Done():
	}
	g.quit(user)
	return nil, ctx.Err()
}

// join returns nil if there is no room.
func (g *gate) join(user string) *place {
	g.mu.Lock()
	defer g.mu.Unlock()
	own := g.byUser[user]
	if own == nil {
		own = &place{turn: make(chan struct{}, 1)}
	}
	if g.inLine == maxInLine || own.inLine == maxInLinePerUser {
		return nil
	}
	g.byUser[user], g.inLine, own.inLine = own, g.inLine+1, own.inLine+1
	return own
}

func (g *gate) quit(user string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	own := g.byUser[user]
	if g.inLine, own.inLine = g.inLine-1, own.inLine-1; own.inLine == 0 {
		delete(g.byUser, user)
	}
}
