package cluster

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// waitKey is what dependent jobs wait on: a job or a whole array, or each task of an array.
type waitKey struct {
	id       uint64
	eachTask bool
}

func (w *Wait) key() waitKey { return waitKey{w.JobID, w.Task != nil || w.Kind == api.AfterCorr} }

func (w *Wait) open() bool { return w.Verdict == Unmet && w.From == 0 && w.Kind != api.Singleton }

func (s *State) startWaiting(job *Job) {
	job.Waits = nil
	for _, dependency := range job.Spec.Dependencies {
		job.Waits = append(job.Waits, Wait{Dependency: dependency})
	}
	s.watchDependencies(job)
}

// watchDependencies watches even a job that has ended, since a later event of the frame may requeue it.
// If none does, wakeWaiters drops the watch.
func (s *State) watchDependencies(job *Job) {
	for i := range job.Waits {
		if wait := &job.Waits[i]; wait.open() {
			key := wait.key()
			if s.waiters[key] = append(s.waiters[key], job); s.wholeEnded(key.id) {
				s.awakened = append(s.awakened, key)
			}
		}
	}
}

// wholeEnded reports whether a job has ended, or every task of an array.
func (s *State) wholeEnded(id uint64) bool {
	return s.progressOf(&Wait{Dependency: api.Dependency{JobID: id}}).ended
}

// awaken notes that jobs waiting on this one should look again. Those waiting on a whole array are
// left alone until its last task has started.
func (s *State) awaken(job *Job) {
	if len(s.waiters) == 0 {
		return
	}
	if job.Array == nil || job.ID != job.Family() {
		s.awakened = append(s.awakened, waitKey{job.ID, false}, waitKey{job.ID, true})
	}
	if job.Array != nil {
		s.awakened = append(s.awakened, waitKey{job.Family(), true})
		if job.Array.Pending == 0 {
			s.awakened = append(s.awakened, waitKey{job.Family(), false})
		}
	}
}

func (s *State) wakeWaiters() {
	woken := map[waitKey]bool{}
	for _, key := range s.awakened {
		if woken[key] || s.waiters[key] == nil {
			continue
		}
		woken[key] = true
		waiters := slices.DeleteFunc(s.waiters[key], func(job *Job) bool {
			return !slices.ContainsFunc(job.Waits, func(wait Wait) bool { return wait.open() && wait.key() == key })
		})
		for _, job := range waiters {
			s.recheck(job)
		}
		if s.waiters[key] = waiters; len(waiters) == 0 || s.wholeEnded(key.id) {
			delete(s.waiters, key)
		}
	}
	s.awakened = s.awakened[:0]
}

// progress is how far a job, a task or a whole array has come.
type progress struct {
	// begun is when it started or was cancelled. It is 0 until then.
	begun             int64
	ended             bool
	succeeded, failed bool
}

func (s *State) progressOf(wait *Wait) progress {
	array := s.arrays[wait.JobID]
	job := s.Job(wait.JobID)
	switch {
	case array != nil && wait.Task == nil:
		whole := progress{ended: array.finished(), succeeded: array.failed.Len() == 0, failed: array.failed.Len() > 0}
		if array.Pending == 0 {
			whole.begun = array.LastStart
		}
		return whole
	case array != nil:
		if job = s.recordOf(array, *wait.Task); job == nil {
			task := *wait.Task
			return progress{begun: 1, ended: true, succeeded: array.succeeded.Contains(task), failed: array.failed.Contains(task)}
		}
	case job == nil:
		return progress{begun: 1, ended: true} // It ended long ago, and how is no longer known.
	}
	single := progress{begun: job.EndTime, ended: job.State.Finished() && job.Staging == nil}
	single.succeeded, single.failed = job.State == api.Completed, single.ended && job.State != api.Completed
	if job.Run != nil {
		single.begun = job.Run.StartTime
	}
	return single
}

// judge brings a pending job's waits up to date, and reports whether any changed.
func (s *State) judge(job *Job) (changed bool) {
	for i := range job.Waits {
		wait := &job.Waits[i]
		before := wait.Verdict
		switch {
		case wait.Kind == api.Singleton:
			wait.Verdict = metIf(s.firstOfName(job), Unmet)
		case wait.Verdict != Unmet:
		case wait.Kind == api.AfterCorr:
			wait.Verdict = s.judgeCorresponding(job, wait)
		default:
			wait.Verdict = s.judgeOne(wait)
		}
		changed = changed || wait.Verdict != before
	}
	return changed
}

