// Package allocation gets, watches and gives back the interactive jobs of srun and salloc.
package allocation

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

const (
	// A job that does not start at once is notified of its start. It is also looked for, less and less
	// often, because a notification can be lost.
	secondLook = 100 * time.Millisecond
	lastLook   = 30 * time.Second
	// schedulerPatience is how long a job that nothing holds back may take to start without a word.
	schedulerPatience = 5 * time.Second
)

var (
	// ErrBusy means that the job did not start within the time of --immediate.
	ErrBusy = errors.New("Requested nodes are busy")
	// ErrRevoked means that the job ended while it waited.
	ErrRevoked = errors.New(api.ErrJobFinished.Message)
)

// Allocation is an interactive job that has been submitted.
type Allocation struct {
	// ID is that of the first component.
	ID uint64
	// Jobs are the components and Site is the configuration, as last seen.
	Jobs []api.Job
	Site *api.Config
	// Results are the answers to the submission.
	Results []api.SubmitResult

	conn    *client.Client
	changed chan struct{}
	// beginWatch is put off until it is needed, since watching takes a connection of the client's own.
	beginWatch func()
	looked     bool
}

// Submit asks for a job with these components. It is watched until ctx ends.
func Submit(ctx context.Context, conn *client.Client, components []api.JobRequest) (*Allocation, error) {
	results, err := conn.SubmitComponents(ctx, components...)
	if err != nil {
		return nil, err
	}
	a := &Allocation{ID: results[0].JobID, Results: results, conn: conn, changed: make(chan struct{}, 1)}
	a.beginWatch = sync.OnceFunc(func() { go a.watch(ctx) })
	return a, nil
}

func (a *Allocation) watch(ctx context.Context) {
	changes, err := a.conn.Watch(ctx)
	for client.IsOutage(err) {
		time.Sleep(secondLook)
		changes, err = a.conn.Watch(ctx)
	}
	if err != nil {
		return
	}
	a.wake() // The job may have started meanwhile.
	concerns := func(change api.JobChange) bool {
		return change.JobID >= a.ID && change.JobID < a.ID+uint64(len(a.Results)) && change.State != api.Pending
	}
	for batch := range changes {
		if len(batch.Changes) == 0 || slices.ContainsFunc(batch.Changes, concerns) {
			a.wake()
		}
	}
}

func (a *Allocation) wake() {
	select {
	case a.changed <- struct{}{}:
	default:
	}
}

// Await returns once the job runs, and outlasts any outage. It calls queued if the job has to wait.
// With immediate, which is in seconds, it gives up; 1 means as soon as the job is known to wait.
func (a *Allocation) Await(ctx context.Context, immediate int, queued func()) error {
	began, announced := time.Now(), false
	limit := time.Duration(immediate) * time.Second
	for pause := secondLook / 2; ; pause = min(2*pause, lastLook) {
		if left := limit - time.Since(began); left > 0 {
			pause = min(pause, left)
		}
		err := a.look(ctx, pause)
		waited := time.Since(began)
		switch {
		case err != nil:
			return err
		case a.any(isOver):
			return ErrRevoked
		case a.Jobs != nil && !a.any(func(job api.Job) bool { return job.State == api.Pending }):
			return nil
		case waited < schedulerPatience && !a.any(func(job api.Job) bool { return job.Reason != "" }):
		case immediate == 1, immediate > 1 && waited >= limit:
			return ErrBusy
		case !announced:
			announced = true
			queued()
		}
	}
}

// AwaitEnd returns once the job has been told to stop. The state is empty if it is no longer known.
func (a *Allocation) AwaitEnd(ctx context.Context) (last api.Job, err error) {
	for !isOver(a.Jobs[0]) {
		if err := a.look(ctx, lastLook); errors.Is(err, ErrRevoked) {
			return api.Job{}, nil
		} else if err != nil {
			return api.Job{}, err
		}
	}
	return a.Jobs[0], nil
}

func (a *Allocation) any(test func(api.Job) bool) bool { return slices.ContainsFunc(a.Jobs, test) }

func isOver(job api.Job) bool { return job.State == api.Completing || job.State.Finished() }

// look refreshes Jobs. In an outage they stay as they were. The first look is at once, and any other
// after the next change, or after the pause.
func (a *Allocation) look(ctx context.Context, pause time.Duration) error {
	if a.looked {
		a.beginWatch()
		select {
		case <-a.changed:
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	jobs, site, err := find(ctx, a.conn, strconv.FormatUint(a.ID, 10), !a.looked)
	a.looked = true
	switch {
	case err == nil:
		a.Jobs, a.Site = jobs, site
	case api.HasCode(err, api.CodeInvalidJobID):
		return ErrRevoked
	case !client.IsOutage(err):
		return err
	}
	return nil
}

// Release ends the job with this exit, or withdraws it if it still waits.
func (a *Allocation) Release(ctx context.Context, exit api.Exit) error {
	for i := range a.Results {
		if err := a.conn.Call(ctx, api.OpRelease, &api.ReleaseRequest{JobID: a.Results[i].JobID, Exit: exit}, &api.Empty{}); err != nil {
			return err
		}
	}
	return nil
}

// Find returns the live job with this id, or the components of a heterogeneous one, and the configuration.
func Find(ctx context.Context, conn *client.Client, id string) ([]api.Job, *api.Config, error) {
	return find(ctx, conn, id, false)
}

// Query is what Find asks.
func Query(id string) api.JobsRequest {
	return api.JobsRequest{Filter: api.JobFilter{IDs: []api.Value{api.Value(id)}}, Config: true}
}

func find(ctx context.Context, conn *client.Client, id string, awaitStart bool) ([]api.Job, *api.Config, error) {
	query := Query(id)
	query.AwaitStart = awaitStart
	reply, err := conn.Jobs(ctx, query)
	if err != nil {
		return nil, nil, err
	}
	jobs := reply.Jobs
	if len(jobs) > 1 && jobs[0].Array != nil {
		// One of an array's tasks has the id of the whole.
		jobs = slices.DeleteFunc(jobs, func(job api.Job) bool { return strconv.FormatUint(job.JobID, 10) != id })
	}
	if len(jobs) == 0 {
		return nil, nil, api.ErrInvalidJobID
	}
	return jobs, reply.Config, nil
}
