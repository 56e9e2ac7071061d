package scheduling

import (
	"maps"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/reserve"
	"github.com/sluice-hpc/sluice/internal/slurmconf"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func createNodes(asked Asked, body *api.UpdateNodesRequest) Request {
	var keys []string
	for _, key := range slices.Sorted(maps.Keys(body.Set)) {
		keys = append(keys, key+`="`+string(body.Set[key])+`"`)
	}
	return &adminRequest{asked, func(state *cluster.State, by events.Actor) ([]events.Event, error) {
		config := state.Config()
		nodes, err := slurmconf.DynamicNodes(config, body.Nodes, "", strings.Join(keys, " "))
		switch {
		case err != nil:
			return nil, err
		case len(config.Nodes)+len(nodes) > config.MaxNodeCount:
			return nil, api.Errorf(api.CodeTooLarge, "the cluster has %d nodes, and MaxNodeCount is %d", len(config.Nodes), config.MaxNodeCount)
		case nodes[0].State != string(api.FlagCloud) && nodes[0].State != string(api.NodeFuture):
			return nil, api.Errorf(api.CodeInvalidNodeState, "a node is created with State=CLOUD or State=FUTURE")
		}
		return []events.Event{&events.NodesCreated{Nodes: nodes, By: by}}, nil
	}}
}

func deleteNodes(asked Asked, list string) Request {
	return &adminRequest{asked, func(state *cluster.State, by events.Actor) ([]events.Event, error) {
		names, err := namedNodes(state, list)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			index, _ := state.Site.NodeIndex(name)
			switch {
			case !state.Config().Nodes[index].Dynamic:
				return nil, api.Errorf(api.CodeInvalidNodeState, "%s is in slurm.conf, and only dynamic nodes can be deleted", name)
			case !state.Nodes[index].Idle() || slices.ContainsFunc(state.Reservations(), func(r *reserve.Reservation) bool { return r.Covers(index) }):
				return nil, api.Errorf(api.CodeInUse, "%s has a job or a reservation", name)
			case rented(state, index):
				return nil, api.Errorf(api.CodeInUse, "power %s down first, or it would go on costing money", name)
			}
		}
		return []events.Event{&events.NodesDeleted{Nodes: names, By: by}}, nil
	}}
}

// rented reports whether a node is in the cloud, and not known to be powered down.
func rented(state *cluster.State, index int) bool {
	config := state.Config()
	return config.Power.Enabled() && config.Nodes[index].State == string(api.FlagCloud) && state.Nodes[index].Power.Stage != events.PoweredDown
}

// withDynamicNodes carries them over into a new configuration.
func withDynamicNodes(state *cluster.State, config *api.Config) *api.Config {
	dynamic := slices.DeleteFunc(slices.Clone(state.Config().Nodes), func(node api.NodeConfig) bool { return !node.Dynamic })
	if len(dynamic) == 0 {
		return config
	}
	return cluster.WithNodes(config, dynamic)
}
