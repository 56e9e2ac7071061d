package placement

import (
	"cmp"
	"slices"

	"github.com/sluice-hpc/sluice/internal/gres"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// An offer is the most that one node can do for a request.
type offer struct {
	node  int
	shape *shape
	// idle is the node's free CPUs, and room the tasks that it can take.
	idle, room int
	// gpus is the most that it can give, of the idleGPUs that no job holds whole.
	gpus, idleGPUs int
	taken          gres.Use
}

// room returns how many tasks and GPUs fit in what is free on a node, or 0 if the node is of no use.
func (r *Request) room(sh *shape, free Free) (tasks, gpus int) {
	cpus := r.usableCPUs(sh, free)
	if cpus < r.minCPUs || r.exclusive && cpus < sh.capacity.CPUs {
		return 0, 0
	}
	tasks = cpus / r.cpusPerTask
	if r.tasksPerNode > 0 {
		tasks = min(tasks, r.tasksPerNode)
	}
	if len(r.wants) > 0 {
		tasks, gpus = r.gresRoom(sh, free, cpus, tasks)
	}
	if tasks < r.leastRoom {
		return 0, 0
	}
	return tasks, gpus
}

// usableCPUs is the free CPUs for which there is memory too.
func (r *Request) usableCPUs(sh *shape, free Free) int {
	cpus := r.part.Ration(free, 0).CPUs
	if cpus < r.minCPUs {
		return 0
	}
	if r.bound && !r.exclusive {
		cpus = r.nearCPUs(sh, free, cpus)
	}
	if r.part.site.Config.Select.Memory {
		switch {
		case r.memPerCPU > 0:
			cpus = int(min(int64(cpus), free.Mem/r.memPerCPU))
		case free.Mem >= r.memory(sh, sh.capacity.CPUs, 1):
		case r.memPerNode == 0 && r.memPerGPU == 0 && r.part.maxMemPerCPU > 0:
			// A job that names no memory gets the ceiling with each of its CPUs.
			cpus = int(min(int64(cpus), free.Mem/r.part.maxMemPerCPU))
		default:
			return 0
		}
	}
	if ceiling := r.part.maxMemPerNode; ceiling > 0 && r.memPerCPU > 0 {
		cpus = int(min(int64(cpus), ceiling/r.memPerCPU))
	}
	return cpus - cpus%sh.grain
}

// cpus is what a node gives for so many tasks and GPUs.
func (r *Request) cpus(sh *shape, tasks, gpus int) int {
	if r.exclusive {
		return sh.capacity.CPUs
	}
	return divideUp(max(tasks*r.cpusPerTask, gpus*r.cpusPerGPU, r.minCPUs), sh.grain) * sh.grain
}

// memory is what a node gives with so many CPUs and GPUs.
func (r *Request) memory(sh *shape, cpus, gpus int) int64 {
	switch {
	case r.memPerGPU > 0:
		return times(r.memPerGPU, int64(gpus))
	case r.memPerCPU > 0:
		return times(r.memPerCPU, int64(cpus))
	case r.memPerNode > 0 || !r.part.site.Config.Select.Memory:
		return r.memPerNode
	}
	return r.part.allMemory(sh, 1, cpus)
}

// allMemory is what a job that names none gets of some nodes, on which it has so many CPUs in all.
func (p *Partition) allMemory(sh *shape, nodes, cpus int) int64 {
	all := times(min(sh.capacity.Mem, cmp.Or(p.maxMemPerNode, sh.capacity.Mem)), int64(nodes))
	if p.maxMemPerCPU > 0 {
		all = min(all, times(p.maxMemPerCPU, int64(cpus)))
	}
	return all
}

// shares lays the job's tasks out on the chosen nodes, in the order of the configuration.
func (r *Request) shares(chosen []offer) []api.Share {
	slices.SortFunc(chosen, func(a, b offer) int { return cmp.Compare(a.node, b.node) })
	shares := make([]api.Share, len(chosen))
	left := r.dealTasks(chosen, shares)
	var dealt []int
	if r.gpusPerJob > 0 {
		dealt = r.dealGPUs(chosen)
	}
	for i, o := range chosen {
		share := &shares[i]
		// Tasks that need more CPUs than every node gives anyway fill the first nodes first.
		more := min(left, o.room-share.Tasks)
		share.Tasks += more
		left -= more
		gpus := r.gpusFor(share.Tasks)
		if dealt != nil {
			gpus = dealt[i]
			share.Tasks = cmp.Or(gpus*r.tasksPerGPU, share.Tasks)
		}
		share.Node = r.part.site.Config.Nodes[o.node].Name
		share.CPUs = r.cpus(o.shape, share.Tasks, gpus)
		share.Mem = r.memory(o.shape, share.CPUs, gpus)
		if !o.shape.inventory.Empty() {
			r.grant(share, o, gpus)
		}
	}
	return shares
}

// dealTasks deals tasks in turn onto the CPUs that each node gives in any case, and returns how many
// are left. A job with no task count has as many tasks as fit there.
func (r *Request) dealTasks(chosen []offer, shares []api.Share) (left int) {
	seats := func(o offer) int {
		if r.tasks == 0 && slices.ContainsFunc(r.wants, func(w gres.Want) bool { return w.PerTask > 0 }) {
			return min(o.room, max(r.tasksPerNode, 1)) // A core's spare thread must not cost a GPU.
		}
		return min(o.room, r.cpus(o.shape, 1, 0)/r.cpusPerTask)
	}
	if r.tasks == 0 {
		for i, o := range chosen {
			shares[i].Tasks = seats(o)
		}
		return 0
	}
	left = r.tasks
	for before := 0; left > 0 && left != before; {
		before = left
		for i, o := range chosen {
			if left > 0 && shares[i].Tasks < seats(o) {
				shares[i].Tasks++
				left--
			}
		}
	}
	return left
}
