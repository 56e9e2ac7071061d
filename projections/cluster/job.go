package cluster

import (
	"cmp"

	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// RunID names the job's current attempt.
func (j *Job) RunID() nodeapi.RunID { return nodeapi.RunID{Job: j.ID, Run: j.Restarts} }

// Count is how many jobs the record stands for.
func (j *Job) Count() int {
	if j.Tasks == nil {
		return 1
	}
	return j.Tasks.Len()
}

// Family is the id that the job's submission returned.
func (j *Job) Family() uint64 {
	if j.Array == nil {
		return j.ID
	}
	return j.Array.ID
}

// Active reports whether the job holds an allocation.
func (j *Job) Active() bool { return j.State.Active() }

// Shown is the job's state as commands show it. Two of those are stages of another state.
func (j *Job) Shown() api.JobState {
	switch {
	case j.State == api.Running && j.Run.Booting:
		return api.Configuring
	case j.State.Finished() && j.Staging != nil:
		return api.StageOut
	}
	return j.State
}

// Partition is the one that the job runs in, or else the first that it asks for.
func (j *Job) Partition() string {
	if j.Run != nil {
		return j.Run.Partition
	}
	return cmp.Or(j.Spec.Partitions...)
}

// Scriptless reports whether the job only holds nodes for steps.
func (j *Job) Scriptless() bool { return j.Spec.Client != "" || j.Het != nil && j.Het.Offset > 0 }

// Components returns all parts of a heterogeneous job, or the job alone. One that has left memory is nil.
func (s *State) Components(job *Job) []*Job {
	if job.Het == nil {
		return []*Job{job}
	}
	components := make([]*Job, job.Het.Size)
	for i := range components {
		components[i] = s.Job(job.Het.JobID + uint64(i))
	}
	return components
}

// Limit is when the run reaches its time limit, or 0 if it has none.
func (j *Job) Limit() int64 {
	if j.Run == nil || j.Spec.TimeLimit == api.Unlimited {
		return 0
	}
	return j.Run.StartTime + j.Run.SuspendedSeconds + int64(j.Spec.TimeLimit)*60
}

// rank orders jobs by submission, and an array's tasks by index.
type rank struct {
	family uint64
	task   uint32
}

func (j *Job) rank() rank { return rank{j.Family(), j.Task} }

func (a rank) less(b rank) bool {
	return a.family < b.family || a.family == b.family && a.task < b.task
}
