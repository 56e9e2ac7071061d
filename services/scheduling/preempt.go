package scheduling

import (
	"cmp"
	"slices"
	"sort"
	"syscall"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/internal/policy"
	"github.com/sluice-hpc/sluice/internal/tres"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// preemptFor makes room for a record's tasks, and reports whether all that may start have found some.
// A task that must wait for its victims to leave has their place held for the rest of the round, so the
// jobs behind it can look for victims of their own.
func (d *draft) preemptFor(turn *cluster.Turn, allowed func(node int) bool) bool {
	if !turn.Member.MayPreempt() {
		return false
	}
	job, partition := turn.Job, turn.Queue.Partition
	for waiting := 0; d.mayStart(job) && d.started[job]+waiting < job.Startable(); {
		if d.round.Full() || !d.licensed(job) || turn.Breach(d.now.Unix(), d.charges) != nil {
			break
		}
		room := d.findRoom(turn, allowed)
		if room == nil {
			return false
		}
		allocation := &events.JobAllocated{Partition: partition.Name, Shares: room.shares}
		if turn.Member.CheckStart(demandOf(job, turn.Member, allocation), d.now.Unix(), d.charges) != nil {
			break
		}
		if !d.makeRoom(turn, room.victims, allowed) {
			d.use(job, partition.Name, room.shares, +1)
			d.charge(job, allocation, +1)
			waiting++
		}
	}
	return true
}

// makeRoom reports whether the job has started. Jobs are suspended only in the round in which it can,
// or they would be resumed before it did.
func (d *draft) makeRoom(turn *cluster.Turn, victims []*cluster.Job, allowed func(node int) bool) bool {
	job, partition := turn.Job, turn.Queue.Partition
	var suspended []*cluster.Job
	for _, victim := range victims {
		if terms := victim.Member().Preemption; terms.Mode == api.PreemptSuspend {
			suspended = append(suspended, victim)
		} else {
			d.evict(victim, job, terms)
		}
	}
	if _, fits := d.fit(job, partition, job.Spec.TimeLimit, allowed, d.vacated(nil, suspended)); !fits {
		return false
	}
	for _, victim := range suspended {
		d.record(victim, &events.JobPreempted{Job: victim.ID, For: job.ID, Mode: api.PreemptSuspend})
		d.useCPUs(victim, -1)
	}
	started, _ := d.startOne(job, &events.JobAllocated{}, partition, allowed)
	return started
}

// leastWarning is the grace of a job that gets its own signal. A stop on the signal's heels would kill the
// programs that its handler starts, such as the scontrol with which submitit requeues.
const leastWarning = 2

func (d *draft) evict(victim, preemptor *cluster.Job, terms policy.Preemption) {
	var notice events.Event
	switch {
	case d.state.Config().Preempt.SendUserSignal && victim.Spec.Warning != nil && !victim.Run.Warned:
		notice, terms.Grace = fulfil(victim, cluster.Warn), max(terms.Grace, leastWarning)
	case terms.Grace > 0:
		notice = &events.JobSignalled{Job: victim.ID, Signal: int(syscall.SIGTERM)}
	default:
		notice = fulfil(victim, cluster.Evict)
	}
	d.record(victim, &events.JobPreempted{Job: victim.ID, For: preemptor.ID, Mode: terms.Mode, Grace: terms.Grace}, notice)
	d.evicted[victim] = true
}

// room is a place for a job, and who must make way.
type room struct {
	shares  []api.Share
	victims []*cluster.Job
}

// findRoom returns nil if there is none. Small victims first may add up to more than one large one, so it tries both ways.
func (d *draft) findRoom(turn *cluster.Turn, allowed func(node int) bool) *room {
	leaving, candidates := d.occupants(turn, allowed)
	if len(leaving)+len(candidates) == 0 {
		return nil
	}
	fit := func(victims []*cluster.Job) ([]api.Share, bool) {
		return d.fit(turn.Job, turn.Queue.Partition, turn.Job.Spec.TimeLimit, allowed, d.vacated(leaving, victims))
	}
	if _, fits := fit(candidates); !fits {
		return nil
	}
	if d.state.Config().Preempt.YoungestFirst {
		return fewest(inOrder(candidates, 0), fit)
	}
	small, large := fewest(inOrder(candidates, +1), fit), fewest(inOrder(candidates, -1), fit)
	if slices.Compare(harm(large.victims), harm(small.victims)) < 0 {
		return large
	}
	return small
}

// occupants sorts out the jobs on a partition's nodes: those that are leaving anyway, and those that may be preempted now.
func (d *draft) occupants(turn *cluster.Turn, allowed func(node int) bool) (leaving, candidates []*cluster.Job) {
	seen := map[*cluster.Job]bool{}
	for _, node := range turn.Queue.Partition.NodeIndexes {
		for job := range d.state.Nodes[node].Jobs() {
			if seen[job] || d.gone[job] || !allowed(node) {
				continue
			}
			switch seen[job] = true; {
			case job.Leaving() || d.evicted[job]:
				leaving = append(leaving, job)
			case job.Shown() == api.Running && !d.decided[job] && job.ExemptUntil() <= max(d.now.Unix(), d.state.Now()) && d.state.Preempts(turn.Job, turn.Member, job):
				candidates = append(candidates, job)
			}
		}
	}
	return leaving, candidates
}

// inOrder puts the lowest rank first, then goes by size in a direction, and then takes the youngest.
func inOrder(jobs []*cluster.Job, direction int) []*cluster.Job {
	return slices.SortedFunc(slices.Values(jobs), func(a, b *cluster.Job) int {
		return cmp.Or(cmp.Compare(a.Member().Preemption.Rank, b.Member().Preemption.Rank), direction*cmp.Compare(cpusOf(a), cpusOf(b)),
			cmp.Compare(b.Run.StartTime, a.Run.StartTime), cmp.Compare(b.ID, a.ID))
	})
}

func cpusOf(job *cluster.Job) int64 { return job.Charge().TRES.At(tres.CPU) }

// harm ranks sets of victims: by the highest rank among them, their CPUs, and their number.
func harm(victims []*cluster.Job) []int64 {
	var rank, cpus int64
	for _, victim := range victims {
		rank, cpus = max(rank, victim.Member().Preemption.Rank), cpus+cpusOf(victim)
	}
	return []int64{rank, cpus, int64(len(victims))}
}

// fewest takes the shortest run of candidates that makes room, and then spares each that it can. All of them must make room.
func fewest(candidates []*cluster.Job, fit func([]*cluster.Job) ([]api.Share, bool)) *room {
	victims := candidates[:sort.Search(len(candidates), func(n int) bool { _, fits := fit(candidates[:n]); return fits })]
	shares, _ := fit(victims)
	chosen := map[string]bool{}
	for _, share := range shares {
		chosen[share.Node] = true
	}
	try := func(fewer []*cluster.Job) {
		if found, fits := fit(fewer); fits {
			victims, shares = fewer, found
		}
	}
	try(slices.DeleteFunc(slices.Clone(victims), func(job *cluster.Job) bool {
		return !slices.ContainsFunc(job.Run.Shares, func(share api.Share) bool { return chosen[share.Node] })
	}))
	for i := len(victims) - 1; i >= 0; i-- {
		try(slices.Delete(slices.Clone(victims), i, i+1))
	}
	return &room{shares, victims}
}

// vacated is what jobs would give up, by node. One that is only suspended keeps all but its CPUs.
func (d *draft) vacated(leaving, victims []*cluster.Job) map[int]placement.Held {
	freed := map[int]placement.Held{}
	for i, job := range slices.Concat(leaving, victims) {
		for _, share := range job.Run.Shares {
			if i >= len(leaving) && job.Member().Preemption.Mode == api.PreemptSuspend {
				share = cpusIn(share)
			}
			if node, known := d.state.Site.NodeIndex(share.Node); known {
				freed[node] = freed[node].Plus(d.state.HeldBy(job, node, share), +1)
			}
		}
	}
	return freed
}

func cpusIn(share api.Share) api.Share {
	return api.Share{Node: share.Node, CPUs: share.CPUs, Sockets: share.Sockets}
}

func (d *draft) useCPUs(job *cluster.Job, sign int) {
	for _, share := range job.Run.Shares {
		d.useShare(job, job.Run.Partition, cpusIn(share), sign)
	}
}

// resumeDisplaced lets the jobs that preemption suspended run on, once their CPUs are free.
func (d *draft) resumeDisplaced() {
	for job := range d.state.Displaced() {
		if d.decided[job] || d.round.Full() || slices.ContainsFunc(job.Run.Shares, func(share api.Share) bool {
			node, known := d.state.Site.NodeIndex(share.Node)
			return !known || d.state.Site.Capacity(node).CPUs-d.state.Nodes[node].Held.CPUs-d.nodes[node].CPUs < share.CPUs
		}) {
			continue
		}
		d.record(job, &events.JobResumed{Job: job.ID})
		d.useCPUs(job, +1)
	}
}
