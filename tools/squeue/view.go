package squeue

import (
	"cmp"
	"math"
	"strconv"

	"github.com/sluice-hpc/sluice/internal/describe"
	"github.com/sluice-hpc/sluice/internal/iopattern"
	"github.com/sluice-hpc/sluice/internal/jobref"
	"github.com/sluice-hpc/sluice/internal/memsize"
	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// What Slurm prints for a value that is not there.
const (
	null = "(null)"
	na   = "N/A"
)

// view is what fields need beyond the job itself.
type view struct {
	// now is the server's clock, so that a client's skew cannot spoil the times.
	now     int64
	cluster string
	// tiers has the partitions' priority tiers, under --priority.
	tiers map[string]int
	sizes memsize.Style
	// taskListBytes bounds a list of array indices. 0 is no bound.
	taskListBytes  int
	expandPatterns bool
}

func newView(o *options, getenv func(string) string) *view {
	return &view{sizes: memsize.Style{NoConvert: o.NoConvert}, taskListBytes: jobref.TaskListBytes(getenv), expandPatterns: o.expandPatterns}
}

func (v *view) id(job row) string { return jobref.Abridge(job, v.taskListBytes) }

func (v *view) tasks(job row) string {
	if job.Array == nil {
		return na
	}
	return jobref.AbridgeTasks(job.Array, v.taskListBytes)
}

func ofHet(show func(*api.HetPart) string) func(row) string {
	return func(job row) string {
		if job.Het == nil {
			return na
		}
		return show(job.Het)
	}
}

func (v *view) timeUsed(job row) int64 {
	if step := stepOf(job); step != nil {
		return describe.StepTime(step, v.now)
	}
	return describe.RunTime(job, v.now)
}

func container(job row) string {
	if step := stepOf(job); step != nil && step.Spec != nil {
		return step.Spec.Container
	}
	return job.Spec.Container
}

// endless stands for no time limit, and sorts last.
const endless = math.MaxInt64

func timeLimit(job row) int64 {
	if job.Spec.TimeLimit == api.Unlimited {
		return endless
	}
	return int64(job.Spec.TimeLimit) * 60
}

func (v *view) timeLeft(job row) int64 {
	if limit := timeLimit(job); limit != endless {
		return limit - v.timeUsed(job)
	}
	return endless
}

func (v *view) pendingTime(job row) int64 {
	if job.State == api.Pending {
		return v.now - job.SubmitTime
	}
	return startTime(job) - job.SubmitTime
}

// startTime gives a job that ended without running its end, as Slurm does.
func startTime(job row) int64 {
	if step := stepOf(job); step != nil {
		return step.StartTime
	}
	if job.StartTime == 0 && job.State != api.Pending {
		return job.EndTime
	}
	return job.StartTime
}

func endTime(job row) int64 {
	switch {
	case job.EndTime != 0 || job.StartTime == 0:
		return job.EndTime
	case timeLimit(job) == endless:
		return endless
	}
	return job.StartTime + timeLimit(job)
}

func duration(seconds int64) string {
	if seconds == endless {
		return "UNLIMITED"
	}
	return timespec.Short(seconds)
}

func moment(unix int64) string {
	switch unix {
	case 0:
		return na
	case endless:
		return "NONE"
	}
	return timespec.Stamp(unix)
}

func (v *view) size(mib int64) string { return v.sizes.Format(float64(mib), memsize.MiB) }

// priorityRank puts the partition's tier above the job's priority, which has 32 bits.
func (v *view) priorityRank(job row) int64 { return int64(v.tiers[job.Partition])<<32 + job.Priority }

func priorityFraction(job row) string {
	return strconv.FormatFloat(float64(job.Priority)/math.MaxUint32, 'f', 14, 64)
}

func reason(job row) string { return cmp.Or(job.Reason, "None") }

func reasonOrNodes(job row) string {
	switch job.State {
	case api.Pending, api.Failed, api.Timeout, api.Deadline:
		return "(" + reason(job) + ")"
	default:
		return job.NodeList
	}
}

func batchHost(job row) string {
	if len(job.Shares) == 0 {
		return "n/a"
	}
	return job.Shares[0].Node
}

func maxNodes(job row) int64 {
	if job.State == api.Pending {
		return int64(max(job.Nodes, job.Spec.Resources.MaxNodes))
	}
	return int64(job.Nodes)
}

func (v *view) tres(job row) string { return describe.JobTRES(job).Format(v.sizes) }

// files returns the batch script's files. A pattern that the user gave stays as it is, unless
// --expand-patterns asks otherwise.
func (v *view) files(job row) iopattern.Paths {
	if v.expandPatterns {
		return iopattern.ForJob(job)
	}
	return iopattern.Unexpanded(job)
}

func flag(on bool) int64 {
	if on {
		return 1
	}
	return 0
}
