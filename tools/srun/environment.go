package srun

import (
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/internal/jobenv"
	"github.com/sluice-hpc/sluice/schemas/stepio"
)

// environment is what all of a part's tasks see.
func (s *step) environment(p *part) jobenv.Set {
	env, _ := p.environ.Exported(p.export)
	// Those of an enclosing step, or of another job, must not show through.
	maps.DeleteFunc(env, func(name, _ string) bool {
		return strings.HasPrefix(name, "SLURM") && jobenv.BelongsToAJob(name) && !strings.HasPrefix(name, "SLURM_ARRAY_")
	})
	maps.Copy(env, p.limits)
	if s.ownsJob {
		maps.Copy(env, p.Origin())
	}
	env.Add(jobenv.ForJob(p.job, s.site.ClusterName))
	env.Add(jobenv.ForComponents(s.jobs))
	set := func(value any, names ...string) {
		for _, name := range names {
			env["SLURM_"+name] = fmt.Sprint(value)
		}
	}
	set(s.jobs[0].JobID, "JOB_ID", "JOBID")
	set(s.address, "LAUNCH_NODE_IPADDR", "SRUN_COMM_HOST")
	if s.ownsJob {
		env.AddLauncherOptions()
		if perNode := p.Request.GPUsPerNode; perNode != "" {
			set(perNode, "GPUS_PER_NODE")
		}
		if p.overcommit {
			set(1, "OVERCOMMIT")
		}
	}
	if p.interactive {
		return env // It stands in for salloc's shell, which is not a step.
	}
	hosts, counts := make([]string, len(s.shares)), make([]int, len(s.shares))
	for i, share := range s.shares {
		hosts[i], counts[i] = share.Node, share.Tasks
	}
	set(s.number, "STEP_ID", "STEPID")
	set(hostlist.Fold(hosts), "STEP_NODELIST")
	set(len(hosts), "STEP_NUM_NODES")
	set(s.tasks, "STEP_NUM_TASKS")
	set(jobenv.RunLengths(counts), "STEP_TASKS_PER_NODE")
	if len(s.parts) > 1 {
		set(hostlist.Fold(hosts), "JOB_NODELIST", "NODELIST")
		set(len(hosts), "JOB_NUM_NODES")
	}
	if !p.preserveEnv {
		set(s.tasks, "NTASKS", "NPROCS")
		set(len(hosts), "NNODES")
		set(jobenv.RunLengths(counts), "TASKS_PER_NODE")
	}
	if cpus := p.Request.CPUsPerTask; cpus > 0 {
		set(cpus, "CPUS_PER_TASK")
		set(jobenv.TresPerTask(cpus, p.job.Spec.Resources.GresPerTask), "TRES_PER_TASK")
	}
	if p.distribution != "" {
		set(p.distribution, "DISTRIBUTION")
	}
	if p.Request.Container != "" {
		set(p.Request.Container, "CONTAINER")
	}
	return env
}

// nodeVariables are for the tasks of one node, by its place in the step.
func (s *step) nodeVariables(node int, tasks []stepio.Task) []string {
	ranks := make([]string, len(tasks))
	for i := range tasks {
		ranks[i] = strconv.Itoa(tasks[i].Rank)
	}
	return []string{
		"SLURM_NODEID=" + strconv.Itoa(node),
		"SLURM_GTIDS=" + strings.Join(ranks, ","),
		"SLURM_CPUS_ON_NODE=" + strconv.Itoa(s.shares[node].CPUs),
	}
}

func taskVariables(rank, local int) []string {
	return []string{"SLURM_PROCID=" + strconv.Itoa(rank), "SLURM_LOCALID=" + strconv.Itoa(local)}
}
