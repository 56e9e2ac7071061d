package sacct

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sluice-hpc/sluice/internal/accttable"
	"github.com/sluice-hpc/sluice/internal/jobref"
	"github.com/sluice-hpc/sluice/internal/memsize"
	"github.com/sluice-hpc/sluice/internal/taskset"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// A row is a job, or one of its steps.
type row struct {
	*view
	*api.Job
	// usage is that of all of the job's steps.
	usage *api.Usage
	// step is nil in the job's own row.
	step *api.Step
}

// A view is what fields need beyond the job.
type view struct {
	// now is the cluster's clock.
	now     int64
	cluster string
	// since and until are the period that times are cut to. Without --truncate both are 0.
	since, until   int64
	sizes          memsize.Style
	taskListBytes  int
	expandPatterns bool
	// localUIDs remembers look-ups. It is nil without --use-local-uid.
	localUIDs map[string]string
}

func (o *options) viewOf(page *api.HistoryReply, request *api.HistoryRequest) *view {
	v := &view{
		now: page.Time, cluster: page.Cluster, sizes: o.sizes,
		taskListBytes: jobref.TaskListBytes(o.env.Getenv), expandPatterns: o.expandPatterns, localUIDs: o.localUIDs,
	}
	if o.truncate {
		v.since, v.until = request.Since, cmp.Or(request.Until, page.Time)
	}
	return v
}

// writeRows writes a job and its steps, or only the steps that -j names.
func (o *options) writeRows(table *accttable.Table[*row], v *view, record *api.Record) error {
	r := &row{view: v, Job: &record.Job, usage: record.Usage}
	named, whole := o.namedSteps(r.Job)
	if whole && !record.Continued {
		if err := o.writeJob(table, r); err != nil {
			return err
		}
	}
	if len(record.Steps) == 0 {
		return nil
	}
	step := *r
	for i := range record.Steps {
		if step.step = &record.Steps[i]; whole || slices.Contains(named, step.step.StepID) {
			if err := table.Row(&step); err != nil {
				return err
			}
		}
	}
	return nil
}

func (o *options) writeJob(table *accttable.Table[*row], r *row) error {
	if !o.expandArrays || r.Array == nil || r.Array.Task != nil {
		return table.Row(r)
	}
	tasks, err := taskset.Parse(r.Array.Tasks)
	if err != nil {
		return fmt.Errorf("the tasks of job %d: %w", r.Array.JobID, err)
	}
	job := *r.Job
	for task := range tasks.All() {
		job.Array = &api.ArrayPart{JobID: r.Array.JobID, Task: &task}
		if err := table.Row(&row{view: r.view, Job: &job}); err != nil {
			return err
		}
	}
	return nil
}

// namedSteps returns the steps of a job that -j names, unless all of the job is wanted.
func (o *options) namedSteps(job *api.Job) (steps []string, whole bool) {
	if o.allocations {
		return nil, true
	}
	for _, ref := range o.jobs {
		if !ref.Names(job) {
			continue
		}
		if ref.Step == "" {
			return nil, true
		}
		steps = append(steps, ref.Step)
	}
	return steps, steps == nil
}
