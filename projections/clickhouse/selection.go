package clickhouse

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/sluice-hpc/sluice/internal/jobref"
	"github.com/sluice-hpc/sluice/internal/taskset"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// selection is the jobs that a request names. If it names none, it selects all.
type selection struct {
	whole map[uint64]bool
	// tasks are by the array's id.
	tasks map[uint64]*taskset.Set
	// parts has the leader of each job that is named as a part of a heterogeneous one.
	parts map[uint64]uint64
	// leaderAlone keeps a leader's id from selecting the other parts.
	leaderAlone bool
}

func selectionOf(req *api.HistoryRequest) (selection, error) {
	s := selection{
		whole: map[uint64]bool{}, tasks: map[uint64]*taskset.Set{}, parts: map[uint64]uint64{},
		leaderAlone: req.WholeHet != nil && !*req.WholeHet,
	}
	refs, err := jobref.ParseAll(req.Filter.IDs)
	for _, ref := range refs {
		switch {
		case ref.Component != nil:
			s.parts[ref.ID+uint64(*ref.Component)] = ref.ID
		case ref.Tasks == nil:
			s.whole[ref.ID] = true
		case s.tasks[ref.ID] == nil:
			s.tasks[ref.ID] = ref.Tasks
		default:
			s.tasks[ref.ID].AddAll(ref.Tasks)
		}
	}
	return s, err
}

// addLeaders widens a selection to the heterogeneous jobs of which it names a part.
func (db *DB) addLeaders(ctx context.Context, s selection) error {
	c := &conditions{}
	ids := c.param("Array(UInt64)", slices.AppendSeq(slices.Collect(maps.Keys(s.whole)), maps.Keys(s.parts)))
	return db.each(ctx, "SELECT DISTINCT job_id, lead_id FROM job_rows WHERE het_size > 0 AND job_id IN "+ids, c.params, func(scan func(...any) error) error {
		var id, leader uint64
		err := scan(&id, &leader)
		if err == nil && (s.whole[id] || s.parts[id] == leader) {
			s.whole[leader] = true
		}
		return err
	})
}

func (s selection) all() bool { return len(s.whole)+len(s.tasks)+len(s.parts) == 0 }

// conditions lets every task of a named array through.
func (s selection) conditions(c *conditions) []string {
	if s.all() {
		return nil
	}
	ids := slices.AppendSeq(slices.Collect(maps.Keys(s.whole)), maps.Keys(s.tasks))
	ids = slices.AppendSeq(ids, maps.Keys(s.parts))
	return []string{fmt.Sprintf("(lead_id IN %[1]s OR job_id IN %[1]s)", c.param("Array(UInt64)", ids))}
}

// taskBounds spares narrow most of a large array, where only some tasks are named.
func (s selection) taskBounds(c *conditions) []string {
	if len(s.whole)+len(s.parts) > 0 || len(s.tasks) == 0 {
		return nil
	}
	bounds := api.Range{Min: math.MaxInt}
	for _, set := range s.tasks {
		bounds = api.Range{Min: min(bounds.Min, int(set.Min())), Max: max(bounds.Max, int(set.Max()))}
	}
	return []string{"(array_tasks != '' OR " + c.within("array_task_id", &bounds)[0] + ")"}
}

// narrow reports whether the job is selected, and cuts a waiting record down to the named tasks.
func (s selection) narrow(job *api.Job) bool {
	if s.all() || s.whole[job.JobID] || job.Array != nil && s.whole[job.Array.JobID] {
		return true
	}
	if het := job.Het; het != nil {
		return s.parts[job.JobID] == het.JobID || s.whole[het.JobID] && !s.leaderAlone
	}
	if job.Array == nil || s.tasks[job.Array.JobID] == nil {
		return false
	}
	wanted := s.tasks[job.Array.JobID]
	if job.Array.Task != nil {
		return wanted.Contains(*job.Array.Task)
	}
	waiting, err := taskset.Parse(job.Array.Tasks)
	if err != nil {
		return false
	}
	both := waiting.Intersect(wanted)
	if job.Array.Tasks = both.String(); both.Len() == 1 {
		job.Array.Task, job.Array.Tasks = new(both.Min()), ""
	}
	return both.Len() > 0
}
