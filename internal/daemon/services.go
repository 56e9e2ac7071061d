package daemon

import (
	"context"
	"log/slog"

	"github.com/nats-io/nats.go"

	"github.com/sluice-hpc/sluice/events/eventlog"
	"github.com/sluice-hpc/sluice/events/latest"
	"github.com/sluice-hpc/sluice/events/payloads"
	"github.com/sluice-hpc/sluice/internal/bus"
	"github.com/sluice-hpc/sluice/internal/identity"
	"github.com/sluice-hpc/sluice/projections/cluster/live"
	"github.com/sluice-hpc/sluice/services/accounting"
	"github.com/sluice-hpc/sluice/services/archive"
	"github.com/sluice-hpc/sluice/services/gateway"
	"github.com/sluice-hpc/sluice/services/node"
	"github.com/sluice-hpc/sluice/services/scheduling"
	"github.com/sluice-hpc/sluice/services/submission"
)

// shared is what the services in one process have in common.
type shared struct {
	fold     *live.Fold
	payloads *payloads.Store
	board    *latest.Board
}

func (c *Cluster) openShared() (s shared, err error) {
	// The log has a connection of its own, so that a large script cannot delay it.
	log, err := c.openLog("log")
	if err != nil {
		return s, err
	}
	storeConn, err := c.connect(bus.ConnectLog, "stores")
	if err != nil {
		return s, err
	}
	s.fold = live.New(log)
	c.run("log", s.fold.Run)
	if s.payloads, err = payloads.Open(c.ctx, storeConn, 1); err != nil {
		return s, err
	}
	s.board, err = latest.Open(c.ctx, storeConn, 1)
	return s, err
}

func (c *Cluster) openLog(name string) (*eventlog.Log, error) {
	conn, err := c.connect(bus.ConnectLog, name)
	if err != nil {
		return nil, err
	}
	return eventlog.Open(c.ctx, conn, 1)
}

func (c *Cluster) connect(dial func(string, *identity.Keys, string) (*nats.Conn, error), name string) (*nats.Conn, error) {
	conn, err := dial(c.url, c.keys, name)
	if err == nil {
		c.onStop(conn.Close)
	}
	return conn, err
}

func (c *Cluster) startServices(source *configSource, history history) (*live.Fold, error) {
	s, err := c.openShared()
	if err != nil {
		return nil, err
	}
	// Accounting reads at its own pace, and catching up must not delay appends.
	ownLog, err := c.openLog("accounting log")
	if err != nil {
		return nil, err
	}
	archiveLog, err := c.openLog("archive log")
	if err != nil {
		return nil, err
	}
	c.runService("archive", func(ctx context.Context, logger *slog.Logger, ready func()) error {
		return archive.Run(ctx, archive.Options{Log: archiveLog, Fold: s.fold, Payloads: s.payloads, Logger: logger, Ready: ready})
	})
	type service func(ctx context.Context, conn *nats.Conn, logger *slog.Logger, ready func()) error
	for name, run := range map[string]service{
		"submission": func(ctx context.Context, conn *nats.Conn, logger *slog.Logger, ready func()) error {
			return submission.Run(ctx, submission.Options{
				Conn: conn, Fold: s.fold, Payloads: s.payloads, Secret: c.keys.Secret("payloads"), Logger: logger, Ready: ready,
			})
		},
		"scheduling": func(ctx context.Context, conn *nats.Conn, logger *slog.Logger, ready func()) error {
			return scheduling.Run(ctx, scheduling.Options{
				Conn: conn, Fold: s.fold, Board: s.board, LoadConfig: source.load, Logger: logger, Ready: ready,
			})
		},
		"node": func(ctx context.Context, conn *nats.Conn, logger *slog.Logger, ready func()) error {
			return node.Run(ctx, node.Options{Conn: conn, Fold: s.fold, Payloads: s.payloads, Board: s.board, Logger: logger, Ready: ready})
		},
		"accounting": func(ctx context.Context, conn *nats.Conn, logger *slog.Logger, ready func()) error {
			return accounting.Run(ctx, accounting.Options{
				Conn: conn, Log: ownLog, Payloads: s.payloads, DSN: history.dsn, Unavailable: history.unavailable, Logger: logger, Ready: ready,
			})
		},
		"gateway": func(ctx context.Context, conn *nats.Conn, logger *slog.Logger, ready func()) error {
			return gateway.Run(ctx, gateway.Options{Conn: conn, Fold: s.fold, Payloads: s.payloads, Board: s.board, Logger: logger, Ready: ready})
		},
	} {
		conn, err := c.connect(bus.ConnectService, name)
		if err != nil {
			return nil, err
		}
		c.runService(name, func(ctx context.Context, logger *slog.Logger, ready func()) error {
			return run(ctx, conn, logger, ready)
		})
	}
	return s.fold, nil
}
