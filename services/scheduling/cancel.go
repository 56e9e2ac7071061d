package scheduling

import (
	"strconv"
	"syscall"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// highestSignal is Linux's SIGRTMAX.
const highestSignal = 64

// Cancel makes the request that cancels or signals jobs.
func Cancel(asked Asked, body *api.CancelRequest) (Request, error) {
	if body.Signal < 0 || body.Signal > highestSignal {
		return nil, api.Errorf(api.CodeBadRequest, "Unknown job signal: %d", body.Signal)
	}
	return newJobRequest(asked, body.Filter, func(_ *draft, t target) ([]events.Event, *api.Error) {
		list, refusal := cancel(t, body)
		if staging := t.Job.Staging; body.Hurry && staging != nil && !staging.Hurry {
			return append([]events.Event{&events.StagingHurried{Job: t.id, By: t.by}}, list...), nil
		}
		return list, refusal
	})
}

func cancel(t target, body *api.CancelRequest) ([]events.Event, *api.Error) {
	job := t.Job
	signal, batch := body.Signal, body.Batch || t.Step == api.BatchStep
	if signal == 0 {
		signal = int(syscall.SIGKILL)
	}
	whole := t.Step == "" && (body.Signal == 0 || signal == int(syscall.SIGKILL) && !batch)
	switch {
	case job.State.Finished():
		return nil, api.ErrJobFinished
	case t.Step != "" && (job.State == api.Pending || t.Step == api.BatchStep && job.Scriptless()):
		return nil, api.ErrInvalidJobID
	case t.Step != "" && t.Step != api.BatchStep:
		return cancelStep(t, body.Signal)
	case signal == int(syscall.SIGKILL) && job.State == api.Pending:
		return facts(&events.JobFinished{Job: t.id, State: api.Cancelled, By: t.by})
	case whole && job.Run.Stop != "" && !requeuesAfter(job.Run.Stop):
		return nil, api.ErrJobFinished
	case whole && job.State == api.Completing && job.Run.Stop == "" && !job.Run.End.Lost && job.Run.FailedScript == "":
		return nil, api.ErrJobFinished // Only its epilogs are left.
	case whole:
		return facts(&events.JobStopOrdered{Job: t.id, Cause: nodeapi.StopCancel, By: t.by})
	case job.State == api.Pending:
		return nil, api.ErrJobPending
	}
	return facts(&events.JobSignalled{Job: t.id, Signal: signal, Batch: batch, Full: body.Full, By: t.by})
}

func cancelStep(t target, signal int) ([]events.Event, *api.Error) {
	number, err := strconv.Atoi(t.Step)
	step := t.Job.Run.Step(number)
	switch {
	case err != nil || step == nil || step.EndTime != 0:
		return nil, api.ErrInvalidJobID
	case signal == 0:
		return facts(&events.StepStopOrdered{Step: t.Job.RunID().ForStep(number), Cause: nodeapi.StopCancel, By: t.by})
	}
	return facts(&events.JobSignalled{Job: t.id, Signal: signal, Step: &number, By: t.by})
}

// requeuesAfter reports whether a job stopped for this cause may run again, so that cancelling it still matters.
func requeuesAfter(cause nodeapi.StopCause) bool {
	return cause == nodeapi.StopRequeue || cause == nodeapi.StopNodeFailure || cause == nodeapi.StopPreempt
}
