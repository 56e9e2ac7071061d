package cluster

import (
	"github.com/tidwall/btree"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/policy"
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
	ended    int64
	namedBy  *Spec
	places   *place
	charge   *policy.Charge
}

// reindex derives all of a job's index entries from its fields and the time.
func (s *State) reindex(job *Job) {
	job.index.dirty = false
	s.fileByName(job)
	s.boot(job)
	var wake earliest
	runnable := job.State == api.Pending && s.assess(job, &wake) && s.reservationReason(job, &wake) == "" && job.stagedIn()
	s.fileInLedger(job)
	s.fileInQueues(job, runnable, &wake)
	s.fileDuty(job, s.dutyFor(job, &wake))
	s.fileAttended(job)
	fileIf(&s.insiders, job, job.Active() && job.Spec.Reservation != "")
	fileIf(&s.displaced, job, job.State == api.Suspended && job.Run.Preemption != nil && job.Run.Preemption.Mode == api.PreemptSuspend)
	s.fileScripted(job)
	fileIf(&s.staged, job, job.Staging != nil)
	s.fileFinished(job)
	setTimer(s.timers, &job.index.wake, job, int64(wake))
}

// fileIf keeps a job in an index for as long as it belongs there. Such an index is usually empty.
func fileIf(index *btree.Map[uint64, *Job], job *Job, belongs bool) {
	if belongs {
		index.Set(job.ID, job)
	} else if index.Len() > 0 {
		index.Delete(job.ID)
	}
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
	if eligible != 0 && job.Spec.Resources.Switches > 0 && wake.reached(eligible+int64(job.Spec.SwitchWait), s.Now()) {
		s.amend(job, func(spec *api.JobSpec) { spec.Resources.Switches = 0 })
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

// setTimer moves a job from the moment under which it is filed to another. Zero is none.
func setTimer(timers *btree.BTreeG[timer], filed *int64, job *Job, at int64) {
	if at == *filed {
		return
	}
	if *filed != 0 {
		timers.Delete(timer{*filed, job})
	}
	if *filed = at; at != 0 {
		timers.Set(timer{at, job})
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
	first, _ := s.timers.Min()
	next := earliest(first.at)
	next.offer(s.nextExpiry())
	next.offer(s.nextBoundary)
	// Usage decays with time alone, which changes fair shares and may free a job from a limit.
	if config := s.Config(); (config.Priority.WeightFairShare > 0 || config.Enforce.Limits) && s.QueueLength() > 0 {
		next.offer(s.nextRanking())
	}
	return int64(next)
}
