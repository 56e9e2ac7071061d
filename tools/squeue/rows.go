package squeue

import (
	"iter"
	"slices"

	"github.com/sluice-hpc/sluice/internal/taskset"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// row is one line of the listing: a job, which with --steps holds just one of its steps.
type row = *api.Job

// rows returns a page's lines, before sorting and with arrays still folded.
func (o *options) rows(page *api.JobsReply, user string) []row {
	rows := make([]row, 0, len(page.Jobs))
	for i := range page.Jobs {
		switch job := &page.Jobs[i]; {
		case !o.wants(job, user):
		case o.steps:
			rows = append(rows, o.splitBySteps(job)...)
		case o.byPartition && job.State == api.Pending && len(job.Spec.Partitions) > 1:
			rows = append(rows, o.splitByPartition(job)...)
		default:
			rows = append(rows, job)
		}
	}
	return rows
}

// wants applies the filters that the server does not have.
func (o *options) wants(job *api.Job, user string) bool {
	return !o.matchesNothing && (!o.notMe || job.Owner.User != user)
}

func (o *options) splitByPartition(job *api.Job) []row {
	var rows []row
	for _, partition := range job.Spec.Partitions {
		if len(o.filter.Partitions) == 0 || slices.Contains(o.filter.Partitions, partition) {
			one := *job
			one.Partition = partition
			rows = append(rows, &one)
		}
	}
	return rows
}

// eachTask unfolds pending arrays. The tasks of one array reuse one record, so that a million of
// them take no memory.
func eachTask(rows []row) iter.Seq[row] {
	return func(yield func(row) bool) {
		for _, job := range rows {
			if !yieldTasks(job, yield) {
				return
			}
		}
	}
}

func isFolded(job row) bool { return job.Array != nil && job.Array.Task == nil }

func yieldTasks(job row, yield func(row) bool) bool {
	if !isFolded(job) {
		return yield(job)
	}
	tasks, err := taskset.Parse(job.Array.Tasks)
	if err != nil {
		return yield(job)
	}
	one, index := *job, uint32(0)
	one.Array = &api.ArrayPart{JobID: job.Array.JobID, Task: &index}
	for index = range tasks.All() {
		if !yield(&one) {
			return false
		}
	}
	return true
}

// idRank keeps an array together: its single tasks by index, then those still folded.
func idRank(job row) int64 { return arrayJobID(job)*(foldedRank+1) + taskRank(job) }

func arrayJobID(job row) int64 {
	if job.Array != nil {
		return int64(job.Array.JobID)
	}
	return int64(job.JobID)
}

const foldedRank = api.MaxArrayIndex + 1

func taskRank(job row) int64 {
	if job.Array != nil && job.Array.Task != nil {
		return int64(*job.Array.Task)
	}
	return foldedRank
}
