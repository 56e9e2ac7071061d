// Package gateway is the service that answers questions about the live cluster and tells users when
// their jobs change. It writes nothing.
package gateway

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/events/latest"
	"github.com/sluice-hpc/sluice/events/payloads"
	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/internal/version"
	"github.com/sluice-hpc/sluice/internal/writer"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/projections/cluster/live"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const (
	// maxQueries bounds the queries of one kind that are worked on at once.
	maxQueries = 64
	// syncTimeout is how long a query waits for the fold to reach the log's head.
	syncTimeout = 5 * time.Second
)

// Options is what the service runs on.
type Options struct {
	// Conn is a connection to the account of users and agents.
	Conn     *nats.Conn
	Fold     *live.Fold
	Payloads *payloads.Store
	Board    *latest.Board
	Logger   *slog.Logger
	// Ready is called once queries are being answered.
	Ready func()
}

type service struct{ Options }

// Run serves until ctx ends.
func Run(ctx context.Context, options Options) error {
	s := &service{options}
	if err := s.Fold.Await(ctx, (*cluster.State).Configured); err != nil {
		return err
	}
	if err := errors.Join(s.Board.Plan.Watch(ctx), s.Board.Loads.Watch(ctx)); err != nil {
		return err
	}
	stop, err := rpc.Routes{
		api.OpJobs:    rpc.Concurrently(ctx, maxQueries, s.jobs),
		api.OpCluster: rpc.Concurrently(ctx, maxQueries, s.cluster),
		api.OpScript:  rpc.Concurrently(ctx, maxQueries, s.script),
		api.OpDiag:    rpc.Concurrently(ctx, maxQueries, s.diag),
		api.OpPing:    rpc.Concurrently(ctx, maxQueries, s.ping),
	}.Serve(s.Conn, rpc.ServeUsers)
	if err != nil {
		return err
	}
	defer stop()
	notifier := newNotifier(s.Conn, s.Logger)
	defer s.Fold.Watch(notifier.collect)()
	options.Ready()
	return notifier.run(ctx)
}

// read decodes a query, and looks at a state that has every change acknowledged before it came.
func (s *service) read(ctx context.Context, call *rpc.Call, query rpc.Message, look func(view) error) (err error) {
	if err := call.Decode(query); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	if err := s.Fold.Sync(ctx); err != nil {
		return writer.Unavailable(err)
	}
	s.Fold.Read(func(state *cluster.State, now time.Time) {
		// After a quiet restart, log time is as old as the last frame.
		seconds := max(now.Unix(), time.Now().Unix())
		err = look(view{state: state, now: seconds, user: call.Caller, plan: s.Board.Plan.Get()})
	})
	return err
}

func (s *service) jobs(ctx context.Context, call *rpc.Call) (rpc.Message, error) {
	var query api.JobsRequest
	var reply *api.JobsReply
	groups := groupsOf(call.Caller)
	err := s.read(ctx, call, &query, func(v view) (err error) {
		reply, err = v.jobs(&query, groups)
		return err
	})
	return reply, err
}

func (s *service) cluster(ctx context.Context, call *rpc.Call) (rpc.Message, error) {
	var query api.ClusterRequest
	var reply *api.ClusterReply
	err := s.read(ctx, call, &query, func(v view) error {
		reply = v.cluster(&query, s.Board.Loads.Get())
		return nil
	})
	return reply, err
}

func (s *service) script(ctx context.Context, call *rpc.Call) (rpc.Message, error) {
	var query api.ScriptRequest
	var ref events.PayloadRef
	if err := s.read(ctx, call, &query, func(v view) (err error) {
		ref, err = v.scriptOf(query.JobID)
		return err
	}); err != nil {
		return nil, err
	}
	script, err := s.Payloads.Script(ctx, ref)
	return &api.ScriptReply{Script: script}, err
}

func (s *service) diag(ctx context.Context, call *rpc.Call) (rpc.Message, error) {
	var reply api.DiagReply
	err := s.read(ctx, call, &api.Empty{}, func(v view) error {
		reply = api.DiagReply{
			Time: v.now, Since: v.plan.Since, Sequence: v.state.Seq,
			Jobs: v.state.Counts, Main: v.plan.Main, Backfill: v.plan.Backfill,
		}
		return nil
	})
	return &reply, err
}

func (s *service) ping(ctx context.Context, call *rpc.Call) (rpc.Message, error) {
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	reply := api.PingReply{Host: host, Version: version.Sluice()}
	err = s.read(ctx, call, &api.Empty{}, func(v view) error {
		reply.Cluster = v.state.Config().ClusterName
		return nil
	})
	return &reply, err
}
