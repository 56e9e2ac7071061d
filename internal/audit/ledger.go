package audit

import (
	"fmt"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/taskset"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// ledger is the verifier's own account of jobs and of what they hold.
//
// It is strict about each service's own decisions, and allows what follows from two services
// writing at once: a report may come after its run was closed, and a run's end may be told twice.
type ledger struct {
	stock
	seq       uint64
	nextID    uint64
	submitted int
	jobs      map[uint64]*account
	// arrays are in order of id.
	arrays []*array
	// grown are the running jobs that the frame resumed or updated. Either may overcommit, so they
	// count only against the allocations of later frames.
	grown []*account
}

// account is one job, or several tasks of an array that share their fate so far.
type account struct {
	licenses []api.License
	array    *array
	tasks    *taskset.Set
	// holding is nil unless the job has an allocation.
	holding *holding
	// run counts requeues. Runs below allocated have had nodes, and those below started have begun.
	run, allocated, started int
	startedIn, endedIn      uint64
}

func newLedger() *ledger { return &ledger{stock: newStock(), jobs: map[uint64]*account{}} }

func (l *ledger) enter(entry *events.Entry) error {
	l.seq = entry.Seq
	for _, event := range entry.Events {
		if err := l.book(event); err != nil {
			return err
		}
	}
	for _, job := range l.grown {
		if held := job.holding; held != nil {
			l.count(held, -1)
			held.licenses, held.suspended, held.resumed = job.licenses, held.suspended && !held.resumed, false
			l.count(held, +1)
		}
	}
	l.grown = l.grown[:0]
	return nil
}

func (l *ledger) book(event events.Event) error {
	switch e := event.(type) {
	case *events.Configured:
		l.configure(&e.Config)
	case *events.NodesRedefined:
		l.define(e.Nodes)
	case *events.NodesCreated:
		l.define(e.Nodes)
	case *events.JobSubmitted:
		return l.submit(e)
	case *events.ArraySplit:
		return l.on(e.Job, func(job *account) error { return l.split(job, e.Tasks) })
	case *events.JobAllocated:
		return l.on(e.Job, func(job *account) error { return l.allocate(job, e.Shares) })
	case *events.JobUpdated:
		return l.on(e.Job, func(job *account) error {
			job.array.update(&e.Spec)
			job.licenses, l.grown = e.Spec.Licenses, append(l.grown, job)
			return nil
		})
	case *events.JobSuspended:
		return l.on(e.Job, l.suspend)
	case *events.JobPreempted:
		if e.Mode == api.PreemptSuspend {
			return l.on(e.Job, l.suspend)
		}
	case *events.JobResumed:
		return l.on(e.Job, l.resume)
	case *events.JobFinished:
		return l.on(e.Job, func(job *account) error { return l.finish(job, e.State) })
	case *events.JobRequeued:
		return l.on(e.Job, l.requeue)
	case *events.RunStarted:
		return l.onRun(e.Run, func(job *account) error { return l.start(job, e.Run.Run) })
	case *events.RunEnded:
		return l.onRun(e.Run, func(*account) error { return nil })
	case *events.StepCreated:
		return l.onRun(e.Step, func(job *account) error { return job.createStep(e.Step) })
	}
	return nil
}

// on books something on a job. The error of book follows "job N ".
func (l *ledger) on(id uint64, book func(*account) error) error {
	job := l.jobs[id]
	if job == nil {
		job = l.looseTask(id)
	}
	if job == nil {
		return fmt.Errorf("job %d was never submitted", id)
	}
	if err := book(job); err != nil {
		return fmt.Errorf("job %d %w", id, err)
	}
	return nil
}

func (l *ledger) onRun(id nodeapi.RunID, book func(*account) error) error {
	return l.on(id.Job, func(job *account) error {
		if job.allocated == 0 || id.Run >= job.allocated && !job.loose() {
			return fmt.Errorf("has a report on run %d, which was never given nodes", id.Run)
		}
		return book(job)
	})
}

func (l *ledger) submit(e *events.JobSubmitted) error {
	if e.Job < l.nextID {
		return fmt.Errorf("job id %d is reused: ids up to %d had been given out", e.Job, l.nextID-1)
	}
	job, count := &account{licenses: e.Spec.Licenses}, 1
	if e.Array != nil {
		indices, err := taskset.Parse(e.Array.Tasks)
		if err != nil || indices.Len() == 0 {
			return fmt.Errorf("array %d has the unreadable tasks %.40q", e.Job, e.Array.Tasks)
		}
		job.array = &array{id: e.Job, indices: indices, licenses: e.Spec.Licenses, loose: followsTasks(&e.Spec)}
		job.tasks, count, l.arrays = indices.Clone(), indices.Len(), append(l.arrays, job.array)
	}
	l.jobs[e.Job], l.nextID, l.submitted = job, e.Job+uint64(count), l.submitted+count
	return nil
}

func (l *ledger) allocate(job *account, shares []api.Share) error {
	switch {
	case job.holding != nil:
		return fmt.Errorf("is allocated twice: it has held nodes since frame %d", job.holding.since)
	case job.endedIn != 0:
		return fmt.Errorf("is allocated after it ended in frame %d", job.endedIn)
	case job.tasks != nil && job.tasks.Len() > 1 && !job.loose():
		return fmt.Errorf("gets one allocation for %d tasks", job.tasks.Len())
	}
	job.holding, job.allocated = &holding{since: l.seq, shares: shares, licenses: job.licenses}, job.run+1
	l.count(job.holding, +1)
	return l.checkRoom(job.holding)
}

func (l *ledger) suspend(job *account) error {
	if held := job.holding; held != nil {
		l.count(held, -1)
		held.suspended, held.resumed = true, false
		l.count(held, +1)
	}
	return nil
}

func (l *ledger) resume(job *account) error {
	if job.holding != nil {
		job.holding.resumed, l.grown = true, append(l.grown, job)
	}
	return nil
}

func (l *ledger) release(job *account) {
	if job.holding != nil {
		l.count(job.holding, -1)
		job.holding = nil
	}
}

func (l *ledger) finish(job *account, state api.JobState) error {
	if job.endedIn != 0 {
		return fmt.Errorf("ends twice: it had ended in frame %d", job.endedIn)
	}
	if !state.Finished() {
		return fmt.Errorf("ends as %s, which is no end", state)
	}
	l.release(job)
	job.endedIn = l.seq
	return nil
}

func (l *ledger) requeue(job *account) error {
	if job.holding == nil && job.endedIn == 0 && !job.loose() {
		return fmt.Errorf("is requeued while it waits for run %d", job.run)
	}
	l.release(job)
	job.run, job.endedIn = job.run+1, 0
	return nil
}

// start allows one frame to tell of a start twice, since an agent's request and its retry can
// meet in one round.
func (l *ledger) start(job *account, run int) error {
	if run+1 == job.started && job.startedIn != l.seq {
		return fmt.Errorf("starts run %d twice: it had started in frame %d", run, job.startedIn)
	}
	if run >= job.started {
		job.started, job.startedIn = run+1, l.seq
	}
	return nil
}

func (a *account) createStep(id nodeapi.RunID) error {
	if a.holding == nil || id.Run != a.run {
		return nil // The step crossed the end of its run.
	}
	number, _ := id.Step()
	if number < a.holding.nextStep {
		return fmt.Errorf("reuses step number %d", number)
	}
	a.holding.nextStep = number + 1
	return nil
}
