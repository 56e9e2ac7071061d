package scheduling

import (
	"fmt"
	"strings"
	"syscall"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

func (d *draft) doDuties() {
	for job, duty := range d.state.Duties() {
		if d.round.Full() {
			return
		}
		if duty == cluster.Conclude {
			d.use(job, job.Run.Partition, job.Run.Shares, -1)
		}
		d.record(job, fulfil(job, duty, d.state.Config()))
	}
}

func fulfil(job *cluster.Job, duty cluster.Duty, config *api.Config) events.Event {
	switch duty {
	case cluster.Evacuate:
		return &events.JobStopOrdered{Job: job.ID, Cause: nodeapi.StopNodeFailure}
	case cluster.TimeOut:
		return &events.JobStopOrdered{Job: job.ID, Cause: nodeapi.StopTimeLimit}
	case cluster.Warn:
		return &events.JobSignalled{Job: job.ID, Signal: job.Spec.Warning.Signal, Batch: job.Spec.Warning.Batch, Warning: true}
	case cluster.MissDeadline:
		return &events.JobFinished{Job: job.ID, State: api.Deadline, Reason: "DeadLine"}
	case cluster.DropDependent:
		return &events.JobFinished{Job: job.ID, State: api.Cancelled, Reason: cluster.ReasonDependencyFailed}
	}
	return conclude(job, config.Scheduler.RequeueDelay)
}

// conclude decides what becomes of a job whose run has ended. A user's order stands even if it
// crossed the run's end, since the user has been told that it would. The cluster's own orders give
// way to a script that ended by itself, as it may have during an outage.
func conclude(job *cluster.Job, requeueDelay int) events.Event {
	run, end := job.Run, job.Run.End
	finished := func(state api.JobState, reason string) events.Event {
		return &events.JobFinished{Job: job.ID, State: state, Reason: reason}
	}
	lostNode := end.Lost || end.Stopped && run.Stop != nodeapi.StopTimeLimit
	switch {
	case run.Stop == nodeapi.StopCancel:
		return &events.JobFinished{Job: job.ID, State: api.Cancelled, By: run.StopBy}
	case run.Stop == nodeapi.StopRequeue:
		return &events.JobRequeued{Job: job.ID, Outcome: api.Requeued, Delay: requeueDelay, By: run.StopBy}
	case run.Stop == nodeapi.StopTimeLimit && (end.Stopped || end.Lost):
		return finished(api.Timeout, "TimeLimit")
	case lostNode && job.Spec.Requeue:
		return &events.JobRequeued{Job: job.ID, Outcome: api.NodeFail, Delay: requeueDelay}
	case lostNode:
		return finished(api.NodeFail, "NodeDown")
	case end.Failure != "":
		return finished(api.Failed, "JobLaunchFailure")
	case end.Exit.Signal != 0:
		name := syscall.Signal(end.Exit.Signal).String()
		return finished(api.Failed, fmt.Sprintf("RaisedSignal:%d(%s)", end.Exit.Signal, strings.ToUpper(name[:1])+strings.ReplaceAll(name[1:], " ", "_")))
	case end.Exit.Code != 0:
		return finished(api.Failed, "NonZeroExitCode")
	}
	return finished(api.Completed, "")
}
