package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

// verify requires the nodes, the log and the history to agree that every job ran once and completed.
func (t *trial) verify(ctx context.Context) error {
	if err := t.fleet.ledger.check(); err != nil {
		return err
	}
	jobs, _ := t.fleet.ledger.totals()
	diag, err := t.cluster.client.Diag(ctx)
	if err != nil {
		return err
	}
	if err := checkCounts(diag.Jobs, int64(jobs)); err != nil {
		return err
	}
	began := time.Now()
	if err := t.awaitHistory(ctx, jobs); err != nil {
		return err
	}
	t.print("history_wait", time.Since(began).Seconds(), "s")
	last, err := t.cluster.read(ctx)
	if err != nil {
		return err
	}
	if lost := last.values[nodesDown]; lost > 0 {
		return fmt.Errorf("%.0f nodes were declared lost", lost)
	}
	t.print("jobs_verified", float64(jobs), "jobs")
	return nil
}

func checkCounts(got api.JobCounts, jobs int64) error {
	if want := (api.JobCounts{Submitted: jobs, Started: jobs, Completed: jobs, Backfilled: got.Backfilled}); got != want {
		return fmt.Errorf("%d jobs were accepted, and the log counts %+v", jobs, got)
	}
	return nil
}

// awaitHistory waits until ClickHouse has one completed attempt at each job, and no other.
func (t *trial) awaitHistory(ctx context.Context, jobs int) error {
	request := &api.SQLRequest{Query: "SELECT toUInt32(count()), toUInt32(countIf(state = 'COMPLETED')) FROM jobs"}
	return t.await(ctx, "the history to have every job", func() (bool, error) {
		var reply api.SQLReply
		if err := t.cluster.client.Call(ctx, api.OpSQL, request, &reply); client.IsOutage(err) {
			return false, nil // Accounting is still behind.
		} else if err != nil {
			return false, err
		}
		return strings.ReplaceAll(strings.Join(reply.Rows, ""), " ", "") == fmt.Sprintf("[%d,%d]", jobs, jobs), nil
	})
}
