package cluster

import (
	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// jobIndex remembers where a job is filed, so that it can be taken out again.
type jobIndex struct {
	dirty    bool
	duty     Duty
	attended bool
	// reported is the last frame whose Changes list the job.
	reported uint64
	wake     int64
	namedBy  *api.JobSpec
	places   []place
}

// reindex derives all of a job's index entries from its fields and the time.
func (s *State) reindex(job *Job) {
	job.index.dirty = false
	s.fileByName(job)
	var wake earliest
	runnable := false
	switch {
	case job.State == api.Pending:
		runnable = s.assess(job, &wake)
	case job.State.Finished() && s.Config().MinJobAge > 0:
		if s.expired(job, s.Now()) && job.index.reported != s.Seq {
			s.purge(job)
		} else {
			wake.offer(max(job.EndTime+int64(s.Config().MinJobAge), s.Now()) + 1)
		}
	}
	s.fileInQueues(job, runnable)
	s.fileDuty(job, s.dutyFor(job, &wake))
	s.fileAttended(job)
	s.setTimer(job, int64(wake))
}

// expired reports whether a job finished more than MinJobAge ago.
func (s *State) expired(job *Job, now int64) bool {
	age := int64(s.Config().MinJobAge)
	return job.State.Finished() && age > 0 && now > job.EndTime+age
}

// assess reports whether a pending job may start as soon as there is room.
func (s *State) assess(job *Job, wake *earliest) bool {
	if s.judge(job) {
		s.report(job)
	}
	for _, wait := range job.Waits {
		if wait.Verdict == Unmet {
			wake.offer(wait.From)
		}
	}
	eligible := job.EligibleTime
	if job.Hold != events.NotHeld || job.Dependencies() != Met {
		eligible = 0
	} else if eligible == 0 {
		eligible = max(s.Now(), job.Spec.Begin)
	}
	if eligible != job.EligibleTime {
		job.EligibleTime = eligible
		s.report(job)
	}
	return eligible != 0 && wake.reached(eligible, s.Now())
}

// earliest collects the next moment at which time alone changes something for a job.
type earliest int64

func (e *earliest) offer(moment int64) {
	if moment != 0 && (*e == 0 || moment < int64(*e)) {
		*e = earliest(moment)
	}
}

// reached reports whether a moment has come, and otherwise asks to be woken then.
func (e *earliest) reached(moment, now int64) bool {
	if moment > now {
		e.offer(moment)
	}
	return moment <= now
}

type timer struct {
	at  int64
	job *Job
}

func (a timer) less(b timer) bool { return a.at < b.at || a.at == b.at && a.job.ID < b.job.ID }

func (s *State) setTimer(job *Job, at int64) {
	if at == job.index.wake {
		return
	}
	if job.index.wake != 0 {
		s.timers.Delete(timer{job.index.wake, job})
	}
	if job.index.wake = at; at != 0 {
		s.timers.Set(timer{at, job})
	}
}

func (s *State) fireTimers() {
	s.timers.Scan(func(t timer) bool {
		if t.at <= s.Now() {
			s.recheck(t.job)
		}
		return t.at <= s.Now()
	})
}

// NextTimer is when time alone will next change something, or 0. Log time moves only with frames,
// so scheduling appends one then.
func (s *State) NextTimer() int64 {
	next, _ := s.timers.Min()
	return next.at
}
