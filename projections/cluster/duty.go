package cluster

import (
	"iter"
	"slices"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// Duty is a decision that scheduling owes a job.
type Duty uint8

// The duties.
const (
	NoDuty Duty = iota
	// Conclude means that the job's run has ended.
	Conclude
	// Evacuate means that one of the job's nodes is down, or one of its GPUs has failed.
	Evacuate
	// Warn means that the job's --signal is due.
	Warn
	// TimeOut means that the job has used up its time.
	TimeOut
	// MissDeadline means that the job can no longer end by its deadline.
	MissDeadline
	// DropDependent means that the job's dependencies have failed, and it asked to be cancelled then.
	DropDependent
	// DropAbandoned means that the job is interactive, and its client has gone.
	DropAbandoned
	// TimeOutSteps means that some of the job's steps have used up their own time.
	TimeOutSteps
	// DropIdle means that the job has left its GPUs idle for too long.
	DropIdle
	// Evict means that the job has been preempted, and its grace time is over.
	Evict
)

// Duties yields the jobs that are owed a decision, in order of id.
func (s *State) Duties() iter.Seq2[*Job, Duty] {
	return func(yield func(*Job, Duty) bool) {
		s.duties.Scan(func(_ uint64, job *Job) bool { return yield(job, job.index.duty) })
	}
}

func (s *State) fileDuty(job *Job, duty Duty) {
	if duty != NoDuty {
		s.duties.Set(job.ID, job)
	} else if job.index.duty != NoDuty {
		s.duties.Delete(job.ID)
	}
	job.index.duty = duty
}

func (s *State) dutyFor(job *Job, wake *earliest) Duty {
	switch {
	case job.State.Finished():
		return NoDuty
	case job.Active() && job.Run.End != nil && len(job.Run.open)+len(job.Run.Owed) == 0:
		return Conclude
	case job.Active() && job.Run.End != nil, job.State == api.Completing:
		return NoDuty
	case job.Abandoned:
		return DropAbandoned
	case job.State == api.Pending:
		return s.pendingDuty(job, wake)
	}
	return s.runningDuty(job, wake)
}

func (s *State) pendingDuty(job *Job, wake *earliest) Duty {
	spec := job.Spec
	if job.Dependencies() == Failed && (spec.KillOnInvalidDep || s.Config().KillInvalidDepend) {
		return DropDependent
	}
	shortest := max(spec.TimeLimit, 0)
	if spec.TimeMin > 0 {
		shortest = spec.TimeMin
	}
	if spec.Deadline != 0 && wake.reached(spec.Deadline-int64(shortest)*60+1, s.Now()) {
		return MissDeadline
	}
	return NoDuty
}

func (s *State) runningDuty(job *Job, wake *earliest) Duty {
	if slices.ContainsFunc(job.Run.Shares, func(share api.Share) bool {
		node := s.Node(share.Node)
		return node == nil || node.Down
	}) || s.failedGPU(job) != "" {
		return Evacuate
	}
	if job.Run.IdleVerdict > 0 {
		return DropIdle
	}
	if p := job.Run.Preemption; p != nil && job.Leaving() && wake.reached(p.Time+int64(p.Grace), s.Now()) {
		return Evict
	}
	if until := s.reservedUntil(job); until != 0 && wake.reached(until, s.Now()) {
		return TimeOut
	}
	if job.State == api.Suspended || job.Run.Booting {
		return NoDuty
	}
	if job.Member().Preemption.Mode != "" {
		wake.reached(job.ExemptUntil(), s.Now()) // A job that waits to preempt it needs a round then.
	}
	for _, step := range job.Run.open {
		if limit := step.Limit(); limit != 0 && wake.reached(limit, s.Now()) {
			return TimeOutSteps
		}
	}
	limit := job.Limit()
	if limit == 0 {
		return NoDuty
	}
	if warning := job.Spec.Warning; warning != nil && !job.Run.Warned && wake.reached(limit-int64(warning.Seconds), s.Now()) {
		return Warn
	}
	grace := s.Config().OverTimeLimit
	if partition := s.Site.Partition(job.Run.Partition); partition != nil && partition.OverTimeLimit != nil {
		grace = *partition.OverTimeLimit
	}
	// Times are whole seconds, so one more makes sure that the job has had all of its time.
	if grace != api.Unlimited && wake.reached(limit+int64(grace)*60+1, s.Now()) {
		return TimeOut
	}
	return NoDuty
}
