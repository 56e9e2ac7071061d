package placement

import (
	"cmp"
	"slices"

	"github.com/sluice-hpc/sluice/internal/gres"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// A gpuDemand is what a request asks of generic resources, and what goes with each of its GPUs.
type gpuDemand struct {
	wants []gres.Want
	// These count whole GPUs, of all types. If gpusPerJob is set, the other two are not.
	gpusPerJob, gpusPerNode, gpusPerTask int
	cpusPerGPU, tasksPerGPU              int
	memPerGPU                            int64
	// gpuNodes is the nodes that counts for both the job and each node come to, or 0.
	gpuNodes int
	// bound keeps the job's CPUs on its GPUs' sockets.
	bound bool
}

// readGres adds the generic resources to a demand, with the counts of tasks and nodes that follow from them.
func (d *demand) readGres(res *api.Resources) {
	if res.GresPerJob == "" && res.GresPerNode == "" && res.GresPerSocket == "" && res.GresPerTask == "" && res.TasksPerGPU == 0 {
		return
	}
	d.wants, _ = gres.Wants(res) // Request refuses bad ones.
	isGPU := func(w gres.Want) bool { return w.Name == api.GPU }
	if res.TasksPerGPU > 0 && !slices.ContainsFunc(d.wants, isGPU) {
		d.wants = append(d.wants, gres.Want{Name: api.GPU, PerJob: int64(divideUp(max(d.tasks, 1), res.TasksPerGPU))})
	}
	for i := range d.wants {
		d.settleWant(&d.wants[i])
	}
	if !slices.ContainsFunc(d.wants, isGPU) {
		return
	}
	d.cpusPerGPU, d.memPerGPU, d.bound = bounded(res.CPUsPerGPU), max(res.MemPerGPU, 0), res.EnforceBinding
	switch perGPU := bounded(res.TasksPerGPU); {
	case perGPU > 0 && d.gpusPerJob > 0:
		d.tasksPerGPU, d.tasks = perGPU, bounded(d.gpusPerJob*perGPU)
	case perGPU > 0 && d.gpusPerTask == 0:
		d.tasksPerNode = bounded(d.gpusPerNode * perGPU)
	}
}

// settleWant leaves a count for the job only where it says more than those for each node and task.
func (d *demand) settleWant(w *gres.Want) {
	if w.PerNode > 0 && w.PerTask > 0 {
		d.tasksPerNode = min(cmp.Or(d.tasksPerNode, unbounded), bounded(w.PerNode/w.PerTask))
	}
	if w.PerJob > 0 && w.PerTask > 0 {
		d.tasks = cmp.Or(d.tasks, bounded(w.PerJob/w.PerTask))
	}
	if w.PerJob > 0 && w.PerNode > 0 {
		d.gpuNodes = bounded(w.PerJob / w.PerNode)
		d.maxNodes = min(d.maxNodes, d.gpuNodes)
	}
	if w.PerNode > 0 || w.PerTask > 0 {
		w.PerJob = 0
	}
	if w.Name == api.GPU {
		d.gpusPerJob, d.gpusPerTask = bounded(w.PerJob), bounded(w.PerTask)
		d.gpusPerNode = bounded(d.gpusPerNode + bounded(w.PerNode))
	}
	if w.PerJob > 0 {
		d.maxNodes = min(d.maxNodes, bounded(w.PerJob))
	}
}

// gpusFor is the fewest GPUs that go with so many tasks on a node.
func (d *demand) gpusFor(tasks int) int {
	return max(d.gpusPerNode, bounded(d.gpusPerTask*tasks), min(d.gpusPerJob, 1))
}

// nearCPUs cuts the CPUs that a node could give to those on the sockets of the GPUs that it could give.
func (r *Request) nearCPUs(sh *shape, free Free, cpus int) int {
	for i := range r.wants {
		if w := &r.wants[i]; w.Name == api.GPU {
			count := max(w.PerNode, w.PerTask*int64(r.leastRoom), 1)
			if r.maxNodes == 1 {
				count = max(count, w.PerJob)
			}
			return min(cpus, sh.inventory.NearCPUs(w, count, free.Taken))
		}
	}
	return cpus
}

// gresRoom cuts a node's room for tasks to what its generic resources allow. It also returns the most
// GPUs that the node can give with so many CPUs.
func (r *Request) gresRoom(sh *shape, free Free, cpus, room int) (tasks, gpus int) {
	if len(r.wants) > 1 && sh.inventory.Conflict(r.wants) {
		return 0, 0
	}
	for i := range r.wants {
		w := &r.wants[i]
		available := sh.inventory.Available(w, free.Taken)
		if available < max(w.PerNode, 1) {
			return 0, 0
		}
		if w.PerTask > 0 {
			room = min(room, bounded(available/w.PerTask))
		}
		if w.Name == api.GPU {
			gpus += bounded(available)
		}
	}
	if r.cpusPerGPU > 0 {
		gpus = min(gpus, cpus/r.cpusPerGPU)
	}
	if r.memPerGPU > 0 && r.part.site.Config.Select.Memory {
		gpus = min(gpus, bounded(min(free.Mem, cmp.Or(r.part.maxMemPerNode, free.Mem))/r.memPerGPU))
	}
	if r.tasksPerGPU > 0 {
		gpus = min(gpus, room/r.tasksPerGPU)
		room = gpus * r.tasksPerGPU
	}
	if r.gpusPerTask > 0 {
		room = min(room, gpus/r.gpusPerTask)
	}
	if gpus < r.gpusFor(1) {
		return 0, 0
	}
	return room, gpus
}

// dealGPUs deals a count for the whole job to its nodes in turn.
func (r *Request) dealGPUs(chosen []offer) []int {
	return gres.Deal(r.gpusPerJob, len(chosen), func(i int) int { return chosen[i].gpus })
}

// grant completes a share, which has its tasks and CPUs, with the devices themselves.
func (r *Request) grant(share *api.Share, o offer, gpus int) {
	inventory := &o.shape.inventory
	for i := range r.wants {
		w := &r.wants[i]
		count := max(w.PerNode, w.PerTask*int64(share.Tasks))
		if w.PerJob > 0 {
			count = int64(gpus)
		}
		share.Gres = append(share.Gres, inventory.Pick(w, count, o.taken, share.CPUs)...)
	}
	if r.exclusive && !slices.ContainsFunc(r.wants, func(w gres.Want) bool { return gres.Shared(w.Name) }) {
		share.Gres = inventory.WithRest(share.Gres, o.taken)
	}
	share.Sockets = inventory.Seat(share.CPUs, o.shape.grain, share.Gres, o.taken)
}

// chooseForGPUs chooses nodes for a count of GPUs that may span several. Where the user has left the
// number of nodes open, or those that come first have too few, the ones with the most come first.
func (s *search) chooseForGPUs(required []offer, offers cursor) ([]offer, bool) {
	required = slices.Clip(required)
	if s.wantNodes > 1 || s.anyWillDo {
		if chosen, ok := s.fill(required, offers); ok {
			return chosen, true
		}
	}
	offers.rank(func(a, b offer) int {
		if short := cmp.Compare(min(b.gpus, s.gpusPerJob), min(a.gpus, s.gpusPerJob)); short != 0 {
			return short
		}
		return cmp.Compare(min(b.room, s.tasks), min(a.room, s.tasks))
	})
	return s.fill(required, offers)
}

// leastGres is the generic resources of the smallest allocation that could do, on so many nodes.
func (d *demand) leastGres(nodes int) []gres.Amount {
	var amounts []gres.Amount
	for _, w := range d.wants {
		count := max(w.PerJob, times(w.PerNode, int64(nodes)), times(w.PerTask, int64(d.leastTasks(nodes))))
		amounts = append(amounts, gres.Amount{Name: w.Name, Type: w.Type, Count: count})
	}
	return amounts
}
