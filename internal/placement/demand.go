package placement

import (
	"cmp"
	"math"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// unbounded stands for "no most". Counts are cut to it, so that the product of two fits an int.
const unbounded = math.MaxInt32

// A demand is the numbers of a request, with defaults and the partition's rules applied.
type demand struct {
	// The job takes wantNodes if it can, and more only if its tasks need them.
	minNodes, wantNodes, maxNodes int
	// tasks and tasksPerNode are 0 if the user did not give them.
	tasks, tasksPerNode int
	cpusPerTask         int
	// minCPUs is the least on each node, and enough for a task.
	minCPUs               int
	memPerNode, memPerCPU int64
	exclusive             bool
	gpuDemand
}

// demandOf works out the demand of a job whose named nodes or feature counts come to `named` nodes.
func (p *Partition) demandOf(res *api.Resources, named int) demand {
	d := demand{
		minNodes:     max(bounded(res.MinNodes), 1),
		maxNodes:     cmp.Or(bounded(res.MaxNodes), unbounded),
		tasks:        bounded(res.Tasks),
		tasksPerNode: bounded(res.TasksPerNode),
		cpusPerTask:  max(bounded(res.CPUsPerTask), 1),
		minCPUs:      bounded(res.MinCPUs),
		memPerNode:   max(res.MemPerNode, 0),
		memPerCPU:    max(res.MemPerCPU, 0),
		exclusive:    res.Exclusive || p.Exclusive || p.site.Config.Select.Unit == "node",
	}
	d.readGres(res)
	// As in Slurm, memory beyond MaxMemPerCPU is paid for with more CPUs.
	if ceiling := p.maxMemPerCPU; ceiling > 0 {
		if d.memPerCPU > ceiling {
			factor := divideUp(d.memPerCPU, ceiling)
			more := func(cpus int) int { return bounded(times(int64(cpus), factor)) }
			d.cpusPerTask, d.cpusPerGPU, d.minCPUs = more(d.cpusPerTask), more(d.cpusPerGPU), more(d.minCPUs)
			d.memPerCPU = divideUp(d.memPerCPU, factor)
		}
		d.minCPUs = max(d.minCPUs, bounded(divideUp(d.memPerNode, ceiling)))
	}
	d.minCPUs = max(d.minCPUs, bounded(max(d.tasksPerNode, 1)*d.cpusPerTask))

	if d.tasks > 0 {
		// No node is left without a task.
		d.minNodes, d.maxNodes = min(d.minNodes, d.tasks), min(d.maxNodes, d.tasks)
		if d.tasksPerNode > 0 {
			d.minNodes = max(d.minNodes, divideUp(d.tasks, d.tasksPerNode))
		}
	}
	d.minNodes = max(d.minNodes, named, d.gpuNodes, min(p.MinNodes, d.maxNodes))
	if p.MaxNodes > 0 {
		d.maxNodes = min(d.maxNodes, p.MaxNodes)
	}
	d.wantNodes = d.minNodes
	if res.MaxNodes > 0 {
		d.wantNodes = d.maxNodes
	}
	return d
}

// leastTasks is the job's tasks on so many nodes.
func (d *demand) leastTasks(nodes int) int {
	return cmp.Or(d.tasks, bounded(nodes*max(d.tasksPerNode, 1)))
}

// leastCPUs is the CPUs that the job's tasks use on so many nodes.
func (d *demand) leastCPUs(nodes int) int { return d.leastTasks(nodes) * d.cpusPerTask }

func bounded[N int | int64](n N) int { return int(min(max(n, 0), unbounded)) }

func divideUp[N int | int64](n, by N) N {
	if n == 0 {
		return 0
	}
	return (n-1)/by + 1
}

// times multiplies two amounts that are not negative, stopping at the largest int64.
func times(a, b int64) int64 {
	if b != 0 && a > math.MaxInt64/b {
		return math.MaxInt64
	}
	return a * b
}
