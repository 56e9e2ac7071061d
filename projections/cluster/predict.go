package cluster

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// learn keeps the run time of a job that has ended.
func (s *State) learn(job *Job) {
	if run := job.Run; s.Config().Scheduler.BackfillPredict && run != nil {
		last := s.runTimes[job.Owner.User]
		s.runTimes[job.Owner.User] = [2]int64{max(job.EndTime-run.StartTime-run.SuspendedSeconds, 1), last[0]}
	}
}

// predict is the mean of the last two run times of the job's user, in seconds. It is 0 where the job is
// planned by its time limit.
func (s *State) predict(job *Job) int64 {
	spec := job.Spec
	if !s.Config().Scheduler.BackfillPredict || spec.TimeMin != 0 || spec.Deadline != 0 {
		return 0
	}
	last := s.runTimes[job.Owner.User]
	mean := (last[0] + cmp.Or(last[1], last[0])) / 2
	if spec.TimeLimit != api.Unlimited && mean >= int64(spec.TimeLimit)*60 {
		return 0
	}
	return mean
}

// expectedEnd is when an active job is taken to free its resources, or 0 for never.
func (s *State) expectedEnd(job *Job, now int64) int64 {
	run, end := job.Run, earliest(job.Limit())
	if end.offer(s.reservedUntil(job)); job.State == api.Completing {
		return now + int64(s.Config().KillWait)
	}
	if job.Leaving() && run.Preemption != nil {
		end.offer(run.Preemption.Time + int64(run.Preemption.Grace))
	}
	// A job that has outlived its prediction is taken to run to its limit.
	if predicted := run.StartTime + run.SuspendedSeconds + run.Predicted; run.Predicted != 0 && predicted > now {
		end.offer(predicted)
	}
	return int64(end)
}

func (s *State) savedRunTimes() (saved []savedRunTimes) {
	for _, user := range slices.Sorted(maps.Keys(s.runTimes)) {
		saved = append(saved, savedRunTimes{User: user, Seconds: s.runTimes[user]})
	}
	return saved
}
