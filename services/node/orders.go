package node

import (
	"github.com/sluice-hpc/sluice/projections/cluster"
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
		Sequence: state.OrderSequence(), Register: node.Machine == nil || node.Lost,
		KillWait: config.KillWait, Heartbeat: maxHeartbeat,
	}
	if config.SlurmdTimeout > 0 {
		orders.Heartbeat = min(maxHeartbeat, max(1, config.SlurmdTimeout/heartbeatsPerTimeout))
	}
	size := 0
	for job := range node.OpenRuns() {
		run := job.Run
		order := nodeapi.Order{RunID: job.RunID(), Started: run.Started, Stop: run.Stop, Signals: run.Signals}
		if !run.Started && run.Stop == "" && !node.Lost && size < launchBytes {
			order.Launch = launch(state, job)
			size += order.Launch.Msgsize()
		}
		orders.Runs = append(orders.Runs, order)
	}
	return orders
}

func launch(state *cluster.State, job *cluster.Job) *nodeapi.Launch {
	config := state.Config()
	launch := &nodeapi.Launch{Cluster: config.ClusterName, Job: state.View(job), ScriptHash: job.Script.Hash, EnvHash: job.Env.Hash}
	if job.Array != nil {
		launch.Array = &job.Array.Shape
	}
	if spec := &launch.Job.Spec; spec.OpenMode == "" {
		if spec.OpenMode = "truncate"; config.JobFileAppend {
			spec.OpenMode = "append"
		}
	}
	return launch
}
