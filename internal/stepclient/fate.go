package stepclient

import (
	"context"
	"fmt"
	"slices"

	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

// overPatienceSeconds is how long a step that has ended waits for an agent that may hold its last output.
const overPatienceSeconds = 60

// Fate is what the cluster says of a Silent node's part of a step.
type Fate int

// The fates.
const (
	// Alive means that the node may yet answer.
	Alive Fate = iota
	// Lost means that the cluster has given the node up.
	Lost
	// Over means that the step has ended, and that the node has no more to say about it.
	Over
)

// Describe words a fate other than Alive.
func (f Fate) Describe(node Node) string {
	if f == Lost {
		return "Node failure on " + node.Name
	}
	return "The step has ended without a last word from " + node.Name
}

// AskFate asks about a node whose Silent event had this cause.
func AskFate(ctx context.Context, conn *client.Client, node Node, cause error) (Fate, error) {
	number, _ := node.RunID.Step()
	id := api.Value(fmt.Sprintf("%d.%d", node.RunID.Job, number))
	reply, err := conn.Jobs(ctx, api.JobsRequest{Filter: api.JobFilter{IDs: []api.Value{id}}, Steps: true, Brief: true})
	if err != nil {
		return Alive, err
	}
	i := slices.IndexFunc(reply.Jobs, func(job api.Job) bool {
		return job.JobID == node.RunID.Job && job.Restarts == node.RunID.Run && len(job.Steps) > 0
	})
	if i < 0 {
		// The job has been requeued or forgotten, and its steps with it.
		if isUnknown(cause) {
			return Over, nil
		}
		return Lost, nil
	}
	step := reply.Jobs[i].Steps[0]
	switch lost, _ := hostlist.Expand(step.LostNodes); {
	case slices.Contains(lost, node.Name):
		return Lost, nil
	case step.State.Finished() && (isUnknown(cause) || reply.Time-step.EndTime > overPatienceSeconds):
		return Over, nil
	}
	return Alive, nil
}

// Status is an exit as a shell reports it: the code, or 128 plus the signal.
func Status(exit api.Exit) int {
	if exit.Signal != 0 {
		return 128 + exit.Signal
	}
	return exit.Code
}
