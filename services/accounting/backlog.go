package accounting

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/projections/clickhouse"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// backlog is what has been folded and not yet stored. It keeps only the latest of each attempt and step.
// The zero value is ready, and it is safe for concurrent use.
type backlog struct {
	mu   sync.Mutex
	jobs map[nodeapi.RunID]*clickhouse.Attempt
	// order has the same attempts as they came, which is nearly the table's order.
	order []*clickhouse.Attempt
	steps map[stepKey]*clickhouse.StepRow
	// stepsApart says that sacct would look among the step rows for the steps of one of jobs.
	stepsApart bool
	nodes      nodeHistory
	rest       remainder
}

// spareAttempts have been stored. Each takes more than a kilobyte, so they are used again.
var spareAttempts = sync.Pool{New: func() any { return new(clickhouse.Attempt) }}

type stepKey struct {
	attempt nodeapi.RunID
	step    string
}

// remainder is the part of a backlog that sacct's listing does not wait for.
type remainder struct {
	position events.Position
	// sealed is the state's PayloadsSealed.
	sealed   uint64
	payloads map[events.PayloadRef]struct{}
	// bytes is about the size of all that was added, jobs and steps included.
	bytes int
}

// add notes what a frame changed, and returns the bytes added since takeRest.
func (b *backlog) add(state *cluster.State, changes *cluster.Changes) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.jobs == nil {
		b.jobs = map[nodeapi.RunID]*clickhouse.Attempt{}
	}
	if b.steps == nil {
		b.steps = map[stepKey]*clickhouse.StepRow{}
	}
	if b.rest.payloads == nil {
		b.rest.payloads = map[events.PayloadRef]struct{}{}
	}
	for _, closed := range changes.Closed {
		b.keep(state, closed)
		for _, step := range closed.Steps { // An imported job's are not among changes.Steps.
			b.keepStep(nodeapi.RunID{Job: closed.Job.JobID, Run: closed.Job.Restarts}, step)
		}
	}
	for _, job := range changes.Jobs {
		b.keep(state, state.Record(job))
	}
	for _, change := range changes.Steps {
		b.keepStep(change.Attempt, change.Step.Record())
	}
	b.nodes.add(state, changes)
	b.rest.position, b.rest.sealed = state.Position, state.PayloadsSealed
	return b.rest.bytes
}

// asKept leaves out of a record what history does not keep.
func asKept(state *cluster.State, record api.Record) api.Record {
	if record.Job.State.Active() {
		record.Job.EndTime = 0 // It was the time limit.
	}
	if !state.Config().Store.Comment {
		record.Job.Spec.Comment = ""
	}
	return record
}

func (b *backlog) keep(state *cluster.State, record api.Record) {
	id, store := nodeapi.RunID{Job: record.Job.JobID, Run: record.Job.Restarts}, state.Config().Store
	attempt, known := b.jobs[id]
	if !known {
		attempt = spareAttempts.Get().(*clickhouse.Attempt)
		b.jobs[id], b.order = attempt, append(b.order, attempt)
	}
	*attempt = clickhouse.Attempt{Record: asKept(state, record), Sequence: state.Seq}
	if current := state.Job(id.Job); current != nil {
		attempt.ScriptHash, attempt.EnvHash = current.Script.Hash, current.Env.Hash
		b.keepPayload(current.Script, store.Script)
		b.keepPayload(current.Env, store.Env)
	}
	if !known {
		b.rest.bytes += attempt.Msgsize()
	}
	b.stepsApart = b.stepsApart || attempt.StepsApart > 0
	if len(attempt.Steps) > 0 && attempt.Steps[0].StepID == api.BatchStep {
		b.keepStep(id, attempt.Steps[0])
	}
}

// keepStep comes after keep has been called for the step's attempt.
func (b *backlog) keepStep(attempt nodeapi.RunID, step api.Step) {
	key := stepKey{attempt, step.StepID}
	if b.steps[key] == nil {
		b.rest.bytes += step.Msgsize()
	}
	b.steps[key] = b.jobs[attempt].StepRow(step)
}

func (b *backlog) keepPayload(ref events.PayloadRef, wanted bool) {
	if wanted && !ref.IsZero() {
		b.rest.payloads[ref] = struct{}{}
	}
}

// writeRows stores the jobs, and the steps too if allSteps is set or sacct needs them.
func (b *backlog) writeRows(ctx context.Context, db *clickhouse.DB, allSteps bool) error {
	var steps map[stepKey]*clickhouse.StepRow
	b.mu.Lock()
	jobs := b.order
	var nodes []clickhouse.NodeRow
	if allSteps {
		nodes, b.nodes.rows = b.nodes.rows, nil
	}
	if allSteps || b.stepsApart {
		steps, b.steps = b.steps, nil
	}
	b.jobs, b.order, b.stepsApart = nil, nil, false
	b.mu.Unlock()
	if err := db.WriteNodes(ctx, nodes); err != nil {
		return err
	}
	// Steps go first, so that no reader finds a job without them.
	if err := db.WriteSteps(ctx, slices.Collect(maps.Values(steps))); err != nil {
		return err
	}
	err := db.WriteJobs(ctx, jobs)
	for _, attempt := range jobs {
		spareAttempts.Put(attempt)
	}
	return err
}

func (b *backlog) takeRest() remainder {
	b.mu.Lock()
	defer b.mu.Unlock()
	rest := b.rest
	b.rest = remainder{}
	return rest
}
