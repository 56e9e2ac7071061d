package scheduling

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/backfill"
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// startInOrder starts jobs strictly by priority. The first job that must wait for busy nodes keeps
// its partition's nodes from all that follow; backfill finds what may safely go ahead of it. Jobs
// held up by something else are passed over, up to maxPassed of them.
func (d *draft) startInOrder(maxPassed int) (depth int, gaveUp bool) {
	var kept []*placement.Partition
	unkept := func(node int) bool {
		return !slices.ContainsFunc(kept, func(partition *placement.Partition) bool { return partition.Has(node) })
	}
	explainer, passed := d.state.Explainer(), 0
	for turn := range d.state.Turns(func(queue *cluster.Queue) bool { return slices.Contains(kept, queue.Partition) }) {
		job, partition := turn.Job, turn.Queue.Partition
		depth++
		if job.Het != nil {
			kept = append(kept, d.startTogether(job, explainer, unkept)...)
			continue
		}
		for d.mayStart(job) && d.licensed(job) && !d.round.Full() {
			if !d.startOne(job, &events.JobAllocated{}, partition, unkept) {
				break
			}
		}
		switch {
		case d.round.Full():
			return depth, false
		case !d.mayStart(job):
		case d.licensed(job) && explainer.NodeObstacle(job, partition) == "":
			kept = append(kept, partition)
		default:
			if passed++; passed > maxPassed {
				return depth, true
			}
		}
	}
	return depth, false
}

// startTogether starts every part of a heterogeneous job, or none. If they wait only for busy nodes,
// it returns the partitions to keep for them.
func (d *draft) startTogether(job *cluster.Job, explainer *cluster.Explainer, allowed func(node int) bool) (keep []*placement.Partition) {
	components := d.state.Components(job)
	if !d.mayStart(job) {
		return nil
	}
	if slices.ContainsFunc(components, func(other *cluster.Job) bool { return other == nil || other.State.Finished() }) {
		d.record(job, &events.JobFinished{Job: job.ID, State: api.Cancelled})
		return nil
	}
	for _, other := range components {
		if !other.Queued() || !d.mayStart(other) || !d.licensed(other) || explainer.NodeObstacle(other, other.Partitions()[0]) != "" {
			return nil
		}
		keep = append(keep, other.Partitions()[0])
	}
	before := d.round.Builder
	var made []*events.JobAllocated
	for _, other := range components {
		allocation := &events.JobAllocated{}
		if !d.licensed(other) || !slices.ContainsFunc(other.Partitions(), func(partition *placement.Partition) bool {
			return d.startOne(other, allocation, partition, allowed)
		}) {
			break
		}
		made = append(made, allocation)
	}
	if len(made) == len(components) {
		return nil
	}
	d.round.Builder = before
	for i, allocation := range made {
		d.use(components[i], allocation.Partition, allocation.Shares, -1)
		delete(d.started, components[i])
	}
	return keep
}

// startProposed starts a job where backfill proposed, if all is still as it was then.
func (d *draft) startProposed(slot backfill.Slot) {
	job, partition := d.state.Job(slot.Job), d.state.Site.Partition(slot.Partition)
	if job == nil || job.Het != nil || !slices.Contains(job.Partitions(), partition) || !d.mayStart(job) || !d.licensed(job) || d.round.Full() {
		return
	}
	allocation := &events.JobAllocated{Backfilled: true}
	if slot.TimeLimit != job.Spec.TimeLimit {
		if job.Spec.TimeMin == 0 || slot.TimeLimit < job.Spec.TimeMin || !shorter(slot.TimeLimit, job.Spec.TimeLimit) {
			return
		}
		allocation.TimeLimit = slot.TimeLimit
	}
	proposed := map[int]bool{}
	for _, share := range slot.Shares {
		if node, found := d.state.Site.NodeIndex(share.Node); found {
			proposed[node] = true
		}
	}
	d.startOne(job, allocation, partition, func(node int) bool { return proposed[node] })
}

func shorter(minutes, than int) bool {
	return minutes != api.Unlimited && (than == api.Unlimited || minutes < than)
}

// mayStart reports whether a queued record has a task left that its array lets start.
func (d *draft) mayStart(job *cluster.Job) bool {
	return !d.decided[job] && d.started[job] < job.Startable() &&
		(job.Array == nil || job.Array.Throttle == 0 || job.Array.Room() > d.arrays[job.Array])
}

func (d *draft) licensed(job *cluster.Job) bool {
	return !slices.ContainsFunc(job.Spec.Licenses, func(wanted api.License) bool {
		return d.state.LicensesFree(wanted.Name)-d.licenses[wanted.Name] < wanted.Count
	})
}

// startOne completes an allocation for the record's lowest waiting task, if it fits the allowed nodes.
func (d *draft) startOne(job *cluster.Job, allocation *events.JobAllocated, partition *placement.Partition, allowed func(node int) bool) bool {
	shares, fits := cluster.Fit(job, partition, func(node int) placement.Free {
		if !allowed(node) {
			return placement.Free{}
		}
		return d.free(partition, node)
	})
	if !fits {
		return false
	}
	allocation.Job, allocation.Partition, allocation.Shares = job.ID, partition.Name, shares
	if deadline := job.Spec.Deadline; deadline != 0 {
		left := max(1, int((deadline-d.now.Unix())/60))
		if shorter(left, cmp.Or(allocation.TimeLimit, job.Spec.TimeLimit)) {
			allocation.TimeLimit = left
		}
	}
	if next := d.started[job]; next < job.Count()-1 {
		index := job.Tasks.At(next)
		allocation.Job = job.Array.TaskID(index)
		d.round.Add(&events.ArraySplit{Job: job.ID, Tasks: strconv.FormatUint(uint64(index), 10)})
	}
	d.round.Add(allocation)
	d.started[job]++
	d.use(job, partition.Name, shares, +1)
	return true
}

// free is what a node has left for a partition's jobs, counting the round's own choices.
func (d *draft) free(partition *placement.Partition, node int) placement.Free {
	if !d.state.Nodes[node].InService() {
		return placement.Free{}
	}
	free := d.state.Free(node).Less(d.nodes[node])
	if partition.MaxCPUsPerNode == api.Unlimited {
		return free
	}
	return partition.Ration(free, d.state.Nodes[node].CPUsIn(partition.Name)+d.partitions[partitionNode{partition.Name, node}])
}

// use notes that the round hands out, or takes back, what one run holds.
func (d *draft) use(job *cluster.Job, partition string, shares []api.Share, sign int) {
	for _, share := range shares {
		if node, found := d.state.Site.NodeIndex(share.Node); found {
			d.nodes[node] = d.nodes[node].Plus(d.state.Site.Held(node, &share), sign)
			d.partitions[partitionNode{partition, node}] += sign * share.CPUs
		}
	}
	for _, license := range job.Spec.Licenses {
		d.licenses[license.Name] += sign * license.Count
	}
	if job.Array != nil {
		d.arrays[job.Array] += sign
	}
}
