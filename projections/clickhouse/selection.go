package clickhouse

import (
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
}

func selectionOf(ids []api.Value) (selection, error) {
	s := selection{whole: map[uint64]bool{}, tasks: map[uint64]*taskset.Set{}}
	if len(ids) > api.MaxJobsPerRequest {
		return s, api.Errorf(api.CodeTooLarge, "A request may name at most %d jobs", api.MaxJobsPerRequest)
	}
	for _, id := range ids {
		ref, err := jobref.Parse(string(id))
		switch {
		case err != nil:
			return s, api.ErrInvalidJobID.WithDetail("%v", err)
		case ref.Tasks == nil:
			s.whole[ref.ID] = true
		case s.tasks[ref.ID] == nil:
			s.tasks[ref.ID] = ref.Tasks
		default:
			s.tasks[ref.ID].AddAll(ref.Tasks)
		}
	}
	return s, nil
}

// conditions lets every task of a named array through.
func (s selection) conditions(c *conditions) []string {
	if len(s.whole)+len(s.tasks) == 0 {
		return nil
	}
	ids := slices.AppendSeq(slices.Collect(maps.Keys(s.whole)), maps.Keys(s.tasks))
	return []string{fmt.Sprintf("(lead_id IN %[1]s OR job_id IN %[1]s)", c.param("Array(UInt64)", ids))}
}

// taskBounds spares narrow most of a large array, where only some tasks are named.
func (s selection) taskBounds(c *conditions) []string {
	if len(s.whole) > 0 || len(s.tasks) == 0 {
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
	if len(s.tasks) == 0 || s.whole[job.JobID] || job.Array != nil && s.whole[job.Array.JobID] {
		return true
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
