// Package jobenv builds the environments of scripts, shells and tasks.
package jobenv

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/internal/describe"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// yearSeconds is how far off Slurm puts the end of a job with no time limit.
const yearSeconds = 365 * 24 * 60 * 60

// BelongsToAJob reports whether a variable describes one job or step. When a job submits another,
// these must not pass from the one to the other. Whatever this package or the keeper sets is among them.
func BelongsToAJob(name string) bool {
	rest, isSlurm := strings.CutPrefix(name, "SLURM_")
	if !isSlurm {
		return name == "ENVIRONMENT" || name == "HOSTNAME" || name == "SLURMD_NODENAME" || name == "PWD" || name == "TMPDIR"
	}
	switch rest {
	case "JOB_ID", "JOBID", "JOB_NAME", "JOB_USER", "JOB_UID", "JOB_GID", "JOB_ACCOUNT", "JOB_QOS",
		"JOB_PARTITION", "JOB_START_TIME", "JOB_END_TIME", "JOB_DEPENDENCY", "JOB_LICENSES", "JOB_RESERVATION",
		"JOB_NODELIST", "NODELIST", "JOB_NUM_NODES", "NNODES", "NODE_ALIASES", "CLUSTER_NAME", "RESTART_COUNT",
		"JOB_CPUS_PER_NODE", "CPUS_ON_NODE", "CPUS_PER_TASK", "TRES_PER_TASK", "MEM_PER_CPU", "MEM_PER_NODE",
		"NTASKS", "NPROCS", "NTASKS_PER_NODE", "TASKS_PER_NODE", "JOB_GPUS", "GPUS_ON_NODE", "SHARDS_ON_NODE",
		"GPUS", "GPUS_PER_SOCKET", "GPUS_PER_TASK", "CPUS_PER_GPU", "MEM_PER_GPU", "NTASKS_PER_GPU",
		"NODEID", "PROCID", "LOCALID", "GTIDS", "TASK_PID", "STEPID", "LAUNCH_NODE_IPADDR", "OOM_KILL_STEP":
		return true
	}
	for _, prefix := range []string{"ARRAY_", "STEP_", "TOPOLOGY_", "CPU_BIND", "SRUN_COMM_", "PTY_", "HET_"} {
		if strings.HasPrefix(rest, prefix) {
			return true
		}
	}
	return strings.Contains(rest, groupInfix)
}

// variables is a growing environment.
type variables []string

// set gives the value to each of SLURM_<names>, unless it is empty.
func (v *variables) set(value string, names ...string) {
	for _, name := range names {
		if value != "" {
			*v = append(*v, "SLURM_"+name+"="+value)
		}
	}
}

func number[N int | int64 | uint32 | uint64](n N) string { return strconv.FormatInt(int64(n), 10) }

// ifGiven is empty for zero.
func ifGiven[N int | int64](n N) string {
	if n == 0 {
		return ""
	}
	return number(n)
}

// ForJob describes a running job.
func ForJob(job *api.Job, cluster string) []string {
	v := make(variables, 0, 48)
	v.set(cluster, "CLUSTER_NAME")
	v.set(number(job.JobID), "JOB_ID", "JOBID")
	v.set(job.Spec.Name, "JOB_NAME")
	v.set(job.Owner.User, "JOB_USER")
	v.set(number(job.Owner.UID), "JOB_UID")
	v.set(number(job.Owner.GID), "JOB_GID")
	v.set(job.Spec.Account, "JOB_ACCOUNT")
	v.set(job.Spec.QOS, "JOB_QOS")
	v.set(job.Spec.Reservation, "JOB_RESERVATION")
	v.set(job.Partition, "JOB_PARTITION")
	v.set(number(job.StartTime), "JOB_START_TIME")
	v.set(number(cmp.Or(job.EndTime, job.StartTime+yearSeconds)), "JOB_END_TIME")
	v.set(dependencies(&job.Spec), "JOB_DEPENDENCY")
	v.set(describe.LicenseList(job.Spec.Licenses), "JOB_LICENSES")
	v.set(ifGiven(job.Restarts), "RESTART_COUNT")
	v.setAllocation(job)
	if part := job.Array; part != nil && part.Task != nil {
		v.set(number(part.JobID), "ARRAY_JOB_ID")
		v.set(number(*part.Task), "ARRAY_TASK_ID")
	}
	return v
}

