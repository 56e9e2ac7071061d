package query

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/sluice-hpc/sluice/internal/backfill"
	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/internal/jobref"
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// placeIn counts the jobs ahead in every partition that shares a node with this one. Those that a limit holds are in nobody's way.
func (q *inquiry) placeIn(partition *placement.Partition) api.QueuePlace {
	place, rivals := api.QueuePlace{Partition: partition.Name}, map[*cluster.Queue]bool{}
	apart := func(queue *cluster.Queue) bool {
		if _, known := rivals[queue]; !known {
			rivals[queue] = queue.Reservation == q.job.Spec.Reservation && slices.ContainsFunc(queue.Partition.NodeIndexes, partition.Has)
		}
		return !rivals[queue]
	}
	counted := map[*cluster.Job]bool{q.job: true}
	for turn := range q.State.Turns(apart) {
		job := turn.Job
		if job == q.job && turn.Queue.Partition == partition || len(counted) > api.MaxAheadCounted {
			break
		}
		if counted[job] {
			continue
		}
		if counted[job] = true; turn.Breach(q.Now, nil) != nil {
			continue
		}
		if place.Ahead += job.Count(); len(place.First) < shownAhead && q.seesJob(job) {
			view := q.State.View(job)
			place.First = append(place.First, api.JobAhead{JobID: api.Value(jobref.Format(&view)), User: job.Owner.User, Priority: view.Priority})
		}
	}
	place.Nodes = q.nodeGroups(partition)
	return place
}

func (q *inquiry) nodeGroups(partition *placement.Partition) (groups []api.NodeGroup) {
	request, err := partition.Request(&q.job.Spec.Resources)
	if err != nil {
		return nil
	}
	bounds, names := q.explainer.Bounds(q.job, partition), map[string][]string{}
	for _, node := range slices.Sorted(slices.Values(partition.NodeIndexes)) {
		cause := q.nodeCause(request, bounds, node)
		names[cause] = append(names[cause], q.State.Nodes[node].Name)
	}
	for _, cause := range slices.Sorted(maps.Keys(names)) {
		group := api.NodeGroup{Cause: cause, Count: len(names[cause])}
		if !q.hides(q.Private.Nodes) {
			group.Nodes = hostlist.Fold(names[cause])
		}
		groups = append(groups, group)
	}
	return groups
}

func (q *inquiry) nodeCause(request *placement.Request, bounds *cluster.Bounds, node int) string {
	state := q.State
	lacks := func(free placement.Free) string { return request.Lacks(node, free) }
	switch keeper := bounds.Keeping(node); {
	case request.RulesOut(node) != "":
		return request.RulesOut(node)
	case lacks(state.Site.Capacity(node)) != "":
		return "too small in " + lacks(state.Site.Capacity(node))
	case lacks(state.Offered(node)) != "":
		return "out of service"
	case lacks(bounds.Cut(node, state.Offered(node), nil)) == "":
	case keeper == nil:
		return "outside its reservation"
	case q.seesReservation(keeper):
		return "in reservation " + keeper.Name
	default:
		return "reserved"
	}
	if short := lacks(bounds.Cut(node, state.Free(node), state)); short != "" {
		return "short of free " + short
	}
	return ""
}

// maxTrials bounds the other partitions that are tried for advice.
const maxTrials = 4

// forecast copies what backfill needs, and returns what plans the job as it is, and with some changes.
func (q *inquiry) forecast() func() *api.WhyReply {
	reply, id := q.reply, q.job.ID
	input := q.State.BackfillInput(q.Now, cmp.Or(q.State.Config().Scheduler.BackfillMaxJobTest, api.MaxAheadCounted))
	at := slices.IndexFunc(input.Jobs, func(j backfill.Job) bool { return j.ID == id })
	if at < 0 || reply.Reason == "" || reply.Limit != nil {
		return func() *api.WhyReply { return reply }
	}
	others, command := q.otherPartitions(), q.update("")
	input.Jobs = input.Jobs[:at+1]
	asIs := input.Jobs[at]
	try := func(change func(*backfill.Job)) backfill.Slot {
		trial := asIs
		trial.Spec, trial.Count = new(*asIs.Spec), 1
		change(&trial)
		input.Jobs[at] = trial
		return backfill.Foresee(input)
	}
	return func() *api.WhyReply {
		start := try(func(*backfill.Job) {}).Start
		sooner := func(slot backfill.Slot, setting, text string) {
			if slot.Start != 0 && (start == 0 || slot.Start < start) {
				reply.Advice = append(reply.Advice, api.Advice{Text: text, Command: command + setting, StartTime: slot.Start})
			}
		}
		reply.ExpectedStart = start
		if slot := try(func(j *backfill.Job) { j.Spec.TimeMin, j.Estimate = 1, 0 }); slot.TimeLimit != asIs.Spec.TimeLimit {
			// It takes a moment to type the command, and by then the gap is a little shorter.
			limit := minutes(max(slot.TimeLimit-1, 1))
			sooner(slot, "TimeLimit="+limit, "Lower its time limit to "+limit+".")
		}
		for _, partition := range others {
			sooner(try(func(j *backfill.Job) { j.Partitions = []*placement.Partition{partition} }), "Partition="+partition.Name, "Move it to partition "+partition.Name+".")
		}
		if half := asIs.Spec.Resources.MinNodes / 2; half > 0 && asIs.Spec.Resources.Tasks == 0 {
			slot := try(func(j *backfill.Job) { j.Spec.Resources.MinNodes, j.Spec.Resources.MaxNodes = half, half })
			sooner(slot, fmt.Sprint("NumNodes=", half), fmt.Sprintf("Ask for half as many nodes: %d.", half))
		}
		return reply
	}
}

// otherPartitions are those to which its owner could move the job.
func (q *inquiry) otherPartitions() (others []*placement.Partition) {
	hidden := q.hiddenPartitions()
	for _, p := range q.State.Site.Partitions {
		closed := p.State != api.PartitionUp || p.RootOnly || p.NeedsReservation || slices.Contains(hidden, p.Name) || q.hides(q.Private.Partitions)
		if !closed && len(others) < maxTrials && !slices.Contains(q.job.Spec.Partitions, p.Name) &&
			q.State.Member(q.job, p.Name).Fault == "" && q.explainer.Breach(q.job, p) == nil {
			others = append(others, p)
		}
	}
	return others
}
