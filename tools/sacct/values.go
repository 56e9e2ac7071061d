package sacct

import (
	"cmp"
	"strconv"

	"github.com/sluice-hpc/sluice/internal/describe"
	"github.com/sluice-hpc/sluice/internal/iopattern"
	"github.com/sluice-hpc/sluice/internal/jobref"
	"github.com/sluice-hpc/sluice/internal/sysuser"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func (r *row) id() string { return r.withStep(jobref.Abridge(r.Job, r.taskListBytes)) }

func (r *row) rawID() string { return r.withStep(strconv.FormatUint(r.JobID, 10)) }

func (r *row) withStep(id string) string {
	if r.step != nil {
		return id + "." + r.step.StepID
	}
	return id
}

func (r *row) name() string {
	if r.step != nil {
		return r.step.Name
	}
	return r.Spec.Name
}

func (r *row) nodeList() string {
	switch {
	case r.step != nil:
		return r.step.NodeList
	case r.ran():
		return r.NodeList
	}
	return "None assigned"
}

func (r *row) state() string {
	state, by := r.State, r.CancelledBy
	if r.step != nil {
		state, by = r.step.State, r.step.CancelledBy
	}
	switch {
	case state == api.Completing: // Slurm's accounting has no such state.
		return string(api.Running)
	case state == api.Cancelled && by != nil:
		return "CANCELLED by " + decimal(*by)
	}
	return string(state)
}

// reason is why the job waits or never ran. Why one failed is told by its state and exit code.
func (r *row) reason() string {
	if r.ran() {
		return "None"
	}
	return cmp.Or(r.Reason, "None")
}

func (r *row) exitCode() string {
	if r.step != nil {
		return describe.Exit(r.step.Exit)
	}
	return describe.Exit(r.Exit)
}

func (r *row) submitLine() string {
	if r.step != nil {
		return describe.StepSpec(r.step).SubmitLine
	}
	return r.Spec.SubmitLine
}

func (r *row) container() string {
	if r.step != nil {
		return describe.StepSpec(r.step).Container
	}
	return r.Spec.Container
}

func (r *row) flags() string {
	switch {
	case !r.ran():
		return "StartReceived"
	case r.Backfilled:
		return "SchedBackfill,StartReceived"
	}
	return "SchedMain,StartReceived"
}

func (r *row) uid() string {
	if r.localUIDs == nil {
		return decimal(r.Owner.UID)
	}
	uid, known := r.localUIDs[r.Owner.User]
	if !known {
		uid = decimal(r.Owner.UID)
		if _, local, found := sysuser.Lookup(r.Owner.User); found {
			uid = local
		}
		r.localUIDs[r.Owner.User] = uid
	}
	return uid
}

func (r *row) files() iopattern.Paths {
	if r.expandPatterns {
		return iopattern.ForJob(r.Job)
	}
	return iopattern.Unexpanded(r.Job)
}

func (r *row) cpuFrequency() string {
	if r.step != nil {
		return "0"
	}
	return "Unknown"
}

func decimal[N int | int64 | uint32](n N) string { return strconv.FormatInt(int64(n), 10) }
