// Package daemon wires Sluice's parts into processes: a whole cluster in one, or services, an agent
// or ClickHouse on their own. Each part is wired in one place, which both ways use.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"github.com/sluice-hpc/sluice/internal/busdial"
	"github.com/sluice-hpc/sluice/internal/health"
	"github.com/sluice-hpc/sluice/internal/identity"
	"github.com/sluice-hpc/sluice/internal/pause"
)

// The verbs with which the program runs itself as a child: a node's keeper, a site's Lua script, and ClickHouse.
const (
	KeeperVerb = "keeper"
	LuaVerb    = "staging"
	EngineVerb = "engine"
)

const (
	// startPause spaces out the attempts at something that a process cannot start without.
	startPause = 250 * time.Millisecond
	// watchInterval is how often a process looks at what it depends on.
	watchInterval = 500 * time.Millisecond
)

// access is the way into a cluster. Connecting waits for the bus.
type access interface {
	ConnectService(ctx context.Context, name string) (*nats.Conn, error)
	ConnectLog(ctx context.Context, name string) (*nats.Conn, error)
	ConnectAgent(ctx context.Context, node string) (*nats.Conn, error)
	Secret(purpose string) []byte
	Replicas() int
	ClusterKeys() *identity.Keys
	Target() busdial.Target
}

// Surroundings are what every process is given.
type Surroundings struct {
	// Program is this program's path.
	Program string
	// KeeperWrapper is a command that runs its arguments, through which an agent starts its keeper.
	KeeperWrapper []string
	// Join is as in agent.Options.
	Join *string
	// HTTP is where health and metrics are served, if anywhere.
	HTTP string
	// Console takes what the person starting the process should read.
	Console io.Writer
	Logger  *slog.Logger
}

// Process is a set of parts that run together. If one fails, all stop.
type Process struct {
	Surroundings
	access access
	// alone means that the process is a whole cluster, so there is no other to wait for.
	alone bool

	ctx     context.Context
	cancel  context.CancelFunc
	parts   *errgroup.Group
	metrics *prometheus.Registry

	mu      sync.Mutex
	closers []func()
	// troubles holds, for each thing that the process is waiting for, the reason.
	troubles map[string]error
}

// launch returns a process once wire has set its parts going.
func launch(ctx context.Context, surroundings Surroundings, access access, wire func(*Process) error) (*Process, error) {
	p := &Process{Surroundings: surroundings, access: access, metrics: prometheus.NewRegistry(), troubles: map[string]error{}}
	ctx, p.cancel = context.WithCancel(ctx)
	p.parts, p.ctx = errgroup.WithContext(ctx)
	p.report("process", errors.New("starting"))
	if p.HTTP != "" {
		p.run("http", func(ctx context.Context) error { return health.Serve(ctx, p.HTTP, p.readiness, p.metrics) })
	}
	if err := wire(p); err != nil {
		return nil, cmp.Or(p.Stop(), err)
	}
	p.report("process", nil)
	return p, nil
}

// run starts a part.
func (p *Process) run(name string, part func(context.Context) error) {
	p.parts.Go(func() error {
		if err := part(p.ctx); err != nil && p.ctx.Err() == nil {
			p.Logger.Error("stopping", "part", name, "error", err)
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	})
}

// await repeats an attempt until it succeeds, since the parts of a cluster may start in any order.
func await[T any](p *Process, what string, attempt func() (T, error)) (T, error) {
	defer p.report(what, nil)
	for logged := ""; ; {
		result, err := attempt()
		if err == nil || p.alone || p.ctx.Err() != nil {
			return result, err
		}
		if p.report(what, err); err.Error() != logged {
			logged = err.Error()
			p.Logger.Warn("waiting for "+what, "cause", err)
		}
		_ = pause.For(p.ctx, startPause)
	}
}

// report notes why something keeps the process from being ready, or with nil that it no longer does.
func (p *Process) report(what string, trouble error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.troubles[what] = trouble; trouble == nil {
		delete(p.troubles, what)
	}
}

// watch keeps the process from being ready until check has passed, and whenever it fails.
func (p *Process) watch(what string, check func() error) {
	p.report(what, errors.New("not checked yet"))
	p.run(what, func(ctx context.Context) error {
		for ; ctx.Err() == nil; _ = pause.For(ctx, watchInterval) {
			p.report(what, check())
		}
		return nil
	})
}

func (p *Process) readiness() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	var troubles []error
	for what, trouble := range p.troubles {
		troubles = append(troubles, fmt.Errorf("%s: %w", what, trouble))
	}
	slices.SortFunc(troubles, func(a, b error) int { return cmp.Compare(a.Error(), b.Error()) })
	return errors.Join(troubles...)
}

func (p *Process) onStop(closer func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closers = append(p.closers, closer)
}

// Done closes when the process has begun to stop. Stop then says why.
func (p *Process) Done() <-chan struct{} { return p.ctx.Done() }

// Stop ends every part, and returns the error of one that had failed. Jobs keep running.
func (p *Process) Stop() error {
	p.cancel()
	err := p.parts.Wait()
	for _, closer := range slices.Backward(p.closers) {
		closer()
	}
	p.closers = nil
	return err
}
