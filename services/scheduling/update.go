package scheduling

import (
	"reflect"
	"slices"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/jobspec"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// UpdateJobs makes the request that changes jobs' specifications.
func UpdateJobs(asked Asked, body *api.UpdateJobsRequest) (Request, error) {
	if len(body.Set) == 0 {
		return nil, jobspec.ErrNoChanges
	}
	return newJobRequest(asked, body.Filter, func(d *draft, t target) ([]events.Event, *api.Error) {
		return update(d, t, body.Set)
	})
}

func update(d *draft, t target, set map[string]api.Value) (list []events.Event, refusal *api.Error) {
	job, view := t.Job, d.state.ViewMatch(t.Match)
	updated, refusal := jobspec.Update(&view, set, t.who, d.state.Rules(), d.now)
	if refusal == nil && job.State == api.Pending && !t.who.Admin {
		refusal = d.readmit(t, &updated.Spec)
	}
	if refusal != nil {
		return nil, refusal
	}
	if updated.NewDependencies {
		if refusal := d.checkDependencies(t, updated.Spec.Dependencies); refusal != nil {
			return nil, refusal
		}
	}
	if updated.Hold != nil && *updated.Hold {
		list, refusal = hold(t, holdBy(t))
	} else if updated.Hold != nil {
		list, refusal = release(t)
	}
	if refusal != nil {
		return nil, refusal
	}
	if updated.NewDependencies || !reflect.DeepEqual(updated.Spec, job.Spec.Whole()) {
		list = append(list, &events.JobUpdated{Job: t.id, Spec: updated.Spec, NewDependencies: updated.NewDependencies, By: t.by})
	}
	if updated.Throttle != nil && job.Array != nil && *updated.Throttle != job.Array.Throttle {
		list = append(list, &events.ArrayThrottled{Job: job.Array.ID, Throttle: *updated.Throttle, By: t.by})
	}
	return list, nil
}

func (d *draft) checkDependencies(t target, dependencies []api.Dependency) *api.Error {
	for _, dependency := range dependencies {
		if !d.state.CanDependOn(dependency) {
			return jobspec.ErrDependency
		}
	}
	if d.state.Circular(t.Job, dependencies) {
		return api.Errorf(api.CodeInvalidDependency, "Circular job dependency")
	}
	return nil
}

// readmit keeps an update from getting round the limits that apply at submission.
func (d *draft) readmit(t target, spec *api.JobSpec) *api.Error {
	old, jobs := t.Job.Spec, 0
	if spec.Account != old.Account || spec.QOS != old.QOS || !slices.Equal(spec.Partitions, old.Partitions) {
		if jobs = t.Job.Count(); t.Tasks != nil {
			jobs = t.Tasks.Len()
		}
	} else if spec.Resources == old.Resources && spec.TimeLimit == old.TimeLimit {
		return nil
	}
	leaving := t.Job.Member().Waiting(jobs)
	d.charges.Add(&leaving, -1)
	if breach := d.state.Admit(t.Job.Owner.User, spec, jobs, d.charges); breach != nil {
		d.charges.Add(&leaving, +1)
		return breach.Refusal()
	}
	return nil
}
