// Package query answers questions about a state of the cluster, live or past. It does no I/O.
package query

import (
	"cmp"
	"iter"
	"slices"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/internal/policy"
	"github.com/sluice-hpc/sluice/internal/reserve"
	"github.com/sluice-hpc/sluice/internal/settings"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// pageBytes bounds a page of jobs, and with it how long a query keeps the fold waiting.
const pageBytes = 2 << 20

// Past fewJobs, a page gets all its room at once: growing it by steps kept the collector busy.
const fewJobs = 64

// Viewer is who asks.
type Viewer struct {
	// Rights and Private are those of the present, also for a view of the past.
	policy.Rights
	Private api.Privacy
	Groups  []string
}

func (v Viewer) seesJob(job *cluster.Job) bool {
	return !v.Private.Jobs || v.Oversees(job.Owner.User, job.Spec.Account)
}

// hides reports whether private data is kept from the viewer.
func (v Viewer) hides(private bool) bool { return private && !v.Operator() }

// Start is a latest.Start. That package would bring JetStream's client into every command.
type Start struct {
	Job   uint64
	Time  int64
	Nodes []string
}

// View answers one viewer's queries about one moment.
type View struct {
	State *cluster.State
	// Now is the moment, in Unix seconds.
	Now int64
	Viewer
	// Plan and Loads are not in the log, so the past has none.
	Plan  iter.Seq[*Start]
	Loads map[string]api.Load
	// Room, if set, is overwritten with a page of jobs, in place of new memory.
	Room []api.Job
}

// Jobs returns a page of jobs.
func (v View) Jobs(request *api.JobsRequest) (*api.JobsReply, error) {
	selector, err := cluster.NewSelector(request.Filter)
	if err != nil {
		return nil, err
	}
	selector.AnyCase, selector.Visible = request.AnyCase, v.seesJob
	reply := &api.JobsReply{Time: v.Now, Jobs: []api.Job{}}
	if v.Room != nil {
		reply.Jobs = v.Room[:0]
	}
	if request.After == 0 {
		reply.Unknown = v.State.Unknown(selector, v.Now)
		if request.Config {
			reply.Config = settings.ForLaunch(v.State.Config())
		}
	}
	var hidden []string
	if request.SkipHidden {
		hidden = v.hiddenPartitions()
	}
	explainer, starts, size := v.State.Explainer(), v.starts(), 0
	for match := range v.State.Select(selector, request.After, v.Now) {
		if size > pageBytes {
			reply.Next = reply.Jobs[len(reply.Jobs)-1].JobID
			break
		}
		if onlyIn(match.Job, hidden) {
			continue
		}
		job := v.State.ViewMatch(match)
		job.State = match.Job.Shown()
		if request.Steps {
			job.Steps = cluster.RunningSteps(match)
		}
		if job.State == api.Pending {
			explain(&job, explainer.Reason(match.Job), starts[job.JobID], v.Now)
		}
		if request.Factors && job.State == api.Pending {
			job.Factors = v.State.ViewFactors(match.Job)
		}
		if request.Brief {
			job.Spec = api.JobSpec{Name: job.Spec.Name, Partitions: job.Spec.Partitions, TimeLimit: job.Spec.TimeLimit}
		}
		if len(reply.Jobs) == fewJobs {
			reply.Jobs = slices.Grow(reply.Jobs, pageBytes/(size/fewJobs))
		}
		reply.Jobs, size = append(reply.Jobs, job), size+job.Msgsize()
	}
	return reply, nil
}

func explain(job *api.Job, reason string, start *Start, now int64) {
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
func (v View) starts() map[uint64]*Start {
	starts := map[uint64]*Start{}
	if v.Plan == nil {
		return starts
	}
	for start := range v.Plan {
		if job := v.State.Job(start.Job); job != nil && job.Queued() {
			starts[start.Job] = start
		}
	}
	return starts
}

// hiddenPartitions are those marked Hidden or closed to the user's groups. Administrators see all.
func (v View) hiddenPartitions() (hidden []string) {
	if v.Operator() {
		return nil
	}
	for _, partition := range v.State.Config().Partitions {
		member := slices.ContainsFunc(v.Groups, func(group string) bool { return slices.Contains(partition.AllowGroups, group) })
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

// Cluster returns the configuration and, if asked, the nodes.
func (v View) Cluster(request *api.ClusterRequest) *api.ClusterReply {
	reply := &api.ClusterReply{Time: v.Now, Config: *v.State.Config()}
	reply.Config.Nodes = nil
	for _, license := range reply.Config.Licenses {
		reply.LicensesUsed = append(reply.LicensesUsed, api.License{Name: license.Name, Count: v.State.LicensesUsed(license.Name)})
	}
	if v.hides(v.Private.Partitions) {
		reply.Config.Partitions = nil
	}
	if v.hides(v.Private.Nodes) {
		reply.Config.NodeSets, reply.Config.Topology = nil, nil
	}
	if request.Reservations {
		reply.Reservations = v.reservations()
	}
	if !request.Nodes || v.hides(v.Private.Nodes) {
		return reply
	}
	planned := map[string]bool{}
	for _, start := range v.starts() {
		for _, node := range start.Nodes {
			planned[node] = true
		}
	}
	reply.Nodes = v.State.ViewNodes()
	for i := range reply.Nodes {
		node := &reply.Nodes[i]
		if load, known := v.Loads[node.Config.Name]; known {
			node.Load = &load
		}
		if v.hides(v.Private.Partitions) {
			node.Partitions = nil
		}
		if planned[node.Config.Name] && node.State == api.NodeIdle && len(node.Flags) == 0 {
			node.Flags = []api.NodeFlag{api.FlagPlanned}
		}
	}
	return reply
}

func (v View) seesReservation(r *reserve.Reservation) bool {
	return !v.hides(v.Private.Reservations) || r.Admits(v.User, v.Groups, v.State.Book().AccountsOf(v.User))
}

func (v View) reservations() (views []api.Reservation) {
	for _, r := range v.State.Reservations() {
		if v.seesReservation(r) {
			views = append(views, r.View(v.Now))
		}
	}
	return views
}

// ScriptOf finds a job's script, for its owner or an administrator.
func (v View) ScriptOf(id api.Value) (events.PayloadRef, error) {
	selector, err := cluster.NewSelector(api.JobFilter{IDs: []api.Value{id}})
	if err != nil {
		return events.PayloadRef{}, err
	}
	selector.Visible = v.seesJob
	for match := range v.State.Select(selector, 0, v.Now) {
		if match.Job.Owner.User == v.User || v.Admin() {
			return match.Job.Script, nil
		}
		err = api.ErrAccessDenied
	}
	return events.PayloadRef{}, cmp.Or[error](err, api.ErrInvalidJobID)
}
