package scheduling

import (
	"slices"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/jobspec"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

var controls = map[api.Action]action{
	api.Hold:        func(_ *draft, t target) ([]events.Event, *api.Error) { return hold(t, holdBy(t)) },
	api.UserHold:    func(_ *draft, t target) ([]events.Event, *api.Error) { return hold(t, events.HeldByUser) },
	api.Release:     func(_ *draft, t target) ([]events.Event, *api.Error) { return release(t) },
	api.Requeue:     requeue,
	api.RequeueHold: requeueHeld,
	api.Suspend:     suspend,
	api.Resume:      resume,
	api.Top:         top,
}

// Control makes the request that holds, releases, requeues, suspends, resumes or promotes jobs.
func Control(asked Asked, body *api.ControlRequest) (Request, error) {
	act, known := controls[body.Action]
	if !known {
		return nil, api.Errorf(api.CodeBadRequest, "unknown action %q", body.Action)
	}
	return newJobRequest(asked, body.Filter, act)
}

func holdBy(t target) events.Hold {
	if t.who.Admin || t.who.Delegate {
		return events.HeldByAdmin
	}
	return events.HeldByUser
}

func hold(t target, kind events.Hold) ([]events.Event, *api.Error) {
	switch {
	case t.Job.State.Finished():
		return nil, jobspec.ErrFinished
	case t.Job.Hold == kind, t.Job.Hold == events.HeldByAdmin && !t.manages:
		return nil, nil
	}
	return facts(&events.JobHeld{Job: t.id, Hold: kind, By: t.by})
}

func release(t target) ([]events.Event, *api.Error) {
	switch {
	case t.Job.State.Finished():
		return nil, jobspec.ErrFinished
	case t.Job.Hold == events.NotHeld:
		return nil, nil
	case t.Job.Hold == events.HeldByAdmin && !t.manages:
		return nil, api.ErrAccessDenied
	}
	return facts(&events.JobReleased{Job: t.id, By: t.by})
}

func requeue(d *draft, t target) ([]events.Event, *api.Error) {
	job := t.Job
	switch {
	case !job.Spec.Requeue:
		return nil, api.ErrDisabled
	case job.State == api.Pending:
		return nil, api.ErrJobPending
	case job.State.Finished():
		return facts(&events.JobRequeued{Job: t.id, Outcome: job.State, Delay: d.state.Config().Scheduler.RequeueDelay, By: t.by})
	case job.Run.Stop == nodeapi.StopRequeue:
		return nil, nil
	case job.Run.Stop == nodeapi.StopCancel:
		// A script that traps SIGTERM to requeue itself must not undo its own cancellation.
		return nil, api.ErrJobFinished
	}
	return facts(&events.JobStopOrdered{Job: t.id, Cause: nodeapi.StopRequeue, By: t.by})
}

func requeueHeld(d *draft, t target) ([]events.Event, *api.Error) {
	list, refusal := requeue(d, t)
	if refusal == nil && t.Job.Hold != events.HeldByAdmin {
		list = append(list, &events.JobHeld{Job: t.id, Hold: events.HeldAfterRequeue, By: t.by})
	}
	return list, refusal
}

func suspend(_ *draft, t target) ([]events.Event, *api.Error) {
	if refusal := checkSuspension(t, api.Running, api.ErrDisabled); refusal != nil {
		return nil, refusal
	}
	if t.Job.Run.Booting {
		return nil, api.ErrDisabled.WithDetail("its nodes are still being powered up")
	}
	return facts(&events.JobSuspended{Job: t.id, By: t.by})
}

func resume(_ *draft, t target) ([]events.Event, *api.Error) {
	if refusal := checkSuspension(t, api.Suspended, api.Errorf(api.CodeDisabled, "Job is not suspended")); refusal != nil {
		return nil, refusal
	}
	return facts(&events.JobResumed{Job: t.id, By: t.by})
}

func checkSuspension(t target, from api.JobState, otherwise *api.Error) *api.Error {
	switch state := t.Job.State; {
	case !t.who.Admin:
		return api.ErrAccessDenied
	case state == api.Pending:
		return api.ErrJobPending
	case state.Finished() || state == api.Completing:
		return api.ErrJobFinished
	case state != from:
		return otherwise
	}
	return nil
}

// top lifts a job above its owner's other pending jobs in the same partitions. That also moves it
// past other people's, so it is for administrators.
func top(d *draft, t target) ([]events.Event, *api.Error) {
	job := t.Job
	switch {
	case !t.who.Admin:
		return nil, api.ErrAccessDenied
	case job.State != api.Pending:
		return nil, api.ErrJobNotPending
	}
	spec := job.Spec.Whole()
	for other := range d.state.Jobs() {
		if other != job && other.State == api.Pending && other.Owner.User == job.Owner.User && slices.Equal(other.Spec.Partitions, spec.Partitions) {
			spec.Nice = min(spec.Nice, other.Spec.Nice-1-int(job.Family()-min(job.Family(), other.Family())))
		}
	}
	return facts(&events.JobUpdated{Job: t.id, Spec: spec, By: t.by})
}
