package front

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

const (
	// A convoy is of at most maxConvoy jobs, each of at most maxConvoyJobBytes, so it fits a message and a frame.
	maxConvoy         = 100
	maxConvoyJobBytes = 16 << 10
	// convoyPatience keeps a site's slow script for one job from holding up the user's next.
	convoyPatience = 10 * time.Millisecond
)

// convoys sends the jobs that a user submits during one request to the cluster together in the next.
// A request costs more than a job does. No job waits unless another is on its way.
type convoys struct {
	send func(context.Context, ...api.JobRequest) ([]api.SubmitResult, error)

	mu       sync.Mutex
	boarding *convoy
	// ahead is closed once the latest convoy has been answered.
	ahead <-chan struct{}
}

type convoy struct {
	jobs    []api.JobRequest
	results []api.SubmitResult
	err     error
	done    chan struct{}
}

// SubmitJob is client.Client.SubmitComponents, and is quicker when one user has many requests in progress.
func (c *Caller) SubmitJob(ctx context.Context, components ...api.JobRequest) ([]api.SubmitResult, error) {
	if len(components) != 1 || components[0].TestOnly || components[0].Msgsize() > maxConvoyJobBytes {
		return c.SubmitComponents(ctx, components...)
	}
	results, err := c.held[0].convoys.submit(ctx, components[0])
	if err == nil && results[0].Error != nil {
		err = results[0].Error
	}
	return results, err
}

func (c *convoys) submit(ctx context.Context, job api.JobRequest) ([]api.SubmitResult, error) {
	own, place, ahead := c.board(job)
	if place == 0 {
		c.awaitTurn(own, ahead)
		// The others still want their answers if this caller leaves.
		own.results, own.err = c.send(context.WithoutCancel(ctx), own.jobs...)
		close(own.done)
	}
	switch <-own.done; {
	case own.err == nil:
		return own.results[place : place+1], nil
	case len(own.jobs) > 1 && wasRefused(own.err):
		// The site's script may have failed on another job, or have run out of time over so many.
		return c.send(ctx, job)
	}
	return nil, own.err
}

// wasRefused reports whether a request is known to have submitted nothing.
func wasRefused(err error) bool {
	_, refused := errors.AsType[*api.Error](err)
	return refused && !client.IsOutage(err)
}

func (c *convoys) board(job api.JobRequest) (own *convoy, place int, ahead <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.boarding == nil || len(c.boarding.jobs) == maxConvoy {
		c.boarding = &convoy{done: make(chan struct{})}
		ahead, c.ahead = c.ahead, c.boarding.done
	}
	own = c.boarding
	own.jobs = append(own.jobs, job)
	return own, len(own.jobs) - 1, ahead
}

// awaitTurn returns once no more jobs can join.
func (c *convoys) awaitTurn(own *convoy, ahead <-chan struct{}) {
	if ahead != nil {
		select {
		case <-ahead:
		case <-time.After(convoyPatience):
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.boarding == own {
		c.boarding = nil
	}
}
