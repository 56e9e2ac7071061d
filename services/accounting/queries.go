package accounting

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/sluice-hpc/sluice/internal/jobref"
	"github.com/sluice-hpc/sluice/internal/policy"
	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/internal/writer"
	"github.com/sluice-hpc/sluice/projections/clickhouse"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const (
	// maxRequestBytes fits the most job ids that one may name.
	maxRequestBytes = 1 << 20
	// catchUpTimeout is how long a query waits for the feed to reach the log's head.
	catchUpTimeout = 30 * time.Second
	// queryTimeout ends a query before its client gives up on it.
	queryTimeout = 4 * time.Minute
)

// A parser reads a request. The query that it returns runs once the feed has folded every change
// that was acknowledged before, and flushes what it needs.
type (
	parser func(*rpc.Call) (query, error)
	query  func(context.Context, *feed, view) (rpc.Message, error)
)

// view is what a query needs to know from the fold.
type view struct {
	now            int64
	cluster        string
	rights         policy.Rights
	private        api.Privacy
	sampleInterval int
}

// routes share one pool, since ClickHouse works on only so many queries. One user gets half of it.
func (s *service) routes(ctx context.Context) rpc.Routes {
	pool := rpc.NewPool(clickhouse.MaxQueries, clickhouse.MaxQueries/2)
	route := func(parse parser) func(*rpc.Call) error {
		return pool.Handler(ctx, func(ctx context.Context, call *rpc.Call) (rpc.Message, error) {
			if call.Size() > maxRequestBytes {
				return nil, api.Errorf(api.CodeTooLarge, "A request to accounting may be at most %d bytes", maxRequestBytes)
			}
			q, err := parse(call)
			if err != nil {
				return nil, err
			}
			return s.answer(ctx, call.Caller, q)
		})
	}
	return rpc.Routes{
		api.OpHistory: route(parseHistory), api.OpStored: route(parseStored), api.OpSQL: route(parseSQL),
		api.OpActivity: route(parseActivity), api.OpIdleGPUs: route(parseIdleGPUs), api.OpUsage: route(parseUsage),
		api.OpSearch: route(parseSearch), api.OpSamples: route(parseSamples),
	}
}

func (s *service) answer(ctx context.Context, caller string, q query) (rpc.Message, error) {
	select {
	case <-s.tried:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	link := s.link.Load()
	if link.feed == nil {
		return nil, link.refusal
	}
	reply, err := s.ask(link.feed, caller, q)
	var refusal *api.Error
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case link.feed.ctx.Err() != nil: // Rows may have been lost, so even a reply is void.
		return nil, outage(context.Cause(link.feed.ctx))
	case err != nil && !errors.As(err, &refusal):
		return nil, outage(err)
	}
	return reply, err
}

func (s *service) ask(f *feed, caller string, q query) (rpc.Message, error) {
	ctx, cancel := context.WithTimeout(f.ctx, queryTimeout)
	defer cancel()
	catchingUp, stop := context.WithTimeout(ctx, catchUpTimeout)
	defer stop()
	if err := f.fold.Sync(catchingUp); err != nil {
		return nil, api.Errorf(api.CodeUnavailable, "Accounting is still catching up with the log")
	}
	var v view
	f.fold.Read(func(state *cluster.State, now time.Time) {
		v = view{now: max(now.Unix(), time.Now().Unix()), cluster: state.Config().ClusterName, rights: state.Rights(caller), private: state.Config().Private}
		v.sampleInterval = state.Config().Monitoring.Interval
	})
	return q(ctx, f, v)
}

// without drops from private rows those that the caller may not see.
func without[R any](rows []R, private bool, sees func(R) bool) []R {
	return slices.DeleteFunc(rows, func(row R) bool { return private && !sees(row) })
}

