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

// prologRetrySeconds keeps a PrologSlurmctld that always fails from running without pause.
const prologRetrySeconds = 120

func (d *draft) doDuties() {
	for job, duty := range d.state.Duties() {
		if d.round.Full() {
			return
		}
		if d.decided[job] {
			continue
		}
		switch duty {
		case cluster.Conclude:
			d.use(job, job.Run.Partition, job.Run.Shares, -1)
			d.charges.Add(job.Charge(), -1)
			d.gone[job] = true
			d.conclude(job)
		case cluster.TimeOutSteps:
			d.timeOutSteps(job)
		default:
			d.record(job, fulfil(job, duty))
		}
	}
}

func (d *draft) timeOutSteps(job *cluster.Job) {
	for _, step := range job.Run.OpenSteps() {
		if limit := step.Limit(); limit != 0 && limit <= d.state.Now() {
			d.record(job, &events.StepStopOrdered{Step: job.RunID().ForStep(step.Number), Cause: nodeapi.StopTimeLimit})
		}
	}
}

// conclude also takes the rest of a heterogeneous job along when one part is requeued, since they
// can only start together.
func (d *draft) conclude(job *cluster.Job) {
	outcome := outcome(job, d.state.Config().Scheduler.RequeueDelay)
	d.record(job, outcome)
	if _, requeued := outcome.(*events.JobRequeued); !requeued {
		return
	}
	// The same script would probably fail again, and a Prolog would drain one node after another.
	if failed := job.Run.FailedScript; failed == nodeapi.BufferPreRun || failed == nodeapi.Prolog && !d.state.Config().Scripts.NoHold {
		d.record(job, &events.JobHeld{Job: job.ID, Hold: events.HeldAfterRequeue})
	}
	for _, other := range d.state.Components(job) {
		if other != nil && other != job && other.Active() && other.Restarts == job.Restarts && other.Run.Stop == "" && !d.decided[other] {
			d.record(other, &events.JobStopOrdered{Job: other.ID, Cause: nodeapi.StopRequeue})
		}
	}
}

func fulfil(job *cluster.Job, duty cluster.Duty) events.Event {
	switch duty {
	case cluster.Evacuate:
		return &events.JobStopOrdered{Job: job.ID, Cause: nodeapi.StopNodeFailure}
	case cluster.TimeOut:
		return &events.JobStopOrdered{Job: job.ID, Cause: nodeapi.StopTimeLimit}
	case cluster.Evict:
		return &events.JobStopOrdered{Job: job.ID, Cause: nodeapi.StopPreempt}
	case cluster.Warn:
		return &events.JobSignalled{Job: job.ID, Signal: job.Spec.Warning.Signal, Batch: job.Spec.Warning.Batch, Warning: true}
	case cluster.MissDeadline:
		return &events.JobFinished{Job: job.ID, State: api.Deadline, Reason: "DeadLine"}
	case cluster.DropDependent:
		return &events.JobFinished{Job: job.ID, State: api.Cancelled, Reason: cluster.ReasonDependencyFailed}
	}
	if job.Active() { // It has been abandoned, or has left its GPUs idle.
		return &events.JobStopOrdered{Job: job.ID, Cause: nodeapi.StopCancel}
	}
	return &events.JobFinished{Job: job.ID, State: api.Cancelled}
}

// outcome decides what becomes of a job whose run has ended. A user's order stands even if it
// crossed the run's end, since the user has been told that it would. The cluster's own orders give
// way to a script that ended by itself, as it may have during an outage.
func outcome(job *cluster.Job, requeueDelay int) events.Event {
	run, end := job.Run, job.Run.End
	finished := func(state api.JobState, reason string) events.Event {
		return &events.JobFinished{Job: job.ID, State: state, Reason: reason}
	}
	// A GPU's fault usually ends its program before any order can.
	lostNode := end.Lost || end.Stopped && run.Stop != nodeapi.StopTimeLimit || run.GPUFault != "" && !end.Exit.IsZero()
	switch {
	case run.Stop == nodeapi.StopCancel:
		return &events.JobFinished{Job: job.ID, State: api.Cancelled, By: run.StopBy}
	case run.Stop == nodeapi.StopRequeue:
		return &events.JobRequeued{Job: job.ID, Outcome: api.Requeued, Delay: requeueDelay, By: run.StopBy}
	case run.FailedScript == nodeapi.ControllerProlog && job.Spec.Requeue:
		return &events.JobRequeued{Job: job.ID, Outcome: api.Requeued, Delay: max(requeueDelay, prologRetrySeconds)}
	case run.FailedScript != "" && job.Spec.Requeue:
		return &events.JobRequeued{Job: job.ID, Outcome: api.Requeued, Delay: requeueDelay}
	case wasPreempted(run) && run.Preemption.Mode == api.PreemptRequeue && job.Spec.Requeue:
		return &events.JobRequeued{Job: job.ID, Outcome: api.Preempted, Delay: requeueDelay}
	case wasPreempted(run):
		return finished(api.Preempted, "")
	case run.Stop == nodeapi.StopTimeLimit && (end.Stopped || end.Lost):
		return finished(api.Timeout, "TimeLimit")
	case lostNode && job.Spec.Requeue:
		return &events.JobRequeued{Job: job.ID, Outcome: api.NodeFail, Delay: requeueDelay}
	case lostNode:
		return finished(api.NodeFail, "NodeDown")
	case end.OutOfMemory:
		return finished(api.OutOfMemory, "OutOfMemory")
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

// wasPreempted counts any end within a grace time, since a job that saves its work on SIGTERM may exit with 0.
func wasPreempted(run *cluster.Run) bool {
	p := run.Preemption
	return p != nil && p.Mode != api.PreemptSuspend && run.Stop != nodeapi.StopTimeLimit && (p.Grace > 0 || run.End.Stopped || run.End.Lost)
}
