package query

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/internal/jobref"
	"github.com/sluice-hpc/sluice/internal/memsize"
	"github.com/sluice-hpc/sluice/internal/policy"
	"github.com/sluice-hpc/sluice/internal/reserve"
	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// shownAhead is how many of the jobs ahead are named.
const shownAhead = 5

// inquiry is one job's wait under examination.
type inquiry struct {
	View
	job       *cluster.Job
	explainer *cluster.Explainer
	reply     *api.WhyReply
}

// Why explains a job's wait. The function that it returns does the planning, and no longer needs the
// state, so it can run while the fold moves on.
func (v View) Why(id api.Value) (func() *api.WhyReply, error) {
	selector, err := cluster.NewSelector(api.JobFilter{IDs: []api.Value{id}})
	if err != nil {
		return nil, err
	}
	selector.Visible = v.seesJob
	var match cluster.Match
	for match = range v.State.Select(selector, 0, v.Now) {
		if match.Job.State == api.Pending {
			break // Of an array, it is the waiting tasks that people ask about.
		}
	}
	if match.Job == nil {
		return nil, api.ErrInvalidJobID
	}
	view := v.State.ViewMatch(match)
	q := inquiry{View: v, job: match.Job, explainer: v.State.Explainer()}
	q.reply = &api.WhyReply{Time: v.Now, JobID: api.Value(jobref.Format(&view)), State: view.State, Reason: view.Reason, Priority: view.Priority}
	if view.State != api.Pending {
		q.reply.Cause = pastWaiting(&view)
		return func() *api.WhyReply { return q.reply }, nil
	}
	q.reply.Reason = q.explainer.Reason(q.job)
	for _, partition := range q.job.Partitions() {
		q.reply.Partitions = append(q.reply.Partitions, q.placeIn(partition))
	}
	q.reply.Cause = q.cause(&view)
	return q.forecast(), nil
}

func pastWaiting(job *api.Job) string {
	switch {
	case job.State == api.Suspended && job.PreemptTime != 0:
		return "It was suspended to make way for another job, and resumes when its CPUs are free."
	case job.State == api.Suspended:
		return "An operator has suspended it."
	case job.StartTime == 0:
		return "It ended without starting."
	}
	return fmt.Sprintf("It is not waiting. It started after %s in the queue.", timespec.Long(job.StartTime-job.SubmitTime))
}

func (q *inquiry) advise(command, format string, args ...any) {
	q.reply.Advice = append(q.reply.Advice, api.Advice{Text: fmt.Sprintf(format, args...), Command: command})
}

func (q *inquiry) update(setting string) string {
	return fmt.Sprintf("scontrol update JobId=%d %s", q.job.Family(), setting)
}

// cause also adds the advice that follows from the reason alone.
func (q *inquiry) cause(view *api.Job) string {
	spec, reason := q.job.Spec, q.reply.Reason
	if breach := q.breach(); breach != nil && breach.Reason == reason {
		return q.limitCause(breach)
	}
	switch reason {
	case "":
		return "Nothing holds it. It is about to start."
	case "JobHeldUser", "JobHeldAdmin", "job requeued in held state":
		q.advise(fmt.Sprintf("scontrol release %d", q.job.Family()), "Release it.")
		if reason == "JobHeldAdmin" {
			return "An operator or a coordinator has held it, and only they can release it."
		}
		return "It is held."
	case "Dependency":
		q.advise(q.update("Dependency="), "Drop its dependencies.")
		return "It waits for other jobs: " + view.Dependency + "."
	case cluster.ReasonDependencyFailed:
		q.advise(q.update("Dependency="), "Drop its dependencies, or cancel it.")
		return "It depends on something that can no longer happen: " + view.Dependency + "."
	case "BurstBufferResources":
		return "It waits for room in its burst buffer's pool, or for its turn to stage in."
	case "BurstBufferStageIn":
		return "Its data is being staged in."
	case "BeginTime":
		q.reply.ExpectedStart = view.EligibleTime
		q.advise(q.update("StartTime=now"), "Let it start now.")
		return fmt.Sprintf("It may not start for another %s.", timespec.Long(view.EligibleTime-q.Now))
	case "JobArrayTaskLimit":
		q.advise(q.update("ArrayTaskThrottle=0"), "Lift the throttle.")
		return fmt.Sprintf("Its array may run %d tasks at once, and does.", q.job.Array.Throttle)
	case "Licenses":
		return q.licenseCause()
	case "Reservation", "ReservationDeleted":
		q.advise(q.update("Reservation="), "Take it out of the reservation.")
		return q.reservationCause()
	case "InvalidAccount":
		return fmt.Sprintf("Its user no longer has an association with account %s.", spec.Account)
	case "InvalidQOS":
		return fmt.Sprintf("Its association may no longer use QOS %s.", spec.QOS)
	case "Priority":
		return "Jobs with a higher priority get the nodes first."
	case "Resources":
		return "It is first in line, and too little is free."
	}
	return q.partitionCause(view, reason)
}

