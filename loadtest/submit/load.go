package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

const script = "#!/bin/sh\ntrue\n"

// generate yields the plan's jobs, until ctx ends.
func (p plan) generate(ctx context.Context) iter.Seq[api.JobRequest] {
	job := api.JobRequest{
		Script: script, Name: "loadtest", Partition: p.partition, Hold: !p.runnable,
		Chdir: os.TempDir(), Output: os.DevNull,
	}
	// A script that an earlier run stored would not be written again.
	unique := script + "# " + rand.Text() + " "
	return func(yield func(api.JobRequest) bool) {
		for i := 0; i < p.jobs && ctx.Err() == nil; i++ {
			if p.distinct {
				job.Script = unique + strconv.Itoa(i) + "\n"
			}
			if !yield(job) {
				return
			}
		}
	}
}

// measurement counts only the jobs that the cluster acknowledged.
type measurement struct {
	ids       []uint64
	refused   int
	latencies []time.Duration // of each request, in rising order
	elapsed   time.Duration
	err       error // the first failure or refusal
}

func measure(batches iter.Seq2[client.Batch, error]) measurement {
	var m measurement
	began := time.Now()
	for batch, err := range batches {
		if err == nil {
			m.latencies = append(m.latencies, batch.Elapsed)
		} else if m.err == nil {
			m.err = err
		}
		for _, result := range batch.Results {
			if result.Error == nil {
				m.ids = append(m.ids, result.JobID)
			} else if m.refused++; m.err == nil {
				m.err = fmt.Errorf("a job was refused: %w", result.Error)
			}
		}
	}
	m.elapsed = time.Since(began)
	slices.Sort(m.latencies)
	return m
}

func (m measurement) write(out io.Writer) {
	fmt.Fprintf(out, "accepted   %d jobs in %d requests, %v\n", len(m.ids), len(m.latencies), m.elapsed.Round(time.Millisecond))
	if m.refused > 0 {
		fmt.Fprintf(out, "refused    %d jobs\n", m.refused)
	}
	if len(m.latencies) > 0 {
		fmt.Fprintf(out, "rate       %.0f jobs/s\n", float64(len(m.ids))/m.elapsed.Seconds())
		fmt.Fprintf(out, "latency    p50 %v  p90 %v  p99 %v  max %v\n", m.percentile(50), m.percentile(90), m.percentile(99), m.percentile(100))
	}
}

// percentile is by nearest rank.
func (m measurement) percentile(percent int) time.Duration {
	return m.latencies[(len(m.latencies)*percent+99)/100-1].Round(10 * time.Microsecond)
}

// cancel goes by id, so that it touches no job but this run's.
func cancel(ctx context.Context, c *client.Client, ids []uint64) (cancelled int, err error) {
	for chunk := range slices.Chunk(ids, api.MaxJobsPerRequest) {
		var filter api.JobFilter
		for _, id := range chunk {
			filter.IDs = append(filter.IDs, api.Value(strconv.FormatUint(id, 10)))
		}
		reply, err := c.Cancel(ctx, api.CancelRequest{Filter: filter})
		if err != nil {
			return cancelled, fmt.Errorf("cancel the held jobs: %w", err)
		}
		cancelled += reply.Changed
	}
	return cancelled, nil
}
