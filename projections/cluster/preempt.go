package cluster

import (
	"iter"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/policy"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func (s *State) preempted(e *events.JobPreempted) {
	job := s.Job(e.Job)
	if job == nil || job.State != api.Running || job.Run.End != nil || job.Run.Preemption != nil {
		return
	}
	job.Run.Preemption = &Preemption{For: e.For, Mode: e.Mode, Time: s.Now(), Grace: e.Grace}
	if s.touch(job); e.Mode == api.PreemptSuspend {
		s.suspended(&events.JobSuspended{Job: e.Job})
	}
}

// Leaving reports whether the job will soon give up its allocation, whatever its time limit.
func (j *Job) Leaving() bool {
	return j.State == api.Completing || j.Run.End != nil || j.Run.Preemption != nil && j.Run.Preemption.Mode != api.PreemptSuspend
}

// Preempts reports whether a job that waits in a partition may take an active one's place, at once or
// when that is no longer exempt. Heterogeneous jobs take no part, and no job reaches across a reservation.
func (s *State) Preempts(job *Job, member *policy.Member, victim *Job) bool {
	return job.Het == nil && victim.Het == nil && job.Spec.Reservation == victim.Spec.Reservation &&
		member.Preempts(victim.Member(), func() bool { return s.Priority(job) > s.agedPriority(victim) })
}

// agedPriority is the most that a running job could have if it were requeued, so that two jobs of one QOS
// cannot preempt each other in turn.
func (s *State) agedPriority(job *Job) int64 { return s.Priority(job) + s.Config().Priority.WeightAge }

// ExemptUntil is when an active job may first be preempted.
func (j *Job) ExemptUntil() int64 { return j.Run.StartTime + int64(j.Member().Preemption.Exempt) }

// Displaced yields the jobs that preemption has suspended, in order of id.
func (s *State) Displaced() iter.Seq[*Job] {
	return func(yield func(*Job) bool) {
		s.displaced.Scan(func(_ uint64, job *Job) bool { return yield(job) })
	}
}

// owedTo counts, by node, the CPUs of the displaced jobs that a job may not preempt.
func (s *State) owedTo(job *Job, partition string) (owed map[int]int) {
	if s.displaced.Len() == 0 {
		return nil
	}
	member, owed := s.Member(job, partition), map[int]int{}
	for victim := range s.Displaced() {
		for _, share := range victim.Run.Shares {
			if node, known := s.Site.NodeIndex(share.Node); known && !s.Preempts(job, member, victim) {
				owed[node] += share.CPUs
			}
		}
	}
	return owed
}
