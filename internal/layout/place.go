// Package layout decides which part of a job a step gets, and which ranks run where.
package layout

import (
	"cmp"
	"slices"

	"github.com/sluice-hpc/sluice/internal/gres"
	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Limits on a step.
const (
	// MaxTasksPerNode is Slurm's default, and bounds --overcommit. A node with more CPUs may run one task on each.
	MaxTasksPerNode = 512
	// maxCount keeps products of counts and sizes within an int64.
	maxCount = 1 << 24
)

var (
	errBusy       = &api.Error{Code: api.CodeNodesBusy, Message: "Requested nodes are busy"}
	errCPUs       = &api.Error{Code: api.CodeStepTooLarge, Message: "More processors requested than permitted"}
	errMemory     = &api.Error{Code: api.CodeStepTooLarge, Message: "Memory required by task is not available"}
	errNodeCount  = &api.Error{Code: api.CodeStepTooLarge, Message: "Node count specification invalid"}
	errTaskCount  = &api.Error{Code: api.CodeStepTooLarge, Message: "Task count specification invalid"}
	errNodeConfig = &api.Error{Code: api.CodeNodeConfig, Message: "Requested node configuration is not available"}
)

// Place returns what a step gets of a job's shares, in their order. used[i] is what other steps
// hold of job[i], and may be nil. The refusal has CodeNodesBusy if the step would fit once they end.
//
// A step that names no memory holds none: its Mem is 0, and it may use all of its job's.
func Place(job, used []api.Share, part *api.StepPart) ([]api.Share, *api.Error) {
	want, refusal := readDemand(job, part)
	if refusal != nil {
		return nil, refusal
	}
	if part.Spec.Overlap {
		used = nil
	}
	if shares := want.fit(job, used); shares != nil {
		return shares, nil
	}
	if want.fit(job, nil) != nil {
		return nil, errBusy
	}
	if want.memPerCPU, want.memPerNode = 0, 0; want.fit(job, nil) != nil {
		return nil, errMemory
	}
	if want.gres = (gresDemand{}); want.fit(job, nil) != nil {
		return nil, errGres
	}
	if want.overcommit {
		return nil, errTaskCount
	}
	return nil, errCPUs
}

// demand is a step's request, checked against its job's nodes.
type demand struct {
	// tasks is 0 when each node is to run tasksPerNode, or one.
	tasks, tasksPerNode, cpusPerTask int
	minNodes, maxNodes               int
	memPerNode, memPerCPU            int64
	exact, overcommit                bool
	distribution                     Distribution
	// named counts how often the required list names each of the job's nodes.
	named    []int
	excluded []bool
	gres     gresDemand
}

func readDemand(job []api.Share, part *api.StepPart) (*demand, *api.Error) {
	res := &part.Resources
	d := &demand{
		tasks: res.Tasks, tasksPerNode: res.TasksPerNode, cpusPerTask: cmp.Or(res.CPUsPerTask, part.Spec.CPUsPerTask, 1),
		memPerNode: res.MemPerNode, memPerCPU: res.MemPerCPU, exact: part.Exact, overcommit: part.Overcommit,
		named: make([]int, len(job)), excluded: make([]bool, len(job)),
	}
	counts := []int{d.tasks, d.tasksPerNode, d.cpusPerTask, res.MinNodes, res.MaxNodes}
	switch {
	case slices.Min(counts) < 0 || min(d.memPerNode, d.memPerCPU) < 0:
		return nil, api.Errorf(api.CodeInvalidOption, "Counts and sizes must not be negative")
	case slices.Max(counts) > maxCount:
		return nil, errCPUs
	case d.memPerCPU > maxCount*128:
		return nil, errMemory
	}
	var err error
	if d.distribution, err = ParseDistribution(part.Spec.Distribution); err != nil {
		return nil, api.Errorf(api.CodeInvalidOption, "%v", err)
	}
	if refusal := cmp.Or(d.readGres(part), d.readNodeLists(job, part)); refusal != nil {
		return nil, refusal
	}
	return d, d.settleCounts(res)
}

func (d *demand) readNodeLists(job []api.Share, part *api.StepPart) *api.Error {
	if first := part.Relative; first != nil {
		if *first < 0 || *first >= len(job) {
			return errNodeConfig
		}
		for i := range *first {
			d.excluded[i] = true
		}
		d.named[*first] = 1
	}
	if part.Resources.Required == "" && part.Resources.Excluded == "" {
		return nil
	}
	required, badRequired := hostlist.Expand(part.Resources.Required)
	excluded, badExcluded := hostlist.Expand(part.Resources.Excluded)
	if badRequired != nil || badExcluded != nil {
		return api.ErrInvalidNode
	}
	index := indexOf(job)
	for _, name := range excluded {
		if i, inJob := index[name]; inJob {
			d.excluded[i] = true
		}
	}
	for _, name := range required {
		i, inJob := index[name]
		if !inJob || d.excluded[i] {
			return errNodeConfig
		}
		d.named[i]++
	}
	return nil
}

func (d *demand) settleCounts(res *api.Resources) *api.Error {
	var required, mentions, allowed int
	for i, times := range d.named {
		required, mentions = required+min(times, 1), mentions+times
		if !d.excluded[i] {
			allowed++
		}
	}
	if d.distribution.Method == Arbitrary {
		if d.tasks = cmp.Or(d.tasks, mentions); d.tasks != mentions || mentions == 0 {
			return errTaskCount.WithDetail("An arbitrary distribution names one node for each task")
		}
		d.minNodes, d.maxNodes = required, required
		return nil
	}
	d.minNodes, d.maxNodes = max(1, res.MinNodes, required), res.MaxNodes
	switch {
	case d.minNodes > allowed, d.maxNodes > 0 && d.minNodes > d.maxNodes:
		return errNodeCount
	case d.tasks > 0 && d.tasks < d.minNodes:
		return errTaskCount
	}
	return nil
}

// offer is what one node has for the step.
type offer struct {
	node int
	free api.Share
	// room is the tasks that its CPUs hold, and most the tasks that it may be given.
	room, most int
	// gpus is how many it could give towards a count for the whole step.
	gpus int
	busy bool
}

// fit returns nil if the step does not fit beside the others.
func (d *demand) fit(job, used []api.Share) []api.Share {
	var offers []offer
	for i := range job {
		var held api.Share
		if i < len(used) {
			held = used[i]
		}
		made := d.offerOf(i, job[i], held)
		if !d.excluded[i] && made.most >= d.leastTasks(i) {
			offers = append(offers, made)
		} else if d.named[i] > 0 {
			return nil
		}
	}
	idleFirst := func(a, b offer) int { return compareBools(a.busy, b.busy) }
	largestFirst := func(a, b offer) int { return cmp.Or(b.gpus-a.gpus, b.most-a.most) }
	for _, order := range []func(a, b offer) int{idleFirst, largestFirst} {
		slices.SortStableFunc(offers, func(a, b offer) int {
			return cmp.Or(compareBools(d.named[a.node] == 0, d.named[b.node] == 0), order(a, b))
		})
		if chosen := d.choose(offers); chosen != nil {
			return d.shares(job, chosen)
		}
	}
	return nil
}

// compareBools puts false first.
func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

func (d *demand) leastTasks(node int) int {
	switch {
	case d.distribution.Method == Arbitrary:
		return max(1, d.named[node])
	case d.tasks == 0:
		return max(1, d.tasksPerNode)
	}
	return 1
}

func (d *demand) offerOf(node int, share, held api.Share) offer {
	o := offer{node: node, busy: held.CPUs > 0, free: api.Share{CPUs: share.CPUs - held.CPUs, Mem: share.Mem - held.Mem}}
	cpus := o.free.CPUs
	if share.Mem > 0 && d.memPerCPU > 0 {
		cpus = min(cpus, int(o.free.Mem/d.memPerCPU))
	}
	if cpus <= 0 || (o.busy && !d.exact) || (share.Mem > 0 && d.memPerNode > o.free.Mem) {
		return o
	}
	o.room = cpus / d.cpusPerTask
	o.most = o.room
	if d.overcommit {
		o.most = max(o.room, MaxTasksPerNode)
	}
	if d.tasksPerNode > 0 {
		o.room, o.most = min(o.room, d.tasksPerNode), min(o.most, d.tasksPerNode)
	}
	d.gres.limit(&o, share.Gres, held.Gres)
	return o
}

// choose takes offers from the front: as many as a range of nodes allows, or else as few as will do.
func (d *demand) choose(offers []offer) []offer {
	count := min(max(d.minNodes, d.maxNodes), len(offers), cmp.Or(d.tasks, len(offers)))
	if count < d.minNodes {
		return nil
	}
	var room, most, gpus int
	for _, o := range offers[:count] {
		room, most, gpus = room+o.room, most+o.most, gpus+o.gpus
	}
	for ; d.maxNodes == 0 && (room < d.tasks || gpus < d.gres.gpus) && count < min(len(offers), cmp.Or(d.tasks, len(offers))); count++ {
		room, most, gpus = room+offers[count].room, most+offers[count].most, gpus+offers[count].gpus
	}
	if most < d.tasks || gpus < d.gres.gpus {
		return nil
	}
	return slices.SortedFunc(slices.Values(offers[:count]), func(a, b offer) int { return a.node - b.node })
}

func (d *demand) shares(job []api.Share, chosen []offer) []api.Share {
	counts := make([]int, len(chosen))
	if d.tasks == 0 || d.distribution.Method == Arbitrary {
		for i, o := range chosen {
			counts[i] = d.leastTasks(o.node)
		}
	} else {
		counts = d.distribution.spread(d.tasks, chosen)
	}
	shares, dealt := make([]api.Share, len(chosen)), d.gres.deal(chosen)
	for i, o := range chosen {
		share := api.Share{Node: job[o.node].Node, Tasks: counts[i], CPUs: o.free.CPUs, Gres: d.gres.take(o.free.Gres, counts[i], dealt[i])}
		gpus := gres.Count(share.Gres, api.GPU)
		if d.exact {
			share.CPUs = min(share.CPUs, max(share.Tasks*d.cpusPerTask, int(gpus)*d.gres.cpusPerGPU))
		}
		share.Mem = cmp.Or(d.gres.memPerGPU*gpus, d.memPerNode, d.memPerCPU*int64(share.CPUs))
		if job[o.node].Mem > 0 {
			share.Mem = min(share.Mem, o.free.Mem)
		}
		shares[i] = share
	}
	return shares
}