func (q *inquiry) partitionCause(view *api.Job, reason string) string {
	spec, partition := q.job.Spec, q.State.Site.Partition(q.job.Spec.Partitions[0])
	switch {
	case partition == nil || q.hides(q.Private.Partitions) && strings.HasPrefix(reason, "Partition"):
		return "Its partition cannot run it."
	case reason == "PartitionDown" || reason == "PartitionInactive":
		return fmt.Sprintf("Partition %s is %s, and starts no jobs.", partition.Name, partition.State)
	case reason == "PartitionTimeLimit":
		q.advise(q.update("TimeLimit="+minutes(partition.MaxTime)), "Lower its time limit.")
		return fmt.Sprintf("Its time limit is %s, and partition %s allows %s.", minutes(spec.TimeLimit), partition.Name, minutes(partition.MaxTime))
	case reason == policy.AccountNotAllowed:
		return fmt.Sprintf("Partition %s does not run the jobs of account %s.", partition.Name, spec.Account)
	case reason == policy.QOSNotAllowed:
		return fmt.Sprintf("Partition %s does not run the jobs of QOS %s.", partition.Name, spec.QOS)
	case !q.job.Queued():
		return fmt.Sprintf("Its size (%d nodes, %d CPUs, %s of memory) is outside what partition %s allows.", view.Nodes, view.CPUs, memsize.Format(view.Mem), partition.Name)
	case reason == "BadConstraints":
		return "No choice of the partition's nodes could hold it, even if all were free."
	case strings.Contains(reason, "eserved for m"), strings.Contains(reason, "other job"):
		return fmt.Sprintf("With its time limit of %s it would run into a reservation of the nodes that it needs.", minutes(spec.TimeLimit))
	}
	return "Too many of the nodes that it needs are out of service."
}

func minutes(limit int) string {
	if limit == api.Unlimited {
		return "UNLIMITED"
	}
	return timespec.Long(int64(limit) * 60)
}

func (q *inquiry) licenseCause() string {
	bounds := q.explainer.Bounds(q.job, q.job.Partitions()[0])
	for _, wanted := range q.job.Spec.Licenses {
		if free := bounds.Licenses(wanted.Name, q.State); free < wanted.Count {
			return fmt.Sprintf("It needs %d of licence %s. Jobs hold %d, and %d are free for it.", wanted.Count, wanted.Name, q.State.LicensesUsed(wanted.Name), max(free, 0))
		}
	}
	return "It waits for licences."
}

func (q *inquiry) reservationCause() string {
	r := q.State.Reservation(q.job.Spec.Reservation)
	if r == nil {
		return fmt.Sprintf("Its reservation %s has ended, or has been deleted.", q.job.Spec.Reservation)
	}
	if period, more := reserve.Next(&r.Reservation, q.Now); more && period.Start > q.Now {
		q.reply.ExpectedStart = period.Start
		return fmt.Sprintf("Its reservation %s starts in %s.", r.Name, timespec.Long(period.Start-q.Now))
	}
	return fmt.Sprintf("What reservation %s holds cannot run it now.", r.Name)
}

func (q *inquiry) breach() *policy.Breach {
	for _, name := range q.job.Spec.Partitions {
		if partition := q.State.Site.Partition(name); partition != nil {
			member := q.State.Member(q.job, name)
			if breach := cmp.Or(member.CheckJob(cluster.LeastDemand(q.job, member, partition)), q.explainer.Breach(q.job, partition)); breach != nil {
				return breach
			}
		}
	}
	return nil
}

func (q *inquiry) limitCause(b *policy.Breach) string {
	q.reply.Limit = &api.LimitReached{Limit: b.Limit, QOS: b.Holder.QOS, Association: b.Holder.AssociationKey, Used: b.Used, Wanted: b.Wanted}
	holder := "Account " + b.Holder.Account
	switch {
	case b.Holder.QOS != "":
		holder = "QOS " + b.Holder.QOS
	case b.Holder.User != "":
		holder = fmt.Sprintf("The association of %s with account %s", b.Holder.User, b.Holder.Account)
	}
	amount := func(n int64) string {
		switch {
		case b.Name == api.MaxWall && n == math.MaxInt64:
			return "no limit"
		case b.Name == api.MaxWall || b.Name == api.GrpWall:
			return timespec.Long(n * 60)
		}
		return strconv.FormatInt(n, 10)
	}
	limit := fmt.Sprintf("%s has %s=%s", holder, b.Name, strings.TrimPrefix(b.TRES+"="+amount(b.Value), "="))
	switch {
	case b.Name == api.MaxWall:
		q.advise(q.update("TimeLimit="+amount(b.Value)), "Lower its time limit.")
	case b.Name == api.MinTRES:
		q.advise("", "Ask for at least %d of %s.", b.Value, b.TRES)
	case b.TRES != "" && b.Used < b.Value:
		q.advise("", "Ask for less, so that it counts no more than %d of %s.", b.Value-b.Used, b.TRES)
	}
	switch {
	case b.Name == api.GrpWall || b.Name == api.GrpTRESMins:
		q.advise("", "Wait for the usage to decay, or ask an operator to raise %s.", b.Name)
		return fmt.Sprintf("%s, of which jobs have used or claimed %s.", limit, amount(b.Used))
	case b.Used == 0:
		q.advise("", "Ask an operator to change %s.", b.Name)
		return fmt.Sprintf("%s, and this job asks for %s.", limit, amount(b.Wanted))
	}
	q.advise("", "Wait for one of those jobs to end, or ask an operator to raise %s.", b.Name)
	return fmt.Sprintf("%s. Running jobs count %s against it, and this one would add %s.", limit, amount(b.Used), amount(b.Wanted))
}