func metIf(condition bool, otherwise Verdict) Verdict {
	if condition {
		return Met
	}
	return otherwise
}

func (s *State) judgeOne(wait *Wait) Verdict {
	other := s.progressOf(wait)
	switch {
	case wait.Kind == api.After:
		if wait.From == 0 && other.begun != 0 {
			wait.From = other.begun + int64(wait.Delay)*60
		}
		return metIf(wait.From != 0 && wait.From <= s.Now(), Unmet)
	case !other.ended:
		return Unmet
	case wait.Kind == api.AfterOK || wait.Kind == api.AfterCorr:
		return metIf(other.succeeded, Failed)
	case wait.Kind == api.AfterNotOK:
		return metIf(other.failed, Failed)
	}
	return Met
}

// judgeCorresponding pairs a record's tasks with those of another array. Tasks whose partners have
// ended leave the record, since they no longer share its fate. A task without a partner waits for
// the whole array.
func (s *State) judgeCorresponding(job *Job, wait *Wait) Verdict {
	other := s.arrays[wait.JobID]
	if other == nil || job.Array == nil {
		return s.judgeOne(wait)
	}
	for _, outcome := range []Verdict{Met, Failed} {
		partners := &other.succeeded
		if outcome == Failed {
			partners = &other.failed
		}
		settled := job.Indices().Intersect(partners)
		if settled.Len() > 0 && job.Tasks != nil {
			s.split(job, settled)
		}
		if settled.Contains(job.Task) {
			return outcome
		}
	}
	return s.judgeOne(wait)
}

// Dependencies is how a pending job's dependencies stand as a whole.
func (j *Job) Dependencies() Verdict {
	var count [Failed + 1]int
	for i := range j.Waits {
		count[j.Waits[i].Verdict]++
	}
	switch {
	case count[Met] == len(j.Waits), j.Spec.AnyDependency && count[Met] > 0:
		return Met
	case count[Failed] == len(j.Waits), !j.Spec.AnyDependency && count[Failed] > 0:
		return Failed
	}
	return Unmet
}

// describeWaits lists the dependencies that are not met, as squeue prints them.
func (s *State) describeWaits(job *Job) string {
	if job.Dependencies() == Met {
		return ""
	}
	var parts []string
	for _, wait := range job.Waits {
		text := string(wait.Kind)
		switch {
		case wait.Verdict == Met:
			continue
		case wait.Task != nil:
			text += fmt.Sprintf(":%d_%d", wait.JobID, *wait.Task)
		case s.arrays[wait.JobID] != nil:
			text += fmt.Sprintf(":%d_*", wait.JobID)
		case wait.Kind != api.Singleton:
			text += fmt.Sprintf(":%d", wait.JobID)
		}
		if wait.Delay > 0 {
			text += fmt.Sprintf("+%d", wait.Delay)
		}
		parts = append(parts, text+[...]string{Unmet: "(unfulfilled)", Failed: "(failed)"}[wait.Verdict])
	}
	if job.Spec.AnyDependency {
		return strings.Join(parts, "?")
	}
	return strings.Join(parts, ",")
}

// CanDependOn reports whether a job may be given this dependency. An outcome can be asked for only
// while it is known, which is until MinJobAge after the job ended.
func (s *State) CanDependOn(dependency api.Dependency) bool {
	array := s.arrays[dependency.JobID]
	switch {
	case dependency.Kind == api.Singleton:
		return true
	case array != nil:
		return dependency.Task == nil || array.indices.Contains(*dependency.Task)
	case s.Job(dependency.JobID) != nil:
		return dependency.Task == nil
	}
	needsOutcome := dependency.Kind == api.AfterOK || dependency.Kind == api.AfterNotOK || dependency.Kind == api.AfterCorr
	return !needsOutcome && dependency.JobID < s.NextJobID()
}

// Circular reports whether giving a job these dependencies would make it wait for itself.
func (s *State) Circular(job *Job, dependencies []api.Dependency) bool {
	visited := map[uint64]bool{}
	for pending := slices.Clone(dependencies); len(pending) > 0; pending = pending[1:] {
		next := pending[0]
		if next.JobID == job.ID && next.Task == nil || next.JobID == job.Family() && (next.Task == nil || job.Indices().Contains(*next.Task)) {
			return true
		}
		if visited[next.JobID] {
			continue
		}
		visited[next.JobID] = true
		for other := range s.family(next.JobID) {
			for _, wait := range other.Waits {
				if wait.open() {
					pending = append(pending, wait.Dependency)
				}
			}
		}
	}
	return false
}
