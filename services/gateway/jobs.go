package gateway

import (
	"context"
	"sync"
	"time"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/jobref"
	"github.com/sluice-hpc/sluice/internal/query"
	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/internal/writer"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func (s *service) jobs(ctx context.Context, call *rpc.Call) (rpc.Message, error) {
	var request api.JobsRequest
	if err := call.Decode(&request); err != nil {
		return nil, err
	}
	if err := s.Fold.Confirm(ctx, jobref.Highest(request.Filter.IDs...)); err != nil {
		return nil, writer.Unavailable(err)
	}
	if request.AwaitStart {
		s.awaitStart(ctx, jobref.Highest(request.Filter.IDs...))
	}
	room := pageRooms.Get().(*[]api.Job)
	call.AfterReply(func() { pageRooms.Put(room) })
	var reply *api.JobsReply
	err := s.readAt(ctx, withGroups(call), request.At, func(v query.View) (err error) {
		v.Room = *room
		reply, err = v.Jobs(&request)
		return err
	})
	if err != nil {
		return nil, err
	}
	*room = reply.Jobs
	return reply, nil
}

// startPatience is as long as scheduling takes over a job that can start at once, and then some.
const startPatience = 20 * time.Millisecond

func (s *service) awaitStart(ctx context.Context, id uint64) {
	ctx, cancel := context.WithTimeout(ctx, startPatience)
	defer cancel()
	_ = s.Fold.Await(ctx, func(state *cluster.State) bool { // The answer says whether it did.
		job := state.Job(id)
		return job == nil || job.State != api.Pending
	})
}

// pageRooms are reused, since a page of jobs takes a megabyte and collecting it took as long as filling it.
var pageRooms = sync.Pool{New: func() any { return new([]api.Job) }}

func (s *service) queue(ctx context.Context, call *rpc.Call) (reply rpc.Message, err error) {
	var request api.QueueRequest
	if err := call.Decode(&request); err != nil {
		return nil, err
	}
	var ranking *query.Ranking
	if err := s.readAt(ctx, viewerOf(call), request.At, func(v query.View) (err error) {
		ranking, err = v.Rank(&request)
		return err
	}); err != nil {
		return nil, err
	}
	ranking.Sort()
	err = s.readAt(ctx, viewerOf(call), request.At, func(v query.View) error {
		reply = v.Window(ranking)
		return nil
	})
	return reply, err
}

func (s *service) script(ctx context.Context, call *rpc.Call) (rpc.Message, error) {
	var request api.ScriptRequest
	if err := call.Decode(&request); err != nil {
		return nil, err
	}
	if err := s.Fold.Confirm(ctx, jobref.Highest(request.JobID)); err != nil {
		return nil, writer.Unavailable(err)
	}
	var ref events.PayloadRef
	if err := s.read(ctx, viewerOf(call), func(v query.View) (err error) {
		ref, err = v.ScriptOf(request.JobID)
		return err
	}); err != nil {
		return nil, err
	}
	script, err := s.Payloads.Script(ctx, ref)
	return &api.ScriptReply{Script: script}, err
}

func (s *service) why(ctx context.Context, call *rpc.Call) (rpc.Message, error) {
	var request api.WhyRequest
	if err := call.Decode(&request); err != nil {
		return nil, err
	}
	if err := s.Fold.Confirm(ctx, jobref.Highest(request.JobID)); err != nil {
		return nil, writer.Unavailable(err)
	}
	var finish func() *api.WhyReply
	if err := s.readAt(ctx, withGroups(call), request.At, func(v query.View) (err error) {
		finish, err = v.Why(request.JobID)
		return err
	}); err != nil {
		return nil, err
	}
	return finish(), nil
}
