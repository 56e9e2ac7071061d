package client

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// Submit submits jobs in one request, and returns a result for each, in order. A job that is refused
// has its Error set, and does not affect the others. For more than fit in a request, see [Client.SubmitAll].
func (c *Client) Submit(ctx context.Context, jobs ...api.JobRequest) ([]api.SubmitResult, error) {
	return c.submit(ctx, &api.SubmitRequest{Jobs: jobs})
}

// SubmitComponents submits one job, which is heterogeneous if it has several components. They are
// accepted together or not at all, so a refusal is returned as the error.
func (c *Client) SubmitComponents(ctx context.Context, components ...api.JobRequest) ([]api.SubmitResult, error) {
	results, err := c.submit(ctx, &api.SubmitRequest{Jobs: components, Heterogeneous: len(components) > 1})
	if len(results) > 0 && results[0].Error != nil {
		return results, results[0].Error
	}
	return results, err
}

func (c *Client) submit(ctx context.Context, request *api.SubmitRequest) ([]api.SubmitResult, error) {
	jobs := request.Jobs
	reply, err := ask[api.SubmitReply](ctx, c, api.OpSubmit, request)
	if err != nil {
		return nil, err
	}
	if len(reply.Results) != len(jobs) {
		return nil, fmt.Errorf("submitted %d jobs and got %d results", len(jobs), len(reply.Results))
	}
	return reply.Results, nil
}

// Pipeline says how [Client.SubmitAll] sends. The zero value suits most uses.
type Pipeline struct {
	// Batch is the most jobs in one request: 100 unless set.
	Batch int
	// Depth is the most requests in flight: 8 unless set. Only at 1 are ids sure to follow the jobs' order.
	Depth int
}

const (
	defaultBatch = 100
	defaultDepth = 8
	// batchBytes ends a batch of large jobs early, short of the limit on a message.
	batchBytes = api.MaxMessageBytes * 3 / 4
)

// Batch is the outcome of one of SubmitAll's requests.
type Batch struct {
	// First is the place of Jobs[0] among all the jobs, from 0.
	First int
	Jobs  []api.JobRequest
	// Results has one entry for each of Jobs, unless the request failed.
	Results []api.SubmitResult
	// Elapsed is how long the request took.
	Elapsed time.Duration
}

// SubmitAll submits any number of jobs, in batches and without waiting for one before sending the
// next. It yields the batches in order. A batch is sent when it is full, or when the jobs end.
//
// After a request fails no more are sent, but those in flight are still yielded. Keep looping to
// learn of every job that was accepted.
func (c *Client) SubmitAll(ctx context.Context, jobs iter.Seq[api.JobRequest], pipeline Pipeline) iter.Seq2[Batch, error] {
	size := min(cmp.Or(max(pipeline.Batch, 0), defaultBatch), api.MaxJobsPerRequest)
	depth := cmp.Or(max(pipeline.Depth, 0), defaultDepth)
	return func(yield func(Batch, error) bool) {
		var flying []*flight
		for batch := range batches(jobs, size) {
			if flying = append(flying, c.launch(ctx, batch)); len(flying) < depth {
				continue
			}
			oldest, err := flying[0].land()
			if flying = flying[1:]; !yield(oldest, err) {
				return
			}
			if err != nil {
				break
			}
		}
		for _, f := range flying {
			if !yield(f.land()) {
				return
			}
		}
	}
}

func batches(jobs iter.Seq[api.JobRequest], size int) iter.Seq[Batch] {
	return func(yield func(Batch) bool) {
		var batch Batch
		bytes := 0
		flush := func() bool {
			full := batch
			batch, bytes = Batch{First: full.First + len(full.Jobs)}, 0
			return len(full.Jobs) == 0 || yield(full)
		}
		for job := range jobs {
			if bytes+job.Msgsize() > batchBytes && !flush() {
				return
			}
			if batch.Jobs == nil {
				batch.Jobs = make([]api.JobRequest, 0, min(size, batchBytes/job.Msgsize()))
			}
			batch.Jobs, bytes = append(batch.Jobs, job), bytes+job.Msgsize()
			if len(batch.Jobs) == size && !flush() {
				return
			}
		}
		flush()
	}
}

// flight is a batch that has been sent.
type flight struct {
	done  chan struct{}
	batch Batch
	err   error
}

func (c *Client) launch(ctx context.Context, batch Batch) *flight {
	f := &flight{done: make(chan struct{}), batch: batch}
	go func() {
		defer close(f.done)
		began := time.Now()
		f.batch.Results, f.err = c.Submit(ctx, batch.Jobs...)
		f.batch.Elapsed = time.Since(began)
	}()
	return f
}

func (f *flight) land() (Batch, error) {
	<-f.done
	return f.batch, f.err
}
