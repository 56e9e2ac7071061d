package seff

import (
	"cmp"
	"fmt"

	"github.com/sluice-hpc/sluice/internal/describe"
	"github.com/sluice-hpc/sluice/internal/gres"
	"github.com/sluice-hpc/sluice/internal/jobref"
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// usage is what a job had and used.
type usage struct {
	job     *api.Job
	cluster string
	seconds int64
	api.Usage
	// memBytes is the most that all tasks of one step took, and nodeMemBytes that over the step's nodes.
	memBytes, nodeMemBytes int64
	// gpus is the whole GPUs that it held, and onGPU says that it held at least a part of one.
	gpus  int64
	onGPU bool
}

func newUsage(record *api.Record, cluster string, now int64) *usage {
	job := &record.Job
	held := placement.SizeOf(job.Shares).Gres
	u := &usage{job: job, cluster: cluster, seconds: describe.RunTime(job, now), Usage: *cmp.Or(record.Usage, &api.Usage{}), gpus: gres.Total(held, api.GPU)}
	u.onGPU = u.gpus+gres.Total(held, api.Shard)+gres.Total(held, api.MPS) > 0
	return u
}

func (u *usage) addSteps(steps []api.Step) {
	for i := range steps {
		if tasks := steps[i].TaskUsage(); tasks != nil {
			sum := tasks.RSSBytes.Sum
			u.memBytes, u.nodeMemBytes = max(u.memBytes, sum), max(u.nodeMemBytes, sum/int64(max(steps[i].Nodes, 1)), tasks.RSSBytes.Max.Value)
		}
	}
}

func (u *usage) cpuSeconds() float64 { return float64(u.UserMicros+u.SystemMicros) / 1e6 }

func percent(part, whole float64) string {
	if whole == 0 {
		return "0.00%"
	}
	return fmt.Sprintf("%.2f%%", 100*part/whole)
}

// size is in binary units, under the names that Slurm's seff gives them.
func size(bytes int64) string {
	value, units := float64(bytes)/(1<<20), []string{"MB", "GB", "TB", "PB"}
	for value >= 1024 && len(units) > 1 {
		value, units = value/1024, units[1:]
	}
	return fmt.Sprintf("%.2f %s", value, units[0])
}

type lines []string

func (l *lines) add(format string, args ...any) { *l = append(*l, fmt.Sprintf(format, args...)) }

func (u *usage) lines() (l lines) {
	job := u.job
	l.add("Job ID: %d", job.JobID)
	if job.Array != nil {
		l.add("Array Job ID: %s", jobref.Format(job))
	}
	l.add("Cluster: %s", u.cluster)
	l.add("User/Group: %s/%s", job.Owner.User, job.Owner.Group)
	if job.State.Finished() {
		l.add("State: %s (exit code %d)", job.State, job.Exit.Code)
	} else {
		l.add("State: %s", job.State)
	}
	if job.CPUs == 1 {
		l.add("Cores: 1")
	} else {
		l.add("Nodes: %d", job.Nodes)
		l.add("Cores per node: %d", job.CPUs/max(job.Nodes, 1))
	}
	if len(job.Shares) == 0 {
		return append(l, "Efficiency not available for jobs that have not run.")
	}
	coreSeconds := u.seconds * int64(job.CPUs)
	l.add("CPU Utilized: %s", timespec.Long(int64(u.cpuSeconds())))
	l.add("CPU Efficiency: %s of %s core-walltime", percent(u.cpuSeconds(), float64(coreSeconds)), timespec.Long(coreSeconds))
	l.add("Job Wall-clock time: %s", timespec.Long(u.seconds))
	l.add("Memory Utilized: %s", size(u.memBytes))
	l.add("Memory Efficiency: %s of %s", percent(float64(u.memBytes), float64(job.Mem<<20)), size(job.Mem<<20))
	u.addMetered(&l)
	if !job.State.Finished() {
		return append(l, "WARNING: Efficiency statistics may be misleading for RUNNING jobs.")
	}
	for _, advice := range u.advice() {
		l.add("Advice: %s", advice)
	}
	return l
}

func (u *usage) addMetered(l *lines) {
	const missing = "not measured"
	metered := cmp.Or(u.Metered, &api.Metered{})
	or := func(value *int64, format func(int64) string) string {
		if value == nil {
			return missing
		}
		return format(*value)
	}
	if u.onGPU {
		l.add("GPUs: %s", gres.Format(placement.SizeOf(u.job.Shares).Gres))
		if share, known := metered.GPUUtilisation(); known {
			l.add("GPU Efficiency: %s of %s GPU-walltime", percent(share, 1), timespec.Long(metered.GPUWatchedMillis/1000))
		} else {
			l.add("GPU Efficiency: %s", missing)
		}
		l.add("GPU Memory Utilized: %s", or(metered.GPUMemBytes, size))
		l.add("GPU Energy: %s", or(metered.GPUMillijoules, func(n int64) string { return fmt.Sprintf("%.2f Wh", float64(n)/3.6e6) }))
	}
	if t := metered.Network; t != nil {
		l.add("Network: %s received, %s sent", size(t.InBytes), size(t.OutBytes))
	} else {
		l.add("Network: %s", missing)
	}
	if t := metered.Fabric; t != nil {
		l.add("RDMA: %s received, %s sent", size(t.InBytes), size(t.OutBytes))
	}
}
