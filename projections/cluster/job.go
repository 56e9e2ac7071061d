package cluster

import (
	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/taskset"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// Job is the record of one job, or of several tasks of an array that have not started.
type Job struct {
	ID    uint64
	Owner *api.Owner
	// Spec is replaced, never changed, so an array's tasks share it.
	Spec        *api.JobSpec
	Script, Env events.PayloadRef

	// Array is nil for a plain job. Task is the record's highest index, and decides its ID. Tasks
	// lists all of its indices, and is nil once the record is a single task for good.
	Array *Array
	Task  uint32
	Tasks *taskset.Set

	State    api.JobState
	Reason   string
	Hold     events.Hold
	Restarts int
	Waits    []Wait
	// Run is the current attempt, or the last if the job has finished. A pending job has none.
	Run         *Run
	CancelledBy *uint32

	SubmitTime   int64
	EligibleTime int64
	EndTime      int64

	index jobIndex
}

// Run is one attempt at a job.
type Run struct {
	Partition string
	// Shares starts with the node that runs the script.
	Shares     []api.Share
	StartTime  int64
	Backfilled bool

	Started bool
	Warned  bool
	// Signals are the latest that were sent.
	Signals  []nodeapi.Signal
	Stop     nodeapi.StopCause
	StopBy   events.Actor
	StopTime int64
	End      *nodeapi.RunEnd
	EndTime  int64
}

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
func (j *Job) Active() bool { return j.State == api.Running || j.State == api.Completing }

// Limit is when the run reaches its time limit, or 0 if it has none.
func (j *Job) Limit() int64 {
	if j.Run == nil || j.Spec.TimeLimit == api.Unlimited {
		return 0
	}
	return j.Run.StartTime + int64(j.Spec.TimeLimit)*60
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
