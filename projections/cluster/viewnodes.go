package cluster

import (
	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/schemas/api"
)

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
