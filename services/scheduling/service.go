// Package scheduling is the service that decides every change of a job's state, and owns the
// configuration. Core holds the decisions, and the rest is the shell that feeds it.
package scheduling

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/events/latest"
	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/internal/writer"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/projections/cluster/live"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Options is what the service runs on.
type Options struct {
	// Conn is a connection to the account of users and agents.
	Conn  *nats.Conn
	Fold  *live.Fold
	Board *latest.Board
	// LoadConfig reads the configuration, at the start and for "scontrol reconfigure".
	LoadConfig func() (*api.Config, error)
	// KeepConfig lets a configuration that is in the log stand at the start, whatever the files say.
	// They may be an old copy on a standby's machine.
	KeepConfig bool
	Logger     *slog.Logger
	// Ready is called once the configuration is in the log and requests are being taken.
	Ready func()
}

type service struct {
	Options
	writer  *writer.Writer
	inbox   *writer.Inbox[Request]
	planner *planner
	core    Core
}

// Run serves until ctx ends or another instance takes over.
func Run(ctx context.Context, options Options) error {
	w, err := writer.TakeOver(ctx, options.Fold, events.Scheduling, options.Logger)
	if err != nil {
		return err
	}
	s := &service{Options: options, writer: w, inbox: writer.NewInbox[Request](), planner: newPlanner(options)}
	if err := s.configure(ctx); err != nil {
		return err
	}
	stop, err := s.routes(ctx).Serve(s.Conn, rpc.ServeUsers)
	if err != nil {
		return err
	}
	defer stop()
	options.Ready()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.planner.run(ctx) })
	group.Go(func() error { return s.loop(ctx) })
	return group.Wait()
}

// configure logs the configuration if the files have changed. If not, changes made with scontrol stand.
func (s *service) configure(ctx context.Context) error {
	config, loadErr := s.LoadConfig()
	for {
		var round *writer.Round
		var err error
		s.Fold.Read(func(state *cluster.State, _ time.Time) {
			if round = writer.NewRound(state); !state.Configured() {
				round.Add(&events.VersionStarted{Version: events.Version}) // A new cluster has no older readers.
			}
			var event *events.Configured
			if err = loadErr; err == nil {
				event, err = Configure(state, config)
			}
			switch {
			case err == nil && event.Digest == state.ConfigDigest:
			case s.KeepConfig && state.Configured():
				s.Logger.Warn("the cluster keeps the configuration that is in its log",
					"cause", cmp.Or(err, errors.New(`this instance's files differ; "scontrol reconfigure" would apply them`)))
				err = nil
			case err == nil:
				round.Add(event)
			}
		})
		if err != nil {
			return err
		}
		if err := s.writer.Commit(ctx, round); err == nil || writer.Fatal(err) {
			return err
		}
	}
}

func (s *service) loop(ctx context.Context) error {
	alarm := time.NewTimer(0)
	defer alarm.Stop()
	for {
		if len(s.core.Requests) == 0 {
			s.takeRequests(ctx)
		}
		var round *writer.Round
		changed := s.Fold.Read(func(state *cluster.State, now time.Time) {
			began := time.Now()
			round = writer.NewRound(state)
			if next := s.core.Decide(state, now, round); next.IsZero() {
				alarm.Stop()
			} else {
				alarm.Reset(next.Sub(now))
			}
			s.planner.countMainPass(began, s.core.Depth, state.QueueLength())
		})
		if err := s.writer.Commit(ctx, round); writer.Fatal(err) {
			return err
		} else if err != nil {
			s.refuseAll(err) // One that is half done cannot go on without what was just lost.
			continue
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-changed:
		case <-alarm.C:
		case <-s.inbox.Ready():
		case s.core.Proposals = <-s.planner.proposals:
		}
	}
}

func (s *service) takeRequests(ctx context.Context) {
	if s.core.Requests = s.inbox.Take(); len(s.core.Requests) == 0 {
		return
	}
	// A request may name a job whose submission this process has not folded yet.
	if err := s.Fold.Sync(ctx); err != nil {
		s.refuseAll(err)
	}
}

func (s *service) refuseAll(cause error) {
	for _, request := range s.core.Requests {
		request.Refuse(writer.Unavailable(cause))
	}
	s.core.Requests = nil
}
