package cluster

import (
	"iter"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// stagedIn reports whether a job's data lets it start.
func (j *Job) stagedIn() bool { return j.Staging == nil || j.Staging.Began && j.Staging.Next == "" }

// StagingDue is the function of burst_buffer.lua that should be running for a job that holds no nodes.
func (j *Job) StagingDue() (id nodeapi.ScriptID, due bool) {
	if j.Staging == nil || j.Staging.Next == "" || j.Staging.Failure != "" || j.Active() {
		return id, false
	}
	return nodeapi.ScriptID{RunID: nodeapi.RunID{Job: j.ID}, Script: j.Staging.Next}, true
}

// Staged yields the jobs that have a burst buffer or wait for one, in order of id.
func (s *State) Staged() iter.Seq[*Job] {
	return func(yield func(*Job) bool) {
		s.staged.Scan(func(_ uint64, job *Job) bool { return yield(job) })
	}
}

// WantsBuffer reports whether nothing but the lack of its burst buffer keeps a job from being staged in.
func (s *State) WantsBuffer(job *Job) bool {
	return job.State == api.Pending && job.Staging != nil && !job.Staging.Began && job.EligibleTime != 0 && job.EligibleTime <= s.Now()
}

// wantBuffer is for a job that becomes pending. One that is requeued from a run keeps the buffer that it has.
func (j *Job) wantBuffer() {
	if j.Spec.Buffer != nil && j.Staging == nil && j.Array == nil {
		j.Staging = &Staging{}
	}
}

func (s *State) stagingBegan(e *events.StagingBegan) {
	if job := s.Job(e.Job); job != nil && job.State == api.Pending && job.Staging != nil && !job.Staging.Began {
		job.Staging.Began, job.Staging.Next = true, nodeapi.BufferSetup
		s.touch(job)
	}
}

func (s *State) stagingHurried(e *events.StagingHurried) {
	if job := s.Job(e.Job); job != nil && job.Staging != nil {
		if job.Staging.Hurry = true; job.Staging.Next == nodeapi.BufferDataOut {
			job.Staging.Next, job.Staging.Failure = nodeapi.BufferTeardown, ""
		}
		s.touch(job)
	}
}

// stageEnded keeps the buffer after a failure, since it may hold the only copy of a job's results.
func (s *State) stageEnded(job *Job, failure *nodeapi.ScriptFailure) {
	switch staging := job.Staging; {
	case staging.Next == nodeapi.BufferTeardown:
		if job.Staging = nil; job.State == api.Pending {
			job.wantBuffer()
		}
		s.awaken(job)
	case failure != nil:
		if staging.Failure = "burst_buffer/lua: " + string(staging.Next) + ": " + failure.Error(); job.State == api.Pending {
			job.Hold = events.HeldByAdmin
		}
	case staging.Next == nodeapi.BufferSetup:
		staging.Next = nodeapi.BufferDataIn
	case staging.Next == nodeapi.BufferDataIn:
		staging.Next = ""
	default:
		staging.Next = nodeapi.BufferTeardown
	}
}

// stageOut is for a job that finishes.
func (j *Job) stageOut() {
	switch staging := j.Staging; {
	case staging == nil || !staging.Began:
		j.Staging = nil
	case staging.Next == "" && !staging.Hurry && (j.Run != nil || j.Restarts > 0):
		staging.Next = nodeapi.BufferDataOut
	case staging.Next != nodeapi.BufferDataOut:
		staging.Next, staging.Failure = nodeapi.BufferTeardown, ""
	}
}

func (j *Job) stagingReason() string {
	if j.Staging.Began {
		return "BurstBufferStageIn"
	}
	return "BurstBufferResources"
}