func parseHistory(call *rpc.Call) (query, error) {
	var req api.HistoryRequest
	if err := call.Decode(&req); err != nil {
		return nil, err
	}
	keep, err := sieveFor(&req)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, f *feed, v view) (rpc.Message, error) {
		// Private jobs are told apart by their records, and a listing decodes none.
		if keep != nil && (!v.private.Jobs || v.rights.Operator()) {
			f.flushJobs()
			listing, err := f.db.List(ctx, &req, keep, v.now)
			return &listingReply{listing, v.now, v.cluster}, err
		}
		if err := f.fold.Confirm(ctx, jobref.Highest(req.Filter.IDs...)); err != nil {
			return nil, writer.Unavailable(err)
		}
		reply, answered := &api.HistoryReply{Time: v.now, Cluster: v.cluster}, false
		f.fold.Read(func(state *cluster.State, _ time.Time) { reply.Records, answered = answerPoll(state, &req) })
		var err error
		if !answered {
			f.flushJobs()
			reply.Records, reply.Next, err = f.db.History(ctx, &req, v.now)
		}
		reply.Records = without(reply.Records, v.private.Jobs, func(r api.Record) bool { return v.rights.Oversees(r.Job.Owner.User, r.Job.Spec.Account) })
		return reply, err
	}, nil
}

func parseStored(call *rpc.Call) (query, error) {
	var req api.StoredRequest
	if err := call.Decode(&req); err != nil {
		return nil, err
	}
	if req.Kind != api.StoredScript && req.Kind != api.StoredEnv {
		return nil, api.Errorf(api.CodeBadRequest, "Invalid request: kind must be %q or %q", api.StoredScript, api.StoredEnv)
	}
	return func(ctx context.Context, f *feed, v view) (rpc.Message, error) {
		if err := f.fold.Confirm(ctx, req.JobID); err != nil {
			return nil, writer.Unavailable(err)
		}
		f.flushAll()
		job, err := f.db.PayloadsOf(ctx, req.JobID)
		switch {
		case err != nil:
			return nil, err
		case job.User != call.Caller && !v.rights.Admin():
			return nil, api.ErrAccessDenied
		case req.Kind == api.StoredScript:
			script, err := f.db.Payload(ctx, job.ScriptHash)
			return &api.StoredReply{Script: script.Content}, err
		}
		env, err := f.db.Payload(ctx, job.EnvHash)
		return &api.StoredReply{Env: env.Env()}, err
	}, nil
}

func parseSQL(call *rpc.Call) (query, error) {
	var req api.SQLRequest
	switch err := call.Decode(&req); {
	case err != nil:
		return nil, err
	case strings.TrimSpace(req.Query) == "":
		return nil, api.Errorf(api.CodeBadRequest, "The query is empty")
	case len(req.Query) > api.MaxSQLBytes:
		return nil, api.Errorf(api.CodeTooLarge, "A query may be at most %d bytes", api.MaxSQLBytes)
	}
	return func(ctx context.Context, f *feed, v view) (rpc.Message, error) {
		if !v.rights.Admin() {
			return nil, api.ErrAccessDenied.WithDetail("SQL is for administrators; ask one for the analyst login")
		}
		f.flushAll()
		return f.db.Query(ctx, req.Query)
	}, nil
}

func parseUsage(call *rpc.Call) (query, error) {
	var req api.UsageRequest
	switch err := call.Decode(&req); {
	case err != nil:
		return nil, err
	case len(req.TRES) == 0 || len(req.TRES) > api.MaxUsageTRES || req.Since < 0 || req.Until <= req.Since:
		return nil, api.Errorf(api.CodeBadRequest, "A report needs a period, and from 1 to %d TRES", api.MaxUsageTRES)
	}
	return func(ctx context.Context, f *feed, v view) (rpc.Message, error) {
		f.flushAll()
		reply, err := f.db.Usage(ctx, &req, v.now)
		reply.Cluster = v.cluster
		reply.Rows = without(reply.Rows, v.private.Usage, func(r api.UsageRow) bool { return v.rights.Oversees(r.User, r.Account) })
		return reply, err
	}, nil
}
