// Package gateway is the service that answers questions about the cluster, live or past, and tells
// users when their jobs change. It logs no facts.
package gateway

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/sluice-hpc/sluice/events/latest"
	"github.com/sluice-hpc/sluice/events/payloads"
	"github.com/sluice-hpc/sluice/internal/caller"
	"github.com/sluice-hpc/sluice/internal/policy"
	"github.com/sluice-hpc/sluice/internal/query"
	"github.com/sluice-hpc/sluice/internal/replay"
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
	// maxPlans is the same for those that run backfill.
	maxPlans = 2
	// maxRankings is the same for those that go through every job.
	maxRankings = 4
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
	// Web is where this process serves the REST API, if it does.
	Web string
	// Pools says how the glidein pools stand. It may be nil.
	Pools func() []api.PoolStatus
	// Ready is called once queries are being answered.
	Ready func()
}

type service struct {
	Options
	past *replay.Replayer
}

// Run serves until ctx ends.
func Run(ctx context.Context, options Options) error {
	s := &service{Options: options, past: newReplayer(options.Fold.Log())}
	if err := s.Fold.Await(ctx, (*cluster.State).Configured); err != nil {
		return err
	}
	if err := errors.Join(s.Board.Plan.Watch(ctx), s.Board.Loads.Watch(ctx)); err != nil {
		return err
	}
	stop, err := rpc.Routes{
		api.OpJobs:     rpc.Concurrently(ctx, maxQueries, s.jobs),
		api.OpCluster:  rpc.Concurrently(ctx, maxQueries, s.cluster),
		api.OpScript:   rpc.Concurrently(ctx, maxQueries, s.script),
		api.OpDiag:     rpc.Concurrently(ctx, maxQueries, s.diag),
		api.OpPing:     rpc.Concurrently(ctx, maxQueries, s.ping),
		api.OpAccounts: rpc.Concurrently(ctx, maxQueries, s.accounts),
		api.OpShares:   rpc.Concurrently(ctx, maxQueries, s.shares),
		api.OpWhy:      rpc.Concurrently(ctx, maxPlans, s.why),
		api.OpQueue:    rpc.Concurrently(ctx, maxRankings, s.queue),
		api.OpPresets:  rpc.Concurrently(ctx, maxQueries, s.presets),
		api.OpAudit:    rpc.Concurrently(ctx, maxQueries, s.audit),
		api.OpFrames:   rpc.Concurrently(ctx, maxQueries, s.frames),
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

func viewerOf(call *rpc.Call) query.Viewer {
	return query.Viewer{Rights: policy.Rights{User: call.Caller}}
}

func withGroups(call *rpc.Call) query.Viewer {
	account, _ := caller.Lookup(call.Caller) // A user whom this machine does not know may still look.
	viewer := viewerOf(call)
	viewer.Groups = account.Groups
	return viewer
}

// read looks at a state that has every change acknowledged before the call.
func (s *service) read(ctx context.Context, viewer query.Viewer, look func(query.View) error) (err error) {
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	if err := s.Fold.Sync(ctx); err != nil {
		return writer.Unavailable(err)
	}
	s.Fold.Read(func(state *cluster.State, now time.Time) {
		viewer.Rights, viewer.Private = state.Rights(viewer.User), state.Config().Private
		// After a quiet restart, log time is as old as the last frame.
		seconds := max(now.Unix(), time.Now().Unix())
		err = look(query.View{State: state, Now: seconds, Viewer: viewer, Plan: s.plannedStarts, Loads: s.Board.Loads.Get().Nodes})
	})
	return err
}

func (s *service) plannedStarts(yield func(*query.Start) bool) {
	starts := s.Board.Plan.Get().Starts
	for i := range starts {
		if !yield((*query.Start)(&starts[i])) {
			return
		}
	}
}

func (s *service) cluster(ctx context.Context, call *rpc.Call) (rpc.Message, error) {
	var request api.ClusterRequest
	if err := call.Decode(&request); err != nil {
		return nil, err
	}
	var reply *api.ClusterReply
	err := s.readAt(ctx, withGroups(call), request.At, func(v query.View) error {
		reply = v.Cluster(&request)
		return nil
	})
	return reply, err
}

func (s *service) diag(ctx context.Context, call *rpc.Call) (rpc.Message, error) {
	if err := call.Decode(&api.Empty{}); err != nil {
		return nil, err
	}
	var reply api.DiagReply
	err := s.read(ctx, viewerOf(call), func(v query.View) error {
		plan := s.Board.Plan.Get()
		reply = api.DiagReply{
			Time: v.Now, Since: plan.Since, Sequence: v.State.Seq, Changed: v.State.Now(),
			Jobs: v.State.Counts, Main: plan.Main, Backfill: plan.Backfill,
		}
		return nil
	})
	return &reply, err
}

func (s *service) ping(ctx context.Context, call *rpc.Call) (rpc.Message, error) {
	host, err := os.Hostname()
	if err = cmp.Or(call.Decode(&api.Empty{}), err); err != nil {
		return nil, err
	}
	reply := api.PingReply{Host: host, Version: version.Sluice(), Web: s.Web}
	err = s.read(ctx, viewerOf(call), func(v query.View) error {
		reply.Cluster = v.State.Config().ClusterName
		return nil
	})
	return &reply, err
}
