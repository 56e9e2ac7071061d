package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

const jobsPerRequest = 100

// A job with stayScript runs until the fleet is released, and any other for the plan's runtime.
const (
	workScript = "#!/bin/sh\ntrue\n"
	stayScript = "#!/bin/sh\nsleep infinity\n"
)

// submit sends separate jobs as the nodes make room for them, until count have gone or enough is closed.
func (t *trial) submit(ctx context.Context, script string, count int, enough <-chan struct{}) error {
	job := api.JobRequest{Script: script, Name: "fleet", Chdir: os.TempDir(), Output: os.DevNull}
	jobs := func(yield func(api.JobRequest) bool) {
		for range count {
			select {
			case t.fleet.room <- struct{}{}:
			case <-enough:
				return
			}
			if !yield(job) {
				return
			}
		}
	}
	for batch, err := range t.cluster.client.SubmitAll(ctx, jobs, client.Pipeline{Batch: jobsPerRequest}) {
		if err != nil {
			return fmt.Errorf("submit: %w", err)
		}
		for _, result := range batch.Results {
			if result.Error != nil {
				return fmt.Errorf("a job was refused: %w", result.Error)
			}
			t.fleet.ledger.accepted(result.JobID)
		}
	}
	return nil
}

// underLoad keeps every node busy with at most count jobs while watch runs, and then lets the queue empty.
// The context that watch gets ends once the last job has been submitted.
func (t *trial) underLoad(ctx context.Context, count int, watch func(loaded context.Context) error) error {
	loaded, unload := context.WithCancel(ctx)
	submitted := make(chan error)
	go func() {
		err := t.submit(ctx, workScript, count, loaded.Done())
		unload()
		submitted <- err
	}()
	err := watch(loaded)
	unload()
	if err := errors.Join(<-submitted, err); err != nil {
		return err
	}
	return t.drain(ctx)
}

func (t *trial) drain(ctx context.Context) error {
	return t.await(ctx, "the queue to empty", func() (bool, error) {
		diag, err := t.cluster.client.Diag(ctx)
		return err == nil && diag.Jobs.Pending+diag.Jobs.Running == 0, err
	})
}

// await also gives up when an agent has failed.
func (t *trial) await(ctx context.Context, what string, holds func() (bool, error)) error {
	return t.cluster.await(ctx, what, func() (bool, error) {
		if err := t.fleet.err(); err != nil {
			return false, err
		}
		return holds()
	})
}

func (t *trial) awaitStarts(ctx context.Context, count int) error {
	return t.await(ctx, fmt.Sprint(count, " jobs to have started"), func() (bool, error) {
		_, starts := t.fleet.ledger.totals()
		return starts >= count, nil
	})
}
