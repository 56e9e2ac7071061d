package accounting

import (
	"maps"
	"slices"
	"sync"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/projections/clickhouse"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// backlog is what has been folded and not yet stored. It keeps only the latest of each attempt.
// The zero value is ready, and it is safe for concurrent use.
type backlog struct {
	mu   sync.Mutex
	jobs map[nodeapi.RunID]*clickhouse.Attempt
	rest remainder
}

// remainder is the part of a backlog that sacct's listing does not wait for.
type remainder struct {
	position events.Position
	// sealed is the state's PayloadsSealed.
	sealed   uint64
	steps    map[nodeapi.RunID]*clickhouse.Attempt
	payloads map[events.PayloadRef]struct{}
	// bytes is about the size of all that was added, jobs included.
	bytes int
}

// add notes what a frame changed, and returns the bytes added since takeRest.
func (b *backlog) add(state *cluster.State, changes *cluster.Changes) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.jobs == nil {
		b.jobs = map[nodeapi.RunID]*clickhouse.Attempt{}
	}
	if b.rest.steps == nil {
		b.rest.steps, b.rest.payloads = map[nodeapi.RunID]*clickhouse.Attempt{}, map[events.PayloadRef]struct{}{}
	}
	for _, closed := range changes.Closed {
		b.keep(state, closed)
	}
	for _, job := range changes.Jobs {
		b.keep(state, state.Record(job))
	}
	b.rest.position, b.rest.sealed = state.Position, state.PayloadsSealed
	return b.rest.bytes
}

// asKept leaves out of a record what history does not keep.
func asKept(state *cluster.State, record api.Record) api.Record {
	if record.Job.State == api.Running || record.Job.State == api.Completing {
		record.Job.EndTime = 0 // It was the time limit.
	}
	if !state.Config().Store.Comment {
		record.Job.Spec.Comment = ""
	}
	return record
}

func (b *backlog) keep(state *cluster.State, record api.Record) {
	attempt, store := &clickhouse.Attempt{Record: asKept(state, record), Sequence: state.Seq}, state.Config().Store
	job := &attempt.Job
	if current := state.Job(job.JobID); current != nil {
		attempt.ScriptHash, attempt.EnvHash = current.Script.Hash, current.Env.Hash
		b.keepPayload(current.Script, store.Script)
		b.keepPayload(current.Env, store.Env)
	}
	id := nodeapi.RunID{Job: job.JobID, Run: job.Restarts}
	if b.jobs[id] == nil {
		b.rest.bytes += attempt.Msgsize()
	}
	b.jobs[id] = attempt
	if len(attempt.Steps) > 0 {
		b.rest.steps[id] = attempt
	}
}

func (b *backlog) keepPayload(ref events.PayloadRef, wanted bool) {
	if wanted && !ref.IsZero() {
		b.rest.payloads[ref] = struct{}{}
	}
}

func (b *backlog) takeJobs() []*clickhouse.Attempt {
	b.mu.Lock()
	jobs := b.jobs
	b.jobs = nil
	b.mu.Unlock()
	return slices.Collect(maps.Values(jobs))
}

func (b *backlog) takeRest() remainder {
	b.mu.Lock()
	defer b.mu.Unlock()
	rest := b.rest
	b.rest = remainder{}
	return rest
}
