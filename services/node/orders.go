package node

import (
	"slices"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

const (
	// launchBytes bounds the launches in one message. The rest follow once these have started.
	launchBytes = 1 << 20
	// maxHeartbeat keeps nodes' loads fresh where SlurmdTimeout is long.
	maxHeartbeat = 30
	// heartbeatsPerTimeout is how many an agent may miss before its node is lost.
	heartbeatsPerTimeout = 4
)

// Orders lists what a node should be running.
func Orders(state *cluster.State, node *cluster.Node) *nodeapi.Orders {
	config := state.Config()
	orders := &nodeapi.Orders{
		Sequence: state.OrderSequence(), Term: state.Writers[events.Node].Term, Register: awaited(node),
		KillWait: config.KillWait, Heartbeat: maxHeartbeat,
		Confinement: config.Confinement, TrustConfig: config.ConfigOverrides,
	}
	if index, configured := state.Site.NodeIndex(node.Name); configured {
		orders.Gres, orders.Monitoring = state.Site.Gres(index), monitoring(state, index)
	}
	if config.SlurmdTimeout > 0 {
		orders.Heartbeat = min(maxHeartbeat, max(1, config.SlurmdTimeout/heartbeatsPerTimeout))
	}
	size := 0
	for job := range node.OpenRuns() {
		run := job.Run
		order := nodeapi.Order{RunID: job.RunID(), Started: run.Started, Stop: run.Stop, Signals: run.Signals}
		if !run.Started && run.Stop == "" && !node.Lost && mayLaunch(state, job) && size < launchBytes {
			order.Launch = launch(state, job)
			size += order.Launch.Msgsize()
		}
		orders.Runs = append(orders.Runs, order)
	}
	for open := range node.OpenSteps() {
		order := nodeapi.Order{RunID: open.ID(), Started: open.Step.On(node.Name) == cluster.Started, Stop: open.StopCause(), Signals: open.Step.Signals}
		if !order.Started && order.Stop == "" && !node.Lost && size < launchBytes {
			order.Launch = &nodeapi.Launch{Cluster: config.ClusterName, Job: state.View(open.Job), Step: new(open.Step.View())}
			size += order.Launch.Msgsize()
		}
		orders.Runs = append(orders.Runs, order)
	}
	orders.Allocations, orders.Scripts = allocations(node), scriptOrders(state, node)
	return orders
}

func allocations(node *cluster.Node) (list []nodeapi.Allocation) {
	for job := range node.Jobs() {
		for _, share := range job.Run.Shares {
			if share.Node == node.Name {
				list = append(list, nodeapi.Allocation{
					RunID: job.RunID(), CPUs: share.CPUs, Mem: share.Mem, Owner: *job.Owner, Suspended: job.State == api.Suspended,
					Account: job.Spec.Account, Gres: share.Gres, Sockets: share.Sockets,
				})
			}
		}
	}
	return list
}

func launch(state *cluster.State, job *cluster.Job) *nodeapi.Launch {
	config := state.Config()
	launch := &nodeapi.Launch{Cluster: config.ClusterName, Job: state.View(job), ScriptHash: job.Script.Hash, EnvHash: job.Env.Hash, Env: job.Run.Env}
	launch.TaskProlog, launch.TaskEpilog = config.Scripts.TaskProlog, config.Scripts.TaskEpilog
	if job.Array != nil {
		launch.Array = &job.Array.Shape
	}
	if job.Het != nil {
		for _, component := range state.Components(job) {
			if component != nil {
				launch.Components = append(launch.Components, state.View(component))
			}
		}
	}
	if spec := &launch.Job.Spec; spec.OpenMode == "" {
		if spec.OpenMode = "truncate"; config.JobFileAppend {
			spec.OpenMode = "append"
		}
	}
	return launch
}

// monitoring leaves the health check out while the node is in none of the states that it is for.
func monitoring(state *cluster.State, index int) api.Monitoring {
	settings, node := state.Config().Monitoring, state.Nodes[index]
	states := []string{"MIXED"}
	switch cpus := node.Held.CPUs; {
	case cpus == 0 && node.Drain:
		states = []string{"IDLE"}
	case cpus == 0:
		states = []string{"IDLE", "NONDRAINED_IDLE"}
	case cpus >= state.Site.Capacity(index).CPUs:
		states = []string{"ALLOC"}
	}
	if wanted := settings.HealthStates; len(wanted) > 0 && !slices.ContainsFunc(states, func(s string) bool { return slices.Contains(wanted, s) }) {
		settings.HealthProgram = ""
	}
	return settings
}
