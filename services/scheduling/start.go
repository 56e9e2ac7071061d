package scheduling

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/backfill"
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/internal/policy"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// laneDepth is how far a quick pass looks among jobs that are under one limit, for one small enough.
const laneDepth = 2

// reach bounds the jobs that a pass goes by without starting them: in all, and for a limit in one lane.
type reach struct{ passed, lane int }

// keep is a partition's nodes, kept for a job in a reservation or in none.
type keep struct {
	partition   *placement.Partition
	reservation string
}

type keptNodes []keep

// has reports whether a node is kept from the jobs of a reservation. One with nodes of its own competes with no other.
func (k keptNodes) has(state *cluster.State, node int, reservation string) bool {
	return slices.ContainsFunc(k, func(k keep) bool {
		return (k.reservation == reservation || k.reservation != "" && state.Reservation(k.reservation).Nodes == "") && k.partition.Has(node)
	})
}

// startInOrder starts jobs strictly by priority. The first job that must wait for busy nodes keeps
// its partition's nodes from all that follow; backfill finds what may safely go ahead of it. Jobs
// held up by something else are passed over.
func (d *draft) startInOrder(reach reach) (depth int, gaveUp bool) {
	var kept keptNodes
	explainer, passed := d.state.Explainer(), 0
	for turn := range d.state.Turns(func(queue *cluster.Queue) bool {
		return slices.Contains(kept, keep{queue.Partition, queue.Reservation})
	}) {
		job, partition := turn.Job, turn.Queue.Partition
		unkept := func(node int) bool { return !kept.has(d.state, node, job.Spec.Reservation) }
		depth++
		if job.Het != nil {
			for _, partition := range d.startTogether(job, explainer, unkept) {
				kept = append(kept, keep{partition, job.Spec.Reservation})
			}
			if d.round.Full() {
				return depth, false
			}
			continue
		}
		breach := d.startAll(turn, unkept)
		switch {
		case d.round.Full():
			return depth, false
		case !d.mayStart(job):
		case breach != nil:
			if breach.ForAll || turn.Depth >= reach.lane {
				turn.SkipLane()
				gaveUp = gaveUp || !breach.ForAll
			}
		case !d.licensed(job) || explainer.NodeObstacle(job, partition) != "":
			passed++
		case d.preemptFor(turn, unkept):
		case turn.Member.NoReserve:
			passed++
		default:
			kept = append(kept, keep{partition, job.Spec.Reservation})
		}
		if passed > reach.passed {
			return depth, true
		}
	}
	return depth, gaveUp
}

// startAll starts as many of a record's tasks as it can, and returns the limit that stopped it, if one did.
func (d *draft) startAll(turn *cluster.Turn, allowed func(node int) bool) (breach *policy.Breach) {
	for started := true; started && d.mayStart(turn.Job) && !d.round.Full(); {
		if breach = turn.Breach(d.now.Unix(), d.charges); breach != nil || !d.licensed(turn.Job) {
			break
		}
		started, breach = d.startOne(turn.Job, &events.JobAllocated{}, turn.Queue.Partition, allowed)
	}
	return breach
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
		if !other.Queued() || !d.mayStart(other) || !d.licensed(other) ||
			explainer.Breach(other, other.Partitions()[0]) != nil || explainer.NodeObstacle(other, other.Partitions()[0]) != "" {
			return nil
		}
		keep = append(keep, other.Partitions()[0])
	}
	before := d.round.Builder
	var made []*events.JobAllocated
	for _, other := range components {
		allocation := &events.JobAllocated{}
		if !d.licensed(other) || !slices.ContainsFunc(other.Partitions(), func(partition *placement.Partition) bool {
			started, breach := d.startOne(other, allocation, partition, allowed)
			if breach != nil {
				keep = nil
			}
			return started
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
		d.charge(components[i], allocation, -1)
		delete(d.started, components[i])
	}
	return keep
}

// startProposed starts a job where backfill proposed, if all is still as it was then.
func (d *draft) startProposed(slot backfill.Slot) {
	job, partition := d.state.Job(slot.Job), d.state.Site.Partition(slot.Partition)
	if job == nil || job.Het != nil || job.Spec.Reservation != "" || !slices.Contains(job.Partitions(), partition) || !d.mayStart(job) || !d.licensed(job) || d.round.Full() {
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
	return len(job.Spec.Licenses) == 0 || d.state.Bounds(job, "", d.now.Unix(), job.Spec.TimeLimit).Licensed(job, d)
}

// fit places a job on the allowed nodes, as they will be once the jobs that hold what vacated gives have left.
func (d *draft) fit(job *cluster.Job, partition *placement.Partition, minutes int, allowed func(node int) bool, vacated map[int]placement.Held) ([]api.Share, bool) {
	bounds := d.state.Bounds(job, partition.Name, d.now.Unix(), minutes)
	among := func(taken func(node int) bool) ([]api.Share, bool) {
		free := func(node int) placement.Free {
			if !allowed(node) || !taken(node) {
				return placement.Free{}
			}
			return bounds.Cut(node, d.free(partition, node, vacated[node]), d)
		}
		if len(vacated) > 0 {
			return cluster.Fit(job, partition, free)
		}
		if sweep := d.sweep(job, partition); sweep != nil {
			return sweep.Fit(free)
		}
		return nil, false
	}
	if config := d.state.Config(); config.Power.Enabled() {
		// The site's own nodes come first, and then those that are paid for already.
		on := func(node int) bool {
			return d.state.Nodes[node].Power.Stage != events.PoweredDown || d.nodes[node].CPUs > 0
		}
		local := func(node int) bool { return config.Nodes[node].State != string(api.FlagCloud) }
		for _, taken := range []func(int) bool{func(node int) bool { return local(node) && on(node) }, local, on} {
			if shares, fits := among(taken); fits {
				return shares, true
			}
		}
	}
	return among(func(int) bool { return true })
}

// startOne completes an allocation for the record's lowest waiting task, if it fits the allowed nodes
// and what it would get passes no limit.
func (d *draft) startOne(job *cluster.Job, allocation *events.JobAllocated, partition *placement.Partition, allowed func(node int) bool) (bool, *policy.Breach) {
	shares, fits := d.fit(job, partition, cmp.Or(allocation.TimeLimit, job.Spec.TimeLimit), allowed, nil)
	if !fits {
		return false, nil
	}
	allocation.Job, allocation.Partition, allocation.Shares = job.ID, partition.Name, shares
	if deadline := job.Spec.Deadline; deadline != 0 {
		left := max(1, int((deadline-d.now.Unix())/60))
		if shorter(left, cmp.Or(allocation.TimeLimit, job.Spec.TimeLimit)) {
			allocation.TimeLimit = left
		}
	}
	if member := d.state.Member(job, partition.Name); member.Limited() {
		if breach := member.CheckStart(demandOf(job, member, allocation), d.now.Unix(), d.charges); breach != nil {
			return false, breach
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
	d.charge(job, allocation, +1)
	return true, nil
}
