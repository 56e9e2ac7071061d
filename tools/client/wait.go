package client

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/sluice-hpc/sluice/internal/pause"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const (
	// Wait also asks unprompted, less and less often: notifications can be lost, and another user's
	// job sends none.
	firstPoll = 250 * time.Millisecond
	lastPoll  = 10 * time.Second
	// restFactor keeps a wait for a huge array to a tenth of the gateway's time.
	restFactor = 9
)

// Wait returns once a job has finished: with that one job, or with every task of an array, in order
// of id. It outlasts any outage, so bound it with ctx. A job that has already left the queue is
// taken from history, and one that is in neither gives [api.ErrInvalidJobID].
func (c *Client) Wait(ctx context.Context, id uint64) ([]api.Job, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	sub, err := c.subscribePatiently(ctx, api.JobChangesSubject(c.user))
	if err != nil {
		return nil, err
	}
	changes := make(chan api.JobChanges)
	go c.forward(ctx, sub, changes)
	prompts := promptsFor(id, changes)
	w := waiter{client: c, finished: map[uint64]api.Job{}}
	w.filter.IDs = []api.Value{api.Value(strconv.FormatUint(id, 10))}
	for poll := firstPoll; ; poll = min(2*poll, lastPoll) {
		began := time.Now()
		done, err := w.look(ctx)
		if done {
			return slices.SortedFunc(maps.Values(w.finished), func(a, b api.Job) int { return cmp.Compare(a.JobID, b.JobID) }), nil
		}
		if err != nil && !IsOutage(err) {
			return nil, err
		}
		if pause.For(ctx, restAfter(time.Since(began), err)) != nil {
			return nil, ctx.Err()
		}
		select {
		case <-prompts:
		case <-time.After(poll):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func restAfter(look time.Duration, err error) time.Duration {
	if err != nil {
		return firstPoll
	}
	return min(restFactor*look, lastPoll)
}

// promptsFor signals whenever job id may have finished. It never keeps changes waiting.
func promptsFor(id uint64, changes <-chan api.JobChanges) <-chan struct{} {
	prompts := make(chan struct{}, 1)
	ends := func(change api.JobChange) bool {
		return change.State.Finished() && (change.JobID == id || change.Array != nil && change.Array.JobID == id)
	}
	prompt := func() {
		select {
		case prompts <- struct{}{}:
		default:
		}
	}
	go func() {
		defer prompt()
		for batch := range changes {
			if len(batch.Changes) == 0 || slices.ContainsFunc(batch.Changes, ends) {
				prompt()
			}
		}
	}()
	return prompts
}

// waiter gathers finished jobs from one look to the next, because an array's first tasks may leave
// the queue before its last have ended.
type waiter struct {
	client   *Client
	filter   api.JobFilter
	finished map[uint64]api.Job
}

func (w *waiter) look(ctx context.Context) (done bool, err error) {
	live, err := w.client.Jobs(ctx, api.JobsRequest{Filter: w.filter})
	if err != nil {
		return false, err
	}
	done = true
	for _, job := range live.Jobs {
		if job.State.Finished() {
			w.finished[job.JobID] = job
		} else {
			delete(w.finished, job.JobID)
			done = false
		}
	}
	if !done || len(live.Jobs) > 0 && live.Jobs[0].Array == nil {
		return done, nil
	}
	err = w.addHistory(ctx)
	if len(w.finished) > 0 && ctx.Err() == nil {
		return true, nil // History only fills gaps, and a cluster need not keep any.
	}
	if err == nil || api.HasCode(err, api.CodeNoAccounting) {
		err = api.ErrInvalidJobID
	}
	return false, err
}

func (w *waiter) addHistory(ctx context.Context) error {
	for page, err := range w.client.History(ctx, api.HistoryRequest{Filter: w.filter}) {
		if err != nil {
			return err
		}
		for _, record := range page.Records {
			if _, seen := w.finished[record.Job.JobID]; !seen && record.Job.State.Finished() {
				w.finished[record.Job.JobID] = record.Job
			}
		}
	}
	return nil
}