// ForScript describes a job to its batch script.
func ForScript(launch *nodeapi.Launch, node string) []string {
	job := &launch.Job
	v := append(variables(ForJob(job, launch.Cluster)), "ENVIRONMENT=BATCH", "HOSTNAME="+node, "SLURMD_NODENAME="+node)
	if len(job.Shares) > 0 {
		v.set(number(job.Shares[0].CPUs), "CPUS_ON_NODE")
	}
	v.set("0", "NODEID", "PROCID", "LOCALID", "GTIDS", "OOM_KILL_STEP")
	v.set(node, "TOPOLOGY_ADDR")
	v.set("node", "TOPOLOGY_ADDR_PATTERN")
	if shape := launch.Array; shape != nil {
		v.set(number(shape.Count), "ARRAY_TASK_COUNT")
		v.set(number(shape.Min), "ARRAY_TASK_MIN")
		v.set(number(shape.Max), "ARRAY_TASK_MAX")
		v.set(number(shape.Step), "ARRAY_TASK_STEP")
	}
	return slices.Concat(v, ForComponents(launch.Components), launch.Env)
}

func (v *variables) setAllocation(job *api.Job) {
	asked := &job.Spec.Resources
	countedTasks := asked.Tasks > 0 || asked.TasksPerNode > 0 || asked.TasksPerGPU > 0 || asked.GresPerTask != ""
	cpus, tasks, allTasks := make([]int, len(job.Shares)), make([]int, len(job.Shares)), 0
	for i, share := range job.Shares {
		// A job that does not count its tasks has room for as many as its CPUs hold.
		cpus[i], tasks[i] = share.CPUs, max(1, share.CPUs/max(1, asked.CPUsPerTask))
		if countedTasks {
			tasks[i] = share.Tasks
			allTasks += share.Tasks
		}
	}
	v.set(job.NodeList, "JOB_NODELIST", "NODELIST")
	v.set(number(len(job.Shares)), "JOB_NUM_NODES", "NNODES")
	v.set(RunLengths(cpus), "JOB_CPUS_PER_NODE")
	v.set(RunLengths(tasks), "TASKS_PER_NODE")
	v.set(ifGiven(cmp.Or(asked.Tasks, allTasks)), "NTASKS", "NPROCS")
	v.set(ifGiven(asked.TasksPerNode), "NTASKS_PER_NODE")
	v.set(ifGiven(asked.MemPerCPU), "MEM_PER_CPU")
	v.set(ifGiven(asked.MemPerNode), "MEM_PER_NODE")
	v.set(ifGiven(asked.CPUsPerTask), "CPUS_PER_TASK")
	v.set(TresPerTask(asked.CPUsPerTask, asked.GresPerTask), "TRES_PER_TASK")
	v.set(gpusIn(asked.GresPerJob), "GPUS")
	v.set(gpusIn(asked.GresPerSocket), "GPUS_PER_SOCKET")
	v.set(gpusIn(asked.GresPerTask), "GPUS_PER_TASK")
	v.set(ifGiven(asked.CPUsPerGPU), "CPUS_PER_GPU")
	v.set(ifGiven(asked.MemPerGPU), "MEM_PER_GPU")
	v.set(ifGiven(asked.TasksPerGPU), "NTASKS_PER_GPU")
}

// gpusIn writes the GPUs in a list of generic resources as --gpus takes them.
func gpusIn(list string) string {
	var items []string
	for item := range strings.SplitSeq(list, ",") {
		if count, isGPU := strings.CutPrefix(item, api.GPU+":"); isGPU {
			items = append(items, count)
		}
	}
	return strings.Join(items, ",")
}

// TresPerTask writes "cpu=4,gres/gpu:a100=1".
func TresPerTask(cpus int, gres string) string {
	var items []string
	if cpus > 0 {
		items = append(items, "cpu="+number(cpus))
	}
	for item := range strings.SplitSeq(gres, ",") {
		if last := strings.LastIndex(item, ":"); last > 0 {
			items = append(items, "gres/"+item[:last]+"="+item[last+1:])
		}
	}
	return strings.Join(items, ",")
}

// RunLengths writes 2, 2, 2, 1 as "2(x3),1".
func RunLengths(counts []int) string {
	var runs []string
	for len(counts) > 0 {
		length := 1
		for length < len(counts) && counts[length] == counts[0] {
			length++
		}
		run := number(counts[0])
		if length > 1 {
			run += "(x" + number(length) + ")"
		}
		runs, counts = append(runs, run), counts[length:]
	}
	return strings.Join(runs, ",")
}

// dependencies spells them as --dependency does.
func dependencies(spec *api.JobSpec) string {
	separator := ","
	if spec.AnyDependency {
		separator = "?"
	}
	var text strings.Builder
	for i, d := range spec.Dependencies {
		switch {
		case i == 0:
			text.WriteString(string(d.Kind))
		case spec.AnyDependency || d.Kind != spec.Dependencies[i-1].Kind:
			text.WriteString(separator + string(d.Kind))
		}
		if d.JobID != 0 {
			fmt.Fprintf(&text, ":%d", d.JobID)
		}
		if d.Task != nil {
			fmt.Fprintf(&text, "_%d", *d.Task)
		}
		if d.Delay != 0 {
			fmt.Fprintf(&text, "+%d", d.Delay)
		}
	}
	return text.String()
}
