package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/sluice-hpc/sluice/events/eventlog"
	"github.com/sluice-hpc/sluice/internal/front"
	"github.com/sluice-hpc/sluice/internal/lease"
	"github.com/sluice-hpc/sluice/internal/writer"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/services/accounting"
	"github.com/sluice-hpc/sluice/services/archive"
	"github.com/sluice-hpc/sluice/services/node"
	"github.com/sluice-hpc/sluice/services/scheduling"
	"github.com/sluice-hpc/sluice/services/submission"
)

// host is what a process gives its services.
type host struct {
	*Process
	*link
	source  *configSource
	history history
	// scriptEnv leads the site's programs to the cluster, where this process knows the way.
	scriptEnv []string
	// rest is where the gateway serves HTTP, if it does.
	rest *front.Listener
}

// term is one spell of being a service's active instance.
type term struct {
	conn   *nats.Conn
	logger *slog.Logger
	ready  func()
}

type runner func(context.Context, term) error

// wiring has, for each service, what prepares it once and returns what runs it for a term.
func wiring() map[string]func(*host) (runner, error) {
	return map[string]func(*host) (runner, error){
		"submission": (*host).submission,
		"scheduling": (*host).scheduling,
		"node":       (*host).node,
		"accounting": (*host).accounting,
		"archive":    (*host).archive,
		"gateway":    (*host).gateway,
	}
}

// Services lists the services' names.
func Services() []string { return slices.Sorted(maps.Keys(wiring())) }

func (h *host) submission() (runner, error) {
	return func(ctx context.Context, t term) error {
		return submission.Run(ctx, submission.Options{
			Conn: t.conn, Fold: h.fold, Payloads: h.payloads, Secret: h.access.Secret("payloads"), Logger: t.logger, Ready: t.ready,
			LuaCommand: []string{h.Program, LuaVerb},
		})
	}, nil
}

func (h *host) scheduling() (runner, error) {
	return func(ctx context.Context, t term) error {
		return scheduling.Run(ctx, scheduling.Options{
			Conn: t.conn, Fold: h.fold, Board: h.board, LoadConfig: h.source.load, KeepConfig: !h.alone, Logger: t.logger, Ready: t.ready,
		})
	}, nil
}

func (h *host) node() (runner, error) {
	return func(ctx context.Context, t term) error {
		return node.Run(ctx, node.Options{
			Conn: t.conn, Fold: h.fold, Payloads: h.payloads, Board: h.board, Logger: t.logger, Ready: t.ready,
			LuaCommand: []string{h.Program, LuaVerb}, ScriptEnv: h.scriptEnv,
		})
	}, nil
}

// ownLog is for a service that reads in bulk, which must not delay appends.
func (h *host) ownLog(service string) (*eventlog.Log, error) {
	conn, err := h.connect(h.Process, h.access.ConnectLog, service+" log")
	if err != nil {
		return nil, err
	}
	log, err := openOn(h.Process, conn, eventlog.Open)
	if err == nil {
		log.Observe = h.fold.Log().Observe
	}
	return log, err
}

func (h *host) archive() (runner, error) {
	log, err := h.ownLog("archive")
	return func(ctx context.Context, t term) error {
		return archive.Run(ctx, archive.Options{Log: log, Fold: h.fold, Payloads: h.payloads, Logger: t.logger, Ready: t.ready})
	}, err
}

func (h *host) accounting() (runner, error) {
	log, err := h.ownLog("accounting")
	if err != nil {
		return nil, err
	}
	samples, err := h.connect(h.Process, h.access.ConnectLog, "accounting samples")
	return func(ctx context.Context, t term) error {
		options := accounting.Options{
			Conn: t.conn, LogConn: samples, Log: log, Leader: h.fold, Payloads: h.payloads,
			DSN: h.history.dsn, Unavailable: h.history.unavailable, Logger: t.logger, Ready: t.ready,
		}
		var stop func()
		options.Stored, stop = h.measureHistory(h.link)
		defer stop()
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error {
			return accounting.KeepAccounts(ctx, accounting.AccountsOptions{Conn: t.conn, Fold: h.fold, Logger: t.logger, Ready: func() {
				group.Go(func() error { return accounting.Run(ctx, options) })
			}})
		})
		return group.Wait()
	}, err
}

// start returns once each of the named services is active here, or stands by for another instance.
func (h *host) start(names []string) (err error) {
	h.run("memory", paceCollector)
	if h.link, err = h.openLink(); err != nil {
		return err
	}
	var starting sync.WaitGroup
	var instances []func()
	for _, name := range names {
		run, err := wiring()[name](h)
		if err != nil {
			return err
		}
		conn, err := h.connect(h.Process, h.access.ConnectService, name)
		if err != nil {
			return err
		}
		starting.Add(1)
		started := sync.OnceFunc(starting.Done)
		context.AfterFunc(h.ctx, started)
		instances = append(instances, func() { h.startInstance(name, conn, run, started) })
	}
	h.run("connections", h.keepTogether)
	h.watch("the log", h.logCheck(h.ctx))
	for _, start := range instances {
		start()
	}
	starting.Wait()
	return h.ctx.Err()
}

func (h *host) startInstance(name string, conn *nats.Conn, run runner, started func()) {
	t := term{conn: conn, logger: h.Logger.With("part", name), ready: func() {
		h.report(name, nil)
		started()
	}}
	active, takeovers := h.measureRole(name)
	options := lease.Options{
		Conn: h.anchor, Service: name, Eager: h.alone, Standing: t.ready, Logger: t.logger,
		Fit: func(ctx context.Context) error {
			err := h.fit(ctx, name)
			if err != nil {
				h.report(name, err)
			}
			return err
		},
		Work: func(ctx context.Context) error {
			h.report(name, errors.New("taking over"))
			takeovers.Inc()
			active.Set(1)
			defer active.Set(0)
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			if err := run(ctx, t); !errors.Is(err, writer.ErrDeposed) {
				return err
			}
			return nil
		},
	}
	h.run(name, func(ctx context.Context) error { return lease.Hold(ctx, options) })
}

// fit says why this process could not run a service just now.
func (h *host) fit(ctx context.Context, name string) error {
	if err := h.fold.Sync(ctx); err != nil {
		return fmt.Errorf("the log has not been read to its end: %w", err)
	}
	if name != "scheduling" || h.alone || h.configured() {
		return nil
	}
	if _, err := h.source.load(); err != nil {
		return fmt.Errorf("the log has no configuration yet: %w", err)
	}
	return nil
}

func (h *host) configured() (configured bool) {
	h.fold.Read(func(state *cluster.State, _ time.Time) { configured = state.Configured() })
	return configured
}
