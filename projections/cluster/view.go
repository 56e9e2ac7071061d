package cluster

import (
	"cmp"
	"strings"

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
