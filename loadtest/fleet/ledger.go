package main

import (
	"fmt"
	"sync"
)

// ledger sets the jobs that the cluster accepted against those that the nodes ran. It is safe for concurrent use.
type ledger struct {
	mu sync.Mutex
	// jobs is indexed by id.
	jobs            []entry
	accepts, starts int
}

type entry struct{ accepts, starts uint16 }

func (l *ledger) entry(job uint64) *entry {
	for uint64(len(l.jobs)) <= job {
		l.jobs = append(l.jobs, entry{})
	}
	return &l.jobs[job]
}

func (l *ledger) accepted(job uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entry(job).accepts++
	l.accepts++
}

func (l *ledger) ran(job uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entry(job).starts++
	l.starts++
}

func (l *ledger) totals() (accepts, starts int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.accepts, l.starts
}

// check names the first job that was not both accepted once and run once.
func (l *ledger) check() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for id, job := range l.jobs {
		if job != (entry{}) && job != (entry{1, 1}) {
			return fmt.Errorf("job %d was accepted %d times and ran %d times", id, job.accepts, job.starts)
		}
	}
	return nil
}
