package node

import (
	"slices"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/jobenv"
	"github.com/sluice-hpc/sluice/internal/writer"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

const (
	// maxScriptOrders bounds those in one message. The rest follow once these have ended.
	maxScriptOrders = 256
	// maxStagingIn bounds the jobs whose data is on its way in, and leaves room in the pool for those on their way out.
	maxStagingIn = 256
)

func scriptOrders(state *cluster.State, node *cluster.Node) (orders []nodeapi.ScriptOrder) {
	for job := range node.Jobs() {
		for id := range job.ScriptsDue(node.Name) {
			if len(orders) < maxScriptOrders {
				orders = append(orders, scriptOrder(state, job, id, node.Name))
			}
		}
	}
	return orders
}

func scriptOrder(state *cluster.State, job *cluster.Job, id nodeapi.ScriptID, node string) nodeapi.ScriptOrder {
	config := state.Config()
	site := &config.Scripts
	return nodeapi.ScriptOrder{
		ID: id, Timeout: site.Timeout, Env: jobenv.ForSiteScript(new(state.View(job)), config.ClusterName, id.Script, node),
		Programs: map[nodeapi.Script][]string{
			nodeapi.Prolog: site.Prolog, nodeapi.Epilog: site.Epilog,
			nodeapi.ControllerProlog: site.ControllerProlog, nodeapi.ControllerEpilog: site.ControllerEpilog,
		}[id.Script],
	}
}

func hearSiteScripts(state *cluster.State, round *writer.Round, node string, reports []nodeapi.ScriptReport) {
	for _, report := range reports {
		if f := report.Failure; f != nil {
			f.Cause, f.Output = clip(f.Cause, maxFailureBytes/2), clip(f.Output, maxFailureBytes/2)
		}
		if report.ID.Script != nodeapi.Prolog && report.ID.Script != nodeapi.Epilog {
			continue
		}
		if state.Owes(report.ID, node) {
			round.Add(&events.ScriptEnded{ID: report.ID, Node: node, Failure: report.Failure})
		}
	}
}

// mayLaunch reports whether all of a job's components are ready.
func mayLaunch(state *cluster.State, job *cluster.Job) bool {
	if job.Het == nil {
		return job.Run.Ready()
	}
	return !slices.ContainsFunc(state.Components(job), func(c *cluster.Job) bool {
		return c != nil && c.Active() && (!c.Run.Ready() || c.Run.FailedScript != "")
	})
}

// GiveBuffers begins the staging of jobs in order of id. One that its pool has no room for keeps the pool from those behind it.
func GiveBuffers(state *cluster.State, round *writer.Round) {
	used, closed, stagingIn := map[string]int64{}, map[string]bool{}, 0
	for job := range state.Staged() {
		if id, due := job.StagingDue(); due && job.State == api.Pending && id.Script != nodeapi.BufferTeardown {
			stagingIn++
		}
		if buffer := job.Spec.Buffer; job.Staging.Began && buffer != nil {
			used[buffer.Pool] += buffer.Bytes
		}
	}
	for job := range state.Staged() {
		buffer := job.Spec.Buffer
		if stagingIn >= maxStagingIn || !state.WantsBuffer(job) || buffer == nil {
			continue
		}
		if buffer.Bytes > 0 && (closed[buffer.Pool] || used[buffer.Pool]+buffer.Bytes > buffer.PoolBytes) {
			closed[buffer.Pool] = true
			continue
		}
		round.Add(&events.StagingBegan{Job: job.ID})
		used[buffer.Pool], stagingIn = used[buffer.Pool]+buffer.Bytes, stagingIn+1
	}
}
