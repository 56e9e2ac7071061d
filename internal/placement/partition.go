package placement

import (
	"cmp"
	"slices"

	"github.com/sluice-hpc/sluice/internal/gres"
	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Partition is a partition with its nodes looked up.
type Partition struct {
	api.Partition
	// NodeIndexes is in the order that nodes are handed out: by weight, then as configured.
	NodeIndexes []int

	site *Site
	// runs is NodeIndexes, cut wherever the shape changes. groups has one entry for each shape.
	runs, groups []run
	domains      []domain
	isPool       bool
	// largest has the most CPUs, memory and GPUs of any node.
	largest   Free
	totalCPUs int
	// The memory ceilings are the partition's or else the cluster's, and 0 where there is none.
	maxMemPerCPU, maxMemPerNode int64
}

// A run is nodes of one shape.
type run struct {
	shape *shape
	nodes []int
}

func withNode(runs []run, node int, sh *shape) []run {
	if len(runs) == 0 || runs[len(runs)-1].shape != sh {
		runs = append(runs, run{shape: sh})
	}
	last := &runs[len(runs)-1]
	last.nodes = append(last.nodes, node)
	return runs
}

func newPartition(site *Site, conf api.Partition) *Partition {
	p := &Partition{Partition: conf, site: site}
	limits := conf.Memory
	if limits.MaxPerCPU == 0 && limits.MaxPerNode == 0 {
		limits = site.Config.Memory
	}
	p.maxMemPerCPU, p.maxMemPerNode = max(limits.MaxPerCPU, 0), max(limits.MaxPerNode, 0)

	// The configuration's reader has already refused a bad hostlist.
	names, _ := hostlist.Expand(conf.Nodes)
	for _, name := range names {
		if node, ok := site.nodes[name]; ok {
			p.NodeIndexes = append(p.NodeIndexes, node)
		}
	}
	slices.SortFunc(p.NodeIndexes, site.compareNodes)
	p.NodeIndexes = slices.Compact(p.NodeIndexes)

	groupOf := map[*shape]int{}
	for _, node := range p.NodeIndexes {
		sh := site.shapes[node]
		p.largest = Free{CPUs: max(p.largest.CPUs, sh.capacity.CPUs), Mem: max(p.largest.Mem, sh.capacity.Mem), GPUs: max(p.largest.GPUs, sh.capacity.GPUs)}
		p.totalCPUs += sh.capacity.CPUs

		p.runs = withNode(p.runs, node, sh)
		if _, seen := groupOf[sh]; !seen {
			groupOf[sh] = len(p.groups)
			p.groups = append(p.groups, run{shape: sh})
		}
		group := &p.groups[groupOf[sh]]
		group.nodes = append(group.nodes, node)
	}
	return p
}

// Has reports whether the node belongs to the partition.
func (p *Partition) Has(node int) bool {
	_, found := slices.BinarySearchFunc(p.NodeIndexes, node, p.site.compareNodes)
	return found
}

// Ration cuts what is free on a node to what MaxCPUsPerNode leaves for this partition, whose jobs
// already hold some CPUs there. Fit alone knows of no other job, and applies the limit to each.
func (p *Partition) Ration(free Free, held int) Free {
	if p.MaxCPUsPerNode > 0 {
		free.CPUs = min(free.CPUs, max(p.MaxCPUsPerNode-held, 0))
	}
	return free
}

// Blocks returns the pending reason for which the partition's state or limits keep a job from
// starting, or "".
func (p *Partition) Blocks(spec *api.JobSpec) string {
	switch p.State {
	case api.PartitionDown:
		return "PartitionDown"
	case api.PartitionInactive:
		return "PartitionInactive"
	}
	if least := cmp.Or(spec.TimeMin, spec.TimeLimit); p.MaxTime > 0 && !spec.OverMaxTime && (least == api.Unlimited || least > p.MaxTime) {
		return "PartitionTimeLimit"
	}
	return p.limitOn(p.demandOf(&spec.Resources, 0))
}

// limitOn returns the pending reason of a demand that is too large or too small for the partition.
func (p *Partition) limitOn(d demand) string {
	switch {
	case d.leastCPUs(d.minNodes) > p.totalCPUs:
		return "PartitionConfig"
	case d.minNodes > len(p.NodeIndexes), p.MaxNodes > 0 && d.minNodes > p.MaxNodes, d.maxNodes < p.MinNodes:
		return "PartitionNodeLimit"
	case p.maxMemPerNode > 0 && max(d.memPerNode, times(d.memPerCPU, int64(d.minCPUs))) > p.maxMemPerNode:
		return "MaxMemPerLimit"
	}
	return ""
}

// Size is the totals of an allocation.
type Size struct {
	Nodes, CPUs int
	Mem         int64
	Gres        []gres.Amount
}

// SizeOf adds up shares. It has one amount for each name and type of generic resource.
func SizeOf(shares []api.Share) Size {
	size := Size{Nodes: len(shares)}
	for i := range shares {
		size.CPUs, size.Mem = size.CPUs+shares[i].CPUs, size.Mem+shares[i].Mem
		size.Gres = gres.Sum(size.Gres, shares[i].Gres)
	}
	return size
}

// Least is the smallest allocation that could do, which is what squeue shows for a pending job.
func (p *Partition) Least(res *api.Resources) Size {
	var required []string
	if res.Required != "" {
		required, _ = hostlist.Expand(res.Required) // Request has refused a bad one.
	}
	d := p.demandOf(res, len(required))
	nodes := d.minNodes
	if perNode := p.largest.CPUs / d.cpusPerTask; perNode > 0 {
		nodes = max(nodes, min(divideUp(d.tasks, perNode), d.maxNodes))
	}
	if most := p.largest.GPUs; most > 0 {
		nodes = max(nodes, min(divideUp(max(d.gpusPerJob, d.tasks*d.gpusPerTask), most), d.maxNodes))
	}
	gpus := bounded(max(d.gpusPerJob, nodes*d.gpusPerNode, d.leastTasks(nodes)*d.gpusPerTask))
	size := Size{Nodes: nodes, CPUs: max(d.leastCPUs(nodes), gpus*d.cpusPerGPU), Gres: d.leastGres(nodes)}
	switch {
	case d.memPerGPU > 0:
		size.Mem = times(d.memPerGPU, int64(gpus))
	case d.memPerCPU > 0:
		size.Mem = times(d.memPerCPU, int64(size.CPUs))
	case d.memPerNode > 0:
		size.Mem = times(d.memPerNode, int64(nodes))
	case len(p.runs) > 0:
		size.Mem = p.allMemory(p.runs[0].shape, nodes, size.CPUs)
	}
	return size
}
