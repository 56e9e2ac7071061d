package cluster

import (
	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func (s *State) submitted(e *events.JobSubmitted) {
	job := &Job{
		ID: e.Job, Owner: s.pool.owner(&e.Owner), Spec: s.pool.spec(e.Job, &e.Spec), Script: e.Script, Env: e.Env,
		Het: e.Het, Hold: e.Hold, SubmitTime: s.Now(),
	}
	if e.Job < s.nextJobID || e.Array != nil && !s.makeArray(job, e.Array) {
		return
	}
	s.pool.sharePayloads(job)
	job.wantBuffer()
	s.issue(e.Job, e.Job+uint64(job.Count()))
	s.Counts.Submitted += int64(job.Count())
	s.jobs.Set(job.ID, job)
	s.startWaiting(job)
	s.enter(job, api.Pending)
}

// enter moves a job to a state, and keeps every count in step.
func (s *State) enter(job *Job, state api.JobState) {
	s.tally(job, -1)
	job.State = state
	s.tally(job, +1)
	s.touch(job)
	s.awaken(job)
	s.changes.Transitions = append(s.changes.Transitions, Transition{job, state})
}

func (s *State) tally(job *Job, sign int) {
	switch {
	case job.State == api.Pending:
		s.Counts.Pending += int64(sign * job.Count())
	case job.Active():
		s.Counts.Running += int64(sign)
	}
	if job.Array != nil {
		job.Array.tally(job, sign)
	}
}

func (s *State) setHold(id uint64, hold events.Hold) {
	if job := s.Job(id); job != nil {
		if job.Hold = hold; hold == events.NotHeld && job.Staging != nil {
			job.Staging.Failure = "" // The stage that failed is tried again.
		}
		s.touch(job)
	}
}

func (s *State) updated(e *events.JobUpdated) {
	job := s.Job(e.Job)
	if job == nil {
		return
	}
	if job.Active() {
		s.holdLicenses(job.Spec.Terms, -1)
		s.holdLicenses(&e.Spec, +1)
		job.Run.Warned = job.Run.Warned && e.Spec.TimeLimit == job.Spec.TimeLimit
	} else if job.State == api.Pending && e.Spec.Begin != job.Spec.Begin {
		job.EligibleTime = 0
	}
	job.Spec = s.pool.spec(job.ID, &e.Spec)
	if e.NewDependencies && job.State == api.Pending {
		s.startWaiting(job)
	}
	s.touch(job)
}

func (s *State) allocated(e *events.JobAllocated) {
	job := s.Job(e.Job)
	if job == nil || job.State != api.Pending || job.Count() != 1 || len(e.Shares) == 0 {
		return
	}
	if e.TimeLimit != 0 {
		s.amend(job, func(spec *api.JobSpec) { spec.TimeLimit = e.TimeLimit })
	}
	if job.Array != nil {
		job.Array.single(job)
		job.Array.LastStart = s.Now()
	}
	job.Waits = nil
	job.Run = &Run{Partition: e.Partition, Shares: e.Shares, StartTime: s.Now(), Backfilled: e.Backfilled, Predicted: s.predict(job)}
	job.Run.Booting, job.Run.Owed, job.Run.HourlyCost = s.needsBoot(e.Shares), s.scriptsFor(job, e.Shares), s.hourlyCost(e.Shares)
	job.EligibleTime = notAfter(job.EligibleTime, s.Now())
	s.occupy(job, +1)
	s.Counts.Started++
	if e.Backfilled {
		s.Counts.Backfilled++
	}
	s.enter(job, api.Running)
}

// notAfter returns moment if it is set and not after limit, and otherwise limit.
func notAfter(moment, limit int64) int64 {
	if moment == 0 {
		return limit
	}
	return min(moment, limit)
}

// occupy takes or gives back what a job's run holds.
func (s *State) occupy(job *Job, sign int) {
	s.holdLicenses(job.Spec.Terms, sign)
	s.holdShares(job, sign)
	s.ordersChanged(job.Run.Shares)
}

func (s *State) holdShares(job *Job, sign int) {
	for _, share := range job.Run.Shares {
		index, found := s.Site.NodeIndex(share.Node)
		if !found {
			continue
		}
		node := s.Nodes[index]
		if node.Held = node.Held.Plus(s.HeldBy(job, index, share), sign); sign > 0 {
			node.jobs.Set(job.ID, job)
		} else {
			node.jobs.Delete(job.ID)
			node.LastBusy = s.Now()
		}
	}
}

// HeldBy is what one of a job's shares takes of its node. A suspended job lets go of its CPUs only.
func (s *State) HeldBy(job *Job, node int, share api.Share) placement.Held {
	if job.State == api.Suspended {
		share.CPUs, share.Sockets = 0, nil
	}
	return s.Site.Held(node, &share)
}

func (s *State) holdLicenses(spec *api.JobSpec, sign int) {
	for _, license := range spec.Licenses {
		s.licensesUsed[license.Name] += sign * license.Count
	}
}

func (s *State) finished(e *events.JobFinished) {
	job := s.Job(e.Job)
	if job == nil || job.State.Finished() || !e.State.Finished() {
		return
	}
	s.closeAttempt(job)
	s.learn(job)
	if job.Reason = e.Reason; e.Reason == "" && job.State == api.Pending {
		job.Reason = s.ownReason(job)
	}
	job.Waits = nil
	if !e.By.IsZero() {
		job.CancelledBy = &e.By.UID
	}
	switch count := int64(job.Count()); e.State {
	case api.Completed:
		s.Counts.Completed += count
	case api.Cancelled:
		s.Counts.Cancelled += count
	default:
		s.Counts.Failed += count
	}
	if job.Array != nil && job.Run == nil {
		job.Array.LastStart = s.Now()
	}
	job.stageOut()
	s.enter(job, e.State)
}

// closeAttempt frees what an unfinished job holds, and notes when it ended.
func (s *State) closeAttempt(job *Job) {
	job.EndTime = s.Now()
	if job.Active() {
		s.resume(job)
		s.closeSteps(job)
		job.Run.Booting, job.Run.Owed = false, nil
		s.occupy(job, -1)
		job.EndTime = notAfter(job.Run.EndTime, s.Now())
	}
}

func (s *State) requeued(e *events.JobRequeued) {
	job := s.Job(e.Job)
	if job == nil || job.State == api.Pending {
		return
	}
	if job.Active() {
		s.closeAttempt(job)
	}
	closed := s.Record(job)
	closed.Job.State, closed.Job.EndTime = e.Outcome, job.EndTime
	s.changes.Closed = append(s.changes.Closed, closed)
	s.changes.Transitions = append(s.changes.Transitions, Transition{job, api.Requeued})

	if e.Delay > 0 {
		s.amend(job, func(spec *api.JobSpec) { spec.Begin = s.Now() + int64(e.Delay) })
	}
	job.Restarts++
	job.wantBuffer()
	job.Run, job.Reason, job.CancelledBy = nil, "", nil
	job.SubmitTime, job.EligibleTime, job.EndTime = s.Now(), 0, 0
	s.enter(job, api.Pending)
}
