package srun

import (
	"context"
	"errors"
	"fmt"

	"github.com/sluice-hpc/sluice/internal/allocation"
	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/jobopts"
	"github.com/sluice-hpc/sluice/internal/jobspec"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const noResources = "Unable to allocate resources"

// acquire finds the running job, or asks for one and waits.
func (l *launcher) acquire(ctx context.Context) (err error) {
	if err := cli.ConfirmClusters(ctx, l.conn, l.Clusters); err != nil {
		return err
	}
	if l.jobID == "" {
		err = l.allocate(ctx)
	} else {
		err = l.findJob(ctx)
	}
	if err != nil {
		return err
	}
	return l.step.chooseJobs()
}

func (l *launcher) findJob(ctx context.Context) (err error) {
	l.step.jobs, l.step.site, err = allocation.Find(ctx, l.conn, l.jobID)
	switch {
	case api.HasCode(err, api.CodeInvalidJobID):
		defer l.infof("Check SLURM_JOB_ID environment variable. Expired or invalid job %s", l.jobID)
	case err != nil:
	case l.step.jobs[0].Owner.User != l.conn.User():
		err = api.ErrAccessDenied
	case l.step.jobs[0].State == api.Pending:
		err = api.ErrJobPending
	case l.step.jobs[0].State.Finished():
		l.env.Errorf("Slurm job %s has expired", l.jobID)
		l.infof("Check SLURM_JOB_ID environment variable. Expired or invalid job %s", l.jobID)
		return jobopts.Status(l.env, "SLURM_EXIT_ERROR")
	default:
		return nil
	}
	return l.failed("Unable to confirm allocation for job "+l.jobID, err)
}

func (l *launcher) components(client string) []api.JobRequest {
	requests := make([]api.JobRequest, len(l.step.parts))
	for i, p := range l.step.parts {
		requests[i] = p.jobRequest()
		requests[i].Client = client
	}
	return requests
}

func (l *launcher) allocate(ctx context.Context) (err error) {
	if l.own, err = allocation.Submit(ctx, l.conn, l.components(l.client)); err != nil {
		return l.failed(noResources, err)
	}
	for _, result := range l.own.Results {
		jobopts.PrintNotices(l.env, result.Notices)
		l.warn(result.Warnings)
	}
	queued := false
	err = l.unlessInterrupted(ctx, func(ctx context.Context) error {
		return l.own.Await(ctx, l.immediate, func() {
			queued = true
			l.infof("job %d queued and waiting for resources", l.own.ID)
		})
	})
	if errors.Is(err, context.Canceled) || errors.Is(err, allocation.ErrRevoked) {
		l.infof("Job allocation %d has been revoked", l.own.ID)
	}
	if err != nil {
		return l.failed(noResources, err)
	}
	if queued {
		l.infof("job %d has been allocated resources", l.own.ID)
	}
	l.step.jobs, l.step.site, l.step.ownsJob = l.own.Jobs, l.own.Site, true
	return nil
}

// giveBack ends srun's own job as its step ended. If this fails, the cluster soon misses the client.
func (l *launcher) giveBack(ctx context.Context, result outcome, failure error) {
	if failure != nil {
		result.exit.Code = 1
	}
	if result.outOfMemory {
		result.exit = api.Exit{Signal: api.OutOfMemorySignal}
	}
	if result.interrupted {
		l.cancel(ctx, fmt.Sprint(l.own.ID))
	}
	if err := l.own.Release(ctx, result.exit); err != nil {
		l.env.Errorf("Unable to release job %d: %v", l.own.ID, err)
	}
}

// cancel only hastens what the cluster does once this client has gone, so it may fail.
func (l *launcher) cancel(ctx context.Context, id string) {
	_, _ = l.conn.Cancel(ctx, api.CancelRequest{Filter: api.JobFilter{IDs: []api.Value{api.Value(id)}}})
}

func (l *launcher) estimate(ctx context.Context) error {
	results, err := l.conn.SubmitComponents(ctx, l.components(jobspec.Unattended)...)
	if err != nil {
		return cli.Failf("allocation failure: %s", allocation.Explain(l.env, err))
	}
	for _, result := range results {
		jobopts.PrintEstimate(l.env, result.Estimate)
	}
	return nil
}
