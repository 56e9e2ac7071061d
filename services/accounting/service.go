// Package accounting copies the history of jobs from the log to ClickHouse, and agents'
// samples from their stream, and answers questions about them.
//
// It folds the log by itself, at ClickHouse's pace. While ClickHouse is away the log is its only
// queue, so an outage costs no memory and holds up no other service.
package accounting

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/sluice-hpc/sluice/events/eventlog"
	"github.com/sluice-hpc/sluice/events/payloads"
	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/projections/cluster/live"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const (
	// reconnectDelay is short, since asking an absent ClickHouse costs nothing.
	reconnectDelay = 250 * time.Millisecond
	// A feed starts by loading a snapshot, so one that keeps failing is retried ever more slowly.
	maxRefeedDelay = 30 * time.Second
)

// Options are the service's surroundings.
type Options struct {
	// Conn is a connection to the account of users.
	Conn *nats.Conn
	// LogConn, if set, is one to the JetStream account, for telemetry.
	LogConn  *nats.Conn
	Log      *eventlog.Log
	Payloads *payloads.Store
	// Leader, if set, is the fold of this process's other services, with which accounting's shares memory.
	Leader *live.Fold
	// DSN names the database. Without one, every query is refused with the advice in Unavailable.
	DSN         string
	Unavailable string
	Logger      *slog.Logger
	// Stored, if set, is told the last frame whose changes are all in the database.
	Stored func(seq uint64)
	// Ready is called once requests are taken, which does not wait for ClickHouse.
	Ready func()
}

type service struct {
	Options
	// link is nil until tried is closed, after the first attempt to connect.
	link  atomic.Pointer[link]
	tried chan struct{}
}

// link is a working feed, or why there is none.
type link struct {
	feed    *feed
	refusal *api.Error
}

// Run serves until ctx ends or the log proves to be damaged. No trouble with ClickHouse ends it.
func Run(ctx context.Context, options Options) error {
	options.Logger = cmp.Or(options.Logger, slog.Default())
	if options.Stored == nil {
		options.Stored = func(uint64) {}
	}
	s := &service{Options: options, tried: make(chan struct{})}
	stop, err := s.routes(ctx).Serve(s.Conn, rpc.ServeUsers)
	if err != nil {
		return err
	}
	defer stop()
	s.Ready()
	if s.DSN == "" {
		s.setLink(&link{refusal: &api.Error{Code: api.CodeNoAccounting, Message: "Slurm accounting storage is disabled",
			Detail: cmp.Or(s.Unavailable, "start the cluster with ClickHouse; the log keeps every job until then")}})
		<-ctx.Done()
		return nil
	}
	if s.LogConn != nil {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		go s.keepSamples(ctx)
	}
	return s.keepFed(ctx)
}

// keepFed runs one feed after another. Each starts afresh from what the database says it has, so
// it does not matter what the last one lost, or what was done to the database in between.
func (s *service) keepFed(ctx context.Context) error {
	for refeedDelay := reconnectDelay; ; {
		delay, started := reconnectDelay, time.Now()
		f, err := openFeed(ctx, &s.Options)
		if err == nil {
			s.setLink(&link{feed: f})
			if err = f.run(); time.Since(started) > maxRefeedDelay {
				refeedDelay = reconnectDelay
			}
			delay, refeedDelay = refeedDelay, min(2*refeedDelay, maxRefeedDelay)
		}
		if ctx.Err() != nil {
			return nil //nolint:nilerr // stopping is what failed the feed
		}
		if errors.Is(err, errLog) {
			return err
		}
		s.setLink(&link{refusal: outage(err)})
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(delay):
		}
	}
}

func (s *service) setLink(now *link) {
	before := s.link.Swap(now)
	if before == nil {
		close(s.tried)
	}
	switch wasDown := before != nil && before.feed == nil; {
	case now.feed == nil && !wasDown && s.DSN != "":
		s.Logger.Error("accounting has stopped; jobs run on", "cause", now.refusal.Detail)
	case now.feed != nil && wasDown:
		s.Logger.Info("ClickHouse answers; accounting is catching up")
	}
}

func outage(cause error) *api.Error {
	return api.Errorf(api.CodeNoAccounting, "Problem talking to the database").
		WithDetail("ClickHouse: %v; jobs run on, squeue shows them, and history catches up once this is mended", cause)
}
