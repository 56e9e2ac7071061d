package front

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

func TestJobsThatWaitGoTogetherAndEachGetsItsOwnResult(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const jobs = 2*maxConvoy + 2
		var requests atomic.Int32
		hang := make(chan struct{})
		c := &convoys{send: func(_ context.Context, jobs ...api.JobRequest) (results []api.SubmitResult, _ error) {
			if requests.Add(1) == 1 {
				<-hang
			}
			if len(jobs) > maxConvoy {
				t.Errorf("%d jobs went together", len(jobs))
			}
			for i := range jobs {
				id, _ := strconv.ParseUint(jobs[i].Name, 10, 64)
				results = append(results, api.SubmitResult{JobID: id})
			}
			return results, nil
		}}
		submit := func(id uint64) {
			results, err := c.submit(t.Context(), api.JobRequest{Name: strconv.FormatUint(id, 10)})
			if err != nil || len(results) != 1 || results[0].JobID != id {
				t.Errorf("job %d got %+v, %v", id, results, err)
			}
		}
		var first, rest sync.WaitGroup
		first.Go(func() { submit(0) })
		synctest.Wait()
		for id := range uint64(jobs - 1) {
			rest.Go(func() { submit(id + 1) })
		}
		rest.Wait() // The first still hangs.
		close(hang)
		first.Wait()
		if got := requests.Load(); got != 4 {
			t.Errorf("%d jobs took %d requests, want 4", jobs, got)
		}
	})
}

func TestAConvoysFailureIsSharedOnlyIfItsJobsMayHaveBeenSubmitted(t *testing.T) {
	for failure, wantErr := range map[error]bool{
		api.Errorf(api.CodeSiteRule, "job_submit.lua failed"): false,
		api.Errorf(api.CodeUnavailable, "the log is away"):    true,
		client.ErrUnreachable:                                 true,
	} {
		synctest.Test(t, func(t *testing.T) {
			c := &convoys{ahead: make(chan struct{}), send: func(_ context.Context, jobs ...api.JobRequest) ([]api.SubmitResult, error) {
				if slices.ContainsFunc(jobs, func(job api.JobRequest) bool { return job.Name == "bad" }) {
					return nil, failure
				}
				return make([]api.SubmitResult, len(jobs)), nil
			}}
			var both sync.WaitGroup
			for name, wantErr := range map[string]bool{"good": wantErr, "bad": true} {
				both.Go(func() {
					if _, err := c.submit(t.Context(), api.JobRequest{Name: name}); (err != nil) != wantErr {
						t.Errorf("after %q the %s job got %v", failure, name, err)
					}
				})
			}
			both.Wait()
		})
	}
}
