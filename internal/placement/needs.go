package placement

// A Need is a condition without which a request cannot fit: Count of the pools' nodes have their
// pool's Least free. It is far quicker to test than Fit, which lets backfill skip hopeless times.
type Need struct {
	Count int
	Pools []Pool
}

// A Pool is nodes of which a request needs the same. Nodes is shared and must not be changed.
type Pool struct {
	Least Held
	Nodes []int
}

// Needs lists conditions that hold whenever Fit succeeds.
func (r *Request) Needs() []Need {
	all := Need{Count: r.minNodes}
	mostRoom, mostGPUs := 1, 1
	for _, g := range r.part.groups {
		if r.admitsInAnyOption(g.shape) {
			all.Pools = append(all.Pools, Pool{Least: r.least(g.shape), Nodes: g.nodes})
			room, gpus := r.room(g.shape, g.shape.capacity)
			mostRoom, mostGPUs = max(mostRoom, room), max(mostGPUs, gpus)
		}
	}
	all.Count = max(all.Count, divideUp(r.tasks, mostRoom), divideUp(r.gpusPerJob, mostGPUs))
	if len(r.required) == 0 {
		return []Need{all}
	}
	named := Need{Count: len(r.required)}
	for i, node := range r.required {
		named.Pools = append(named.Pools, Pool{Least: r.least(r.part.site.shapes[node]), Nodes: r.required[i : i+1]})
	}
	return []Need{named, all}
}

// admitsInAnyOption reports whether any of the constraint's options could use nodes of a shape.
func (r *Request) admitsInAnyOption(sh *shape) bool {
	s := search{Request: r}
	for s.option = range max(len(r.constraint.options), 1) {
		if s.admits(sh) {
			return true
		}
	}
	return false
}

// least is the smallest share that the request can have on a node.
func (r *Request) least(sh *shape) Held {
	gpus := r.gpusFor(r.leastRoom)
	if r.maxNodes == 1 {
		gpus = max(gpus, r.gpusPerJob)
	}
	least := Held{CPUs: r.cpus(sh, r.leastRoom, gpus), GPUs: gpus}
	if r.part.site.Config.Select.Memory {
		least.Mem = r.memory(sh, least.CPUs, gpus)
	}
	return least
}
