package cluster

import (
	"cmp"
	"strings"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/gres"
	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/internal/tres"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// View describes a job. A pending job's reason is there only if it does not depend on other jobs'
// turns: an Explainer knows the rest. The result shares slices that the fold never changes.
func (s *State) View(job *Job) api.Job {
	view := api.Job{
		JobID: job.ID, Array: job.ArrayPart(), Het: job.Het, Owner: *job.Owner, Spec: job.Spec.Whole(),
		State: job.State, Reason: job.Reason, Priority: s.Priority(job), Restarts: job.Restarts,
		SubmitTime: job.SubmitTime, EligibleTime: job.EligibleTime, EndTime: job.EndTime,
		CancelledBy: job.CancelledBy,
	}
	if a := s.Book().AssociationFor(job.Owner.User, job.Spec.Account, job.Partition()); a != nil {
		view.AssociationID = a.ID
	}
	if job.Staging != nil && job.Staging.Failure != "" {
		view.Reason = job.Staging.Failure
	}
	if job.Run != nil {
		s.describeRun(&view, job)
		return view
	}
	view.Partition = strings.Join(job.Spec.Partitions, ",")
	for _, name := range job.Spec.Partitions {
		if partition := s.Site.Partition(name); partition != nil {
			least := partition.Least(&job.Spec.Resources)
			view.Nodes, view.CPUs, view.Mem = least.Nodes, least.CPUs, least.Mem
			view.Gres = gres.Tracked(least.Gres, s.Config().TrackedGres)
			view.Billing = s.billing(least, job, name)
			break
		}
	}
	if job.State == api.Pending {
		view.Reason, view.Dependency = s.ownReason(job), s.describeWaits(job)
	}
	return view
}

func (s *State) describeRun(view *api.Job, job *Job) {
	run := job.Run
	view.Partition, view.StartTime, view.Backfilled = run.Partition, run.StartTime, run.Backfilled
	view.Shares, view.Nodes, view.NodeList = run.Shares, len(run.Shares), NodeList(run.Shares)
	size := placement.SizeOf(run.Shares)
	view.CPUs, view.Mem, view.Gres = size.CPUs, size.Mem, gres.Tracked(size.Gres, s.Config().TrackedGres)
	if view.Billing = s.billing(size, job, run.Partition); run.Preemption != nil {
		view.PreemptTime = run.Preemption.Time
	}
	if job.Active() {
		view.EndTime = cmp.Or(run.StopTime, job.Limit())
	}
	view.SuspendTime, view.SuspendedSeconds = run.SuspendTime, run.SuspendedSeconds
	view.DerivedExit, view.HourlyCost = run.derivedExit, run.HourlyCost
	if run.End != nil {
		view.Exit, view.SystemComment = run.End.Exit, run.End.Failure
	}
	view.SystemComment = cmp.Or(run.GPUFault, view.SystemComment, s.idleComment(run))
}

func (s *State) billing(size placement.Size, job *Job, partition string) *int64 {
	if !s.ledger.Catalog.Weighs(partition) {
		return nil
	}
	return new(s.ledger.Catalog.Count(size, job.Spec.Licenses, partition)[tres.Billing])
}

// NodeList is the hostlist of an allocation.
func NodeList(shares []api.Share) string {
	if len(shares) == 1 {
		return shares[0].Node
	}
	return hostlist.Fold(api.NodeNames(shares))
}

// Partition is the one that the job runs in, or else the first that it asks for.
func (j *Job) Partition() string {
	if j.Run != nil {
		return j.Run.Partition
	}
	return cmp.Or(j.Spec.Partitions...)
}

// ArrayPart says which tasks the record stands for, or is nil for a plain job.
func (j *Job) ArrayPart() *api.ArrayPart {
	if j.Array == nil {
		return nil
	}
	part := &api.ArrayPart{JobID: j.Array.ID, Throttle: j.Array.Throttle}
	if j.Tasks != nil {
		part.Tasks = j.Tasks.String()
	} else {
		part.Task = new(j.Task)
	}
	return part
}

// Record describes a job's current attempt as history keeps it.
func (s *State) Record(job *Job) api.Record {
	record := api.Record{Job: s.View(job)}
	if job.Run != nil {
		recordSteps(&record, job)
	}
	if run := job.Run; run != nil && run.End != nil && run.End.Stopped && run.End.Exit.Signal != 0 {
		// As in Slurm, a signal that the cluster sent shows on the step and not on the job.
		record.Job.Exit = api.Exit{}
	}
	return record
}

// ViewNodes describes every node. Planned nodes and loads are not in the log, and are left out.
func (s *State) ViewNodes() []api.Node {
	views := make([]api.Node, len(s.Nodes))
	for i, node := range s.Nodes {
		config := &s.Config().Nodes[i]
		views[i] = api.Node{
			Config: *config, State: s.nodeState(i), Flags: node.flags(config), Reason: node.Reason,
			AllocCPUs: node.Held.CPUs, AllocGres: s.Site.Inventory(i).Held(node.Held.Gres), LastBusy: node.LastBusy, Machine: node.Machine,
		}
		views[i].Config.Gres, views[i].FailedGPUs = s.Site.Gres(i), node.FailedGPUs
		if reserved, maintenance := s.Reserved(i); maintenance {
			views[i].Flags = append(views[i].Flags, api.FlagMaintenance, api.FlagReserved)
		} else if reserved {
			views[i].Flags = append(views[i].Flags, api.FlagReserved)
		}
		if s.Config().Select.Memory {
			views[i].AllocMem = node.Held.Mem
		}
	}
	for _, partition := range s.Site.Partitions {
		for _, i := range partition.NodeIndexes {
			views[i].Partitions = append(views[i].Partitions, partition.Name)
		}
	}
	return views
}

func (s *State) nodeState(index int) api.NodeState {
	node, configured := s.Nodes[index], s.Config().Nodes[index].State
	switch {
	case node.Down:
		return api.NodeDown
	case node.Machine == nil && configured == string(api.NodeFuture):
		return api.NodeFuture
	case node.Machine == nil && node.Power.Stage == events.On:
		return api.NodeUnknown
	case node.Held.CPUs == 0:
		return api.NodeIdle
	case node.Held.CPUs < s.Site.Capacity(index).CPUs:
		return api.NodeMixed
	}
	return api.NodeAllocated
}

func (n *Node) flags(config *api.NodeConfig) (flags []api.NodeFlag) {
	completing := false
	for job := range n.Jobs() {
		completing = completing || job.State == api.Completing
	}
	for _, flag := range []struct {
		name api.NodeFlag
		set  bool
	}{
		{api.FlagCloud, config.State == string(api.FlagCloud)},
		{api.FlagCompleting, completing},
		{api.FlagDrain, n.Drain},
		{api.FlagDynamic, config.Dynamic},
		{api.FlagFail, n.Fail},
		{api.FlagNotResponding, n.Lost},
		{api.FlagPowerDown, n.Power.Asked},
		{api.FlagPoweredDown, n.Power.Stage == events.PoweredDown},
		{api.FlagPoweringDown, n.Power.Stage == events.PoweringDown},
		{api.FlagPoweringUp, n.Power.Stage == events.PoweringUp},
	} {
		if flag.set {
			flags = append(flags, flag.name)
		}
	}
	return flags
}
