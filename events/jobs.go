package events

import (
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// JobSubmitted is a job as validated. Submission writes it; scheduling writes the rest of this file.
//
// An array takes one id for each task, starting at Job. As in Slurm, Job itself goes to the last task.
type JobSubmitted struct {
	Job    uint64         `json:"job"`
	Owner  api.Owner      `json:"owner"`
	Spec   api.JobSpec    `json:"spec"`
	Array  *api.ArraySpec `json:"array,omitempty"`
	Het    *api.HetPart   `json:"het,omitempty"`
	Hold   Hold           `json:"hold,omitempty"`
	Script PayloadRef     `json:"script,omitzero"`
	Env    PayloadRef     `json:"env,omitzero"`
}

// PayloadRef finds a script or an environment in the payload store.
type PayloadRef struct {
	Batch uint64 `json:"batch"`
	// Hash is keyed for each user, so it tells others nothing about the content.
	Hash string `json:"hash"`
}

// IsZero reports whether there is no payload.
func (r PayloadRef) IsZero() bool { return r.Hash == "" }

// Hold says why a job is held, and so who may release it.
type Hold string

// The holds.
const (
	NotHeld          Hold = ""
	HeldByUser       Hold = "user"
	HeldByAdmin      Hold = "admin"
	HeldAfterRequeue Hold = "requeue"
)

// ArraySplit gives some tasks of a waiting record a record of their own. Each of the two records
// then has the id of its highest task.
type ArraySplit struct {
	Job   uint64 `json:"job"`
	Tasks string `json:"tasks"`
}

// ArrayThrottled changes how many of an array's tasks may run at once. Zero lifts the limit.
type ArrayThrottled struct {
	Job      uint64 `json:"job"`
	Throttle int    `json:"throttle,omitempty"`
	By       Actor  `json:"by"`
}

// JobHeld keeps a job from starting. On a running job it takes effect after a requeue.
type JobHeld struct {
	Job  uint64 `json:"job"`
	Hold Hold   `json:"hold"`
	By   Actor  `json:"by"`
}

// JobReleased lifts a hold.
type JobReleased struct {
	Job uint64 `json:"job"`
	By  Actor  `json:"by"`
}

// JobUpdated replaces a job's specification.
type JobUpdated struct {
	Job  uint64      `json:"job"`
	Spec api.JobSpec `json:"spec"`
	// NewDependencies starts the job's dependencies afresh.
	NewDependencies bool  `json:"new_dependencies,omitempty"`
	By              Actor `json:"by"`
}

// JobAllocated gives a pending job its nodes, which begins a run.
type JobAllocated struct {
	Job       uint64      `json:"job"`
	Partition string      `json:"partition"`
	Shares    []api.Share `json:"shares"`
	// TimeLimit is set when backfill lowered the job's limit towards its --time-min.
	TimeLimit  int  `json:"time_limit,omitempty"`
	Backfilled bool `json:"backfilled,omitempty"`
}

// JobSignalled sends a signal to a running job.
type JobSignalled struct {
	Job    uint64 `json:"job"`
	Signal int    `json:"signal"`
	Batch  bool   `json:"batch,omitempty"`
	Full   bool   `json:"full,omitempty"`
	// Step, when set, sends it to that step alone.
	Step *int `json:"step,omitempty"`
	// Warning marks the signal that the job asked for ahead of its time limit.
	Warning bool  `json:"warning,omitempty"`
	By      Actor `json:"by,omitzero"`
}

// JobStopOrdered tells a running job to stop. A later order replaces it.
type JobStopOrdered struct {
	Job   uint64            `json:"job"`
	Cause nodeapi.StopCause `json:"cause"`
	By    Actor             `json:"by,omitzero"`
}

// StepStopOrdered tells one step to stop.
type StepStopOrdered struct {
	Step  nodeapi.RunID     `json:"step"`
	Cause nodeapi.StopCause `json:"cause"`
	By    Actor             `json:"by,omitzero"`
}

// JobSuspended freezes a running job and its clock. It gives up its CPUs, and keeps its memory.
type JobSuspended struct {
	Job uint64 `json:"job"`
	By  Actor  `json:"by"`
}

// JobResumed lets a suspended job run on. As in Slurm, it takes its CPUs back even if others now use them.
type JobResumed struct {
	Job uint64 `json:"job"`
	By  Actor  `json:"by"`
}

// JobPreempted chooses a running job to make way for another. It is suspended at once, or else is told
// to stop when its grace time is over. A second choice changes nothing.
type JobPreempted struct {
	Job uint64 `json:"job"`
	// For is the job that needs its place.
	For  uint64          `json:"for"`
	Mode api.PreemptMode `json:"mode"`
	// Grace is in seconds.
	Grace int `json:"grace,omitempty"`
}

// JobFinished ends a job, and frees what it held.
type JobFinished struct {
	Job    uint64       `json:"job"`
	State  api.JobState `json:"state"`
	Reason string       `json:"reason,omitempty"`
	// By is who cancelled the job.
	By Actor `json:"by,omitzero"`
}

// JobRequeued closes one attempt at a job and makes the job pending again.
type JobRequeued struct {
	Job uint64 `json:"job"`
	// Outcome is the state under which history keeps the closed attempt.
	Outcome api.JobState `json:"outcome"`
	// Delay is the seconds before the job may start again.
	Delay int   `json:"delay,omitempty"`
	By    Actor `json:"by,omitzero"`
}
