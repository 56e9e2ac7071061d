package squeue

import (
	"cmp"
	"slices"

	"github.com/sluice-hpc/sluice/internal/describe"
	"github.com/sluice-hpc/sluice/internal/gres"
	"github.com/sluice-hpc/sluice/internal/jobref"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// splitBySteps makes a row of each step that is wanted.
func (o *options) splitBySteps(job *api.Job) (rows []row) {
	for i := range job.Steps {
		named := func(ref jobref.Ref) bool { return ref.Step == job.Steps[i].StepID && ref.Names(job) }
		if o.stepList == "" || slices.ContainsFunc(o.refs, named) {
			one := *job
			one.Steps = job.Steps[i : i+1]
			rows = append(rows, &one)
		}
	}
	return rows
}

// stepOf is nil for a job's own row.
func stepOf(job row) *api.Step {
	if len(job.Steps) == 0 {
		return nil
	}
	return &job.Steps[0]
}

func firstStepNode(job row) string {
	if shares := stepOf(job).Shares; len(shares) > 0 {
		return shares[0].Node
	}
	return firstNode(job)
}

func (v *view) stepFields() fields {
	arrayID := func(j row) int64 { return arrayJobID(j) * flag(j.Array != nil) }
	limit := func(j row) int64 { return cmp.Or(int64(max(0, describe.StepSpec(stepOf(j)).TimeLimit))*60, endless) }
	return append(v.commonFields(),
		field('i', "StepID", "STEPID", "the id as `41.0` or `41.batch`").Shows(func(j row) string { return jobref.FormatStep(j, stepOf(j)) }).SortsBy(idRank),
		field('j', "StepName Name", "NAME", "the step's name").Shows(func(j row) string { return stepOf(j).Name }),
		field(0, "StepState", "STATE", "the step's state").Shows(func(j row) string { return string(stepOf(j).State) }),
		field(0, "JobID", "JOB_ID", "the job's number").Counts(func(j row) int64 { return int64(j.JobID) }),
		field(0, "ArrayJobID", "ARRAY_JOB_ID", "the array's id, or 0").Counts(arrayID),
		field(0, "ArrayTaskID", "ARRAY_TASK_ID", "the array index").Shows(v.tasks),
		field('N', "Nodes NodeList", "NODELIST", "the step's nodes").Shows(func(j row) string { return stepOf(j).NodeList }).
			SortsByHost(firstStepNode).WithWholeHeader(),
		field(0, "NumCPUs", "NUM_CPUS", "the step's CPUs").Counts(func(j row) int64 { return int64(stepOf(j).CPUs) }),
		field('A', "NumTasks", "TASKS", "the step's tasks").Counts(func(j row) int64 { return int64(stepOf(j).Tasks) }),
		field('l', "TimeLimit", "TIME_LIMIT", "the step's own time limit").Measures(limit, duration),
		unused(0, "CPUFreq", "CPU_FREQ", "0-0:0"),
		unused(0, "ResvPort ResvPorts", "RESERVED_PORTS", null),
		unused(0, "cpus-per-tres", "CPUS_PER_TRES", null),
		unused(0, "mem-per-tres", "MEM_PER_TRES", null),
		unused(0, "tres-bind", "TRES_BIND", null),
		unused(0, "tres-freq", "TRES_FREQ", null),
		unused('b', "tres-per-node gres", "TRES_PER_NODE", null),
		unused(0, "tres-per-socket", "TRES_PER_SOCKET", null),
		field(0, "tres-per-step tres-per-job", "TRES_PER_STEP", "the generic resources that the step has").
			Shows(func(j row) string { return describe.GresRequest(gres.Format(stepOf(j).Gres), null) }),
		unused(0, "tres-per-task", "TRES_PER_TASK", null),
	)
}
