package accounting

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"time"

	"github.com/sluice-hpc/sluice/events/samples"
	"github.com/sluice-hpc/sluice/internal/pause"
	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const (
	// samplesRetry is the pause after the stream or ClickHouse has failed.
	samplesRetry = time.Second
	// samplesPatience bounds one attempt at opening the stream, or at an insert.
	samplesPatience = 30 * time.Second
	// quietReads is how many may bring nothing before the stream is looked for again.
	quietReads = 15
	// freshSamples is how many intervals old a job's last sample may be for it to count as running.
	freshSamples = 3
	// maxUsers bounds those that a request for activity names.
	maxUsers = 1000
)

// keepSamples copies telemetry to ClickHouse until ctx ends. While that is away, the stream holds it.
func (s *service) keepSamples(ctx context.Context) {
	var (
		reader    *samples.Reader
		malformed sync.Once
	)
	for quiet := 0; ctx.Err() == nil; {
		// A server that has restarted has lost the stream, and a reader may hear nothing of that.
		if reader == nil || quiet == quietReads {
			reader, quiet = s.openSamples(ctx), 0
			continue
		}
		batches, dropped, err := reader.Read()
		if dropped > 0 {
			malformed.Do(func() { s.Logger.Warn("an agent has sent samples that cannot be read; such are dropped") })
		}
		if quiet++; len(batches) > 0 {
			s.storeSamples(ctx, batches)
			quiet = 0
		}
		if err != nil {
			reader = nil
		}
	}
}

func (s *service) openSamples(ctx context.Context) *samples.Reader {
	opening, cancel := context.WithTimeout(ctx, samplesPatience)
	defer cancel()
	reader, err := samples.Open(opening, s.LogConn)
	if err != nil {
		s.Logger.Debug("cannot read samples yet", "error", err)
		_ = pause.For(ctx, samplesRetry)
	}
	return reader
}

// storeSamples keeps trying. The token stops an attempt that seemed to fail from counting twice.
func (s *service) storeSamples(ctx context.Context, batches []samples.Received) {
	for token, told := rand.Text(), false; ctx.Err() == nil; _ = pause.For(ctx, samplesRetry) {
		link := s.link.Load()
		if link == nil || link.feed == nil {
			continue
		}
		inserting, cancel := context.WithTimeout(ctx, samplesPatience)
		err := link.feed.db.WriteSamples(inserting, batches, token)
		if cancel(); err == nil {
			return
		}
		if !told && ctx.Err() == nil {
			s.Logger.Warn("cannot store samples yet; jobs run on", "error", err)
			told = true
		}
	}
}

func parseActivity(call *rpc.Call) (query, error) {
	var req api.ActivityRequest
	if err := call.Decode(&req); err != nil {
		return nil, err
	}
	if len(req.Users) > maxUsers {
		return nil, api.Errorf(api.CodeTooLarge, "A request may name at most %d users", maxUsers)
	}
	return func(ctx context.Context, f *feed, v view) (rpc.Message, error) {
		if v.sampleInterval == 0 {
			return nil, api.ErrDisabled.WithDetail("no samples are taken, since JobAcctGatherFrequency is 0")
		}
		jobs, err := f.db.Activity(ctx, req.Users, v.now-int64(freshSamples*v.sampleInterval)-2)
		jobs = without(jobs, v.private.Jobs, func(a api.Activity) bool { return v.rights.Oversees(a.User, a.Account) })
		return &api.ActivityReply{Time: v.now, Jobs: f.stillActive(jobs)}, err
	}, nil
}

func (f *feed) stillActive(jobs []api.Activity) []api.Activity {
	f.fold.Read(func(state *cluster.State, _ time.Time) {
		jobs = slices.DeleteFunc(jobs, func(a api.Activity) bool { return state.Job(a.JobID) == nil || !state.Job(a.JobID).Active() })
	})
	return jobs
}

func parseIdleGPUs(call *rpc.Call) (query, error) {
	var req api.IdleGPUsRequest
	return func(ctx context.Context, f *feed, v view) (rpc.Message, error) {
		rows, err := f.db.IdleGPUs(ctx, &req)
		rows = without(rows, v.private.Usage, func(h api.GPUHours) bool { return v.rights.Oversees(h.User, h.Account) })
		return &api.IdleGPUsReply{Rows: rows}, err
	}, call.Decode(&req)
}
