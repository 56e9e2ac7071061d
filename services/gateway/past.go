package gateway

import (
	"context"
	"runtime"
	"time"

	"github.com/sluice-hpc/sluice/events/eventlog"
	"github.com/sluice-hpc/sluice/internal/query"
	"github.com/sluice-hpc/sluice/internal/replay"
	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/projections/cluster/live"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// coresPerReplay leaves most of the machine to scheduling, which may share this process.
const coresPerReplay = 4

func newReplayer(log *eventlog.Log) *replay.Replayer {
	return replay.New(storedLog{log}, max(1, runtime.GOMAXPROCS(0)/coresPerReplay))
}

// storedLog is the cluster's log, with its archive and its snapshots.
type storedLog struct{ *eventlog.Log }

func (l storedLog) StateAt(ctx context.Context, at api.Moment) (*cluster.State, error) {
	moment := live.Moment{Seq: at.Sequence}
	if at.Millis != 0 {
		moment.Nanos = time.UnixMilli(at.Millis+1).UnixNano() - 1
	}
	return live.StateAt(ctx, l.Log, moment)
}

// inquiry is a question about the past. Rights are those of the present.
type inquiry struct {
	viewer  query.Viewer
	present replay.Present
}

func (s *service) inquire(ctx context.Context, viewer query.Viewer) (asked inquiry, err error) {
	err = s.read(ctx, viewer, func(v query.View) error {
		now := time.Now()
		if v.State.Time().After(now) {
			now = v.State.Time()
		}
		asked = inquiry{v.Viewer, replay.Present{Head: v.State.Position, Now: now}}
		return nil
	})
	return asked, err
}

// readAt is read for a past moment, if there is one. It holds the live fold only for an instant.
func (s *service) readAt(ctx context.Context, viewer query.Viewer, at *api.Moment, look func(query.View) error) error {
	if at == nil {
		return s.read(ctx, viewer, look)
	}
	asked, err := s.inquire(ctx, viewer)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, api.MaxReplayTime)
	defer cancel()
	state, now, err := s.past.State(ctx, viewer.User, *at, asked.present)
	if err != nil {
		return err
	}
	return look(query.View{State: state, Now: now, Viewer: asked.viewer})
}

func (s *service) audit(ctx context.Context, call *rpc.Call) (rpc.Message, error) {
	var request api.AuditRequest
	if err := call.Decode(&request); err != nil {
		return nil, err
	}
	asked, err := s.inquire(ctx, viewerOf(call))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, api.MaxReplayTime)
	defer cancel()
	return s.past.Audit(ctx, replay.Asker{User: call.Caller, Admin: asked.viewer.Admin()}, &request, asked.present)
}

func (s *service) frames(ctx context.Context, call *rpc.Call) (rpc.Message, error) {
	var request api.FramesRequest
	if err := call.Decode(&request); err != nil {
		return nil, err
	}
	asked, err := s.inquire(ctx, viewerOf(call))
	if err != nil {
		return nil, err
	}
	if !asked.viewer.Admin() {
		return nil, replay.ErrNotAdmin
	}
	ctx, cancel := context.WithTimeout(ctx, api.MaxReplayTime)
	defer cancel()
	return s.past.Frames(ctx, call.Caller, request.After, asked.present)
}
