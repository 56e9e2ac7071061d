package gateway

import (
	"cmp"
	"slices"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/events/latest"
	"github.com/sluice-hpc/sluice/internal/caller"
	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// pageBytes bounds a page of jobs, and with it how long a query keeps the fold waiting.
const pageBytes = 2 << 20

// Past fewJobs, a page gets all its room at once: growing it by steps kept the collector busy.
const fewJobs = 64

// view answers one user's queries about one moment. It does no I/O.
type view struct {
	state *cluster.State
	now   int64
	user  string
	plan  *latest.Plan
}

// groupsOf is empty for a user whom this machine does not know. They may still look.
func groupsOf(user string) []string {
	account, _ := caller.Lookup(user)
	return account.Groups
}

func (v view) jobs(query *api.JobsRequest, groups []string) (*api.JobsReply, error) {
	selector, err := cluster.NewSelector(query.Filter)
	if err != nil {
		return nil, err
	}
	selector.AnyCase = query.AnyCase
	reply := &api.JobsReply{Time: v.now, Jobs: []api.Job{}}
	if query.After == 0 {
		reply.Unknown = v.state.Unknown(selector, v.now)
	}
	var hidden []string
	if query.SkipHidden {
		hidden = v.hiddenPartitions(groups)
	}
	explainer, starts, size := v.state.Explainer(), v.starts(), 0
	for match := range v.state.Select(selector, query.After, v.now) {
		if size > pageBytes {
			reply.Next = reply.Jobs[len(reply.Jobs)-1].JobID
			break
		}
		if onlyIn(match.Job, hidden) {
			continue
		}
		job := v.state.ViewMatch(match)
		if query.Steps {
			job.Steps = cluster.RunningSteps(match)
		}
		if job.State == api.Pending {
			explain(&job, explainer.Reason(match.Job), starts[job.JobID], v.now)
		}
		if query.Brief {
			job.Spec = api.JobSpec{Name: job.Spec.Name, Partitions: job.Spec.Partitions, TimeLimit: job.Spec.TimeLimit}
		}
		if len(reply.Jobs) == fewJobs {
			reply.Jobs = slices.Grow(reply.Jobs, pageBytes/(size/fewJobs))
		}
		reply.Jobs, size = append(reply.Jobs, job), size+job.Msgsize()
	}
	return reply, nil
}

func explain(job *api.Job, reason string, start *latest.Start, now int64) {
	job.Reason = reason
	if start != nil {
		job.StartTime, job.PlannedNodes = start.Time, hostlist.Fold(start.Nodes)
	} else if job.EligibleTime > now {
		job.StartTime = job.EligibleTime
	}
	if job.StartTime != 0 && job.Spec.TimeLimit != api.Unlimited {
		job.EndTime = job.StartTime + int64(job.Spec.TimeLimit)*60
	}
}

// starts is the plan, less the jobs that have left the queues since it was made.
func (v view) starts() map[uint64]*latest.Start {
	starts := make(map[uint64]*latest.Start, len(v.plan.Starts))
	for i, start := range v.plan.Starts {
		if job := v.state.Job(start.Job); job != nil && job.Queued() {
			starts[start.Job] = &v.plan.Starts[i]
		}
	}
	return starts
}

// hiddenPartitions are those marked Hidden or closed to the user's groups. Administrators see all.
func (v view) hiddenPartitions(groups []string) (hidden []string) {
	if v.state.IsAdmin(v.user) {
		return nil
	}
	for _, partition := range v.state.Config().Partitions {
		member := slices.ContainsFunc(groups, func(group string) bool { return slices.Contains(partition.AllowGroups, group) })
		if partition.Hidden || len(partition.AllowGroups) > 0 && !member {
			hidden = append(hidden, partition.Name)
		}
	}
	return hidden
}

func onlyIn(job *cluster.Job, partitions []string) bool {
	if job.Run != nil {
		return slices.Contains(partitions, job.Run.Partition)
	}
	return !slices.ContainsFunc(job.Spec.Partitions, func(name string) bool { return !slices.Contains(partitions, name) })
}

func (v view) cluster(query *api.ClusterRequest, loads *latest.Loads) *api.ClusterReply {
	reply := &api.ClusterReply{Time: v.now, Config: *v.state.Config()}
	reply.Config.Nodes = nil
	for _, license := range reply.Config.Licenses {
		reply.LicensesUsed = append(reply.LicensesUsed, api.License{Name: license.Name, Count: v.state.LicensesUsed(license.Name)})
	}
	if !query.Nodes {
		return reply
	}
	planned := map[string]bool{}
	for _, start := range v.starts() {
		for _, node := range start.Nodes {
			planned[node] = true
		}
	}
	reply.Nodes = v.state.ViewNodes()
	for i := range reply.Nodes {
		node := &reply.Nodes[i]
		if load, known := loads.Nodes[node.Config.Name]; known {
			node.Load = &load
		}
		if planned[node.Config.Name] && node.State == api.NodeIdle && len(node.Flags) == 0 {
			node.Flags = []api.NodeFlag{api.FlagPlanned}
		}
	}
	return reply
}

func (v view) scriptOf(id api.Value) (events.PayloadRef, error) {
	selector, err := cluster.NewSelector(api.JobFilter{IDs: []api.Value{id}})
	if err != nil {
		return events.PayloadRef{}, err
	}
	for match := range v.state.Select(selector, 0, v.now) {
		if match.Job.Owner.User == v.user || v.state.IsAdmin(v.user) {
			return match.Job.Script, nil
		}
		err = api.ErrAccessDenied
	}
	return events.PayloadRef{}, cmp.Or[error](err, api.ErrInvalidJobID)
}
