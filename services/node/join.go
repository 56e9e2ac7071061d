package node

import (
	"fmt"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/slurmconf"
	"github.com/sluice-hpc/sluice/internal/writer"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// join makes a node for an agent, as large as its machine unless the agent says otherwise. The agent registers in its next request.
func (c *Core) join(state *cluster.State, round *writer.Round, sync *Sync) error {
	if sync.Join == nil || sync.Machine == nil {
		return api.ErrInvalidNode.WithDetail("the configuration has no node %s", sync.Node)
	}
	if c.joinedIn != round {
		c.joinedIn, c.joined = round, 0
	}
	m := sync.Machine
	found := fmt.Sprintf("Sockets=%d CoresPerSocket=%d ThreadsPerCore=%d RealMemory=%d", m.Sockets, m.CoresPerSocket, m.ThreadsPerCore, m.Mem)
	nodes, err := slurmconf.DynamicNodes(state.Config(), sync.Node, found, *sync.Join)
	switch {
	case err != nil:
		return err
	case len(nodes) != 1 || nodes[0].Name != sync.Node || nodes[0].State != "":
		return api.ErrInvalidNode.WithDetail("an agent joins as the one node that its credential names, and with no State")
	case len(state.Nodes)+c.joined >= state.Config().MaxNodeCount:
		return api.Errorf(api.CodeTooLarge, "the cluster has %d nodes, and MaxNodeCount is %d", len(state.Nodes)+c.joined, state.Config().MaxNodeCount)
	}
	if c.joined++; len(nodes[0].Gres) == 0 {
		nodes[0].AutoDetect = api.DetectAll
	}
	round.Add(&events.NodesCreated{Nodes: nodes})
	return nil
}
