package scheduling

import (
	"cmp"

	"github.com/sluice-hpc/sluice/internal/taskset"
	"github.com/sluice-hpc/sluice/projections/cluster"
)

// A cursor is how far a request has come. Between rounds, an array's tasks move to records with lower
// and higher ids, so the next round starts the array again and goes by the tasks that are done.
type cursor struct {
	// after is the id above which the next round starts.
	after uint64
	// done is nil unless the last record was an array's.
	done *taskset.Set
}

func (c *cursor) isIn(array *cluster.Array) bool {
	return array != nil && c.done != nil && c.after == array.ID-1
}

// passed need ask about only one task: records split, but never join.
func (c *cursor) passed(match cluster.Match) bool {
	task := match.Job.Task
	if match.Tasks != nil {
		task = match.Tasks.Max()
	}
	return c.isIn(match.Job.Array) && c.done.Contains(task)
}

func (c *cursor) pass(match cluster.Match) {
	job := match.Job
	if job.Array == nil {
		*c = cursor{after: job.ID}
		return
	}
	if !c.isIn(job.Array) {
		*c = cursor{after: job.Array.ID - 1, done: new(taskset.Set)}
	}
	if tasks := cmp.Or(match.Tasks, job.Tasks); tasks != nil {
		c.done.AddAll(tasks)
	} else {
		c.done.Add(job.Task)
	}
}
