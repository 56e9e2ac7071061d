package scheduling

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/internal/jobspec"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// maxNodeText bounds a node's reason, comment or features, which every listing of nodes carries.
const maxNodeText = 1024

var (
	errNodeState = api.Errorf(api.CodeInvalidNodeState, "Invalid node state specified")

	nodeOrders = map[string]events.NodeOrder{
		"drain": events.Drain, "undrain": events.Undrain, "fail": events.Fail, "down": events.Down,
		"resume": events.Resume, "idle": events.Resume,
		"power_up": events.PowerUp, "power_down": events.PowerDown, "power_down_asap": events.PowerDownSoon,
	}
)

// nodeChange is a parsed "scontrol update node".
type nodeChange struct {
	order  events.NodeOrder
	reason string
	// strict refuses to resume a node that is in service, as State=RESUME does and State=IDLE does not.
	strict bool
	edits  []func(*api.NodeConfig)
}

// UpdateNodes makes the request that changes nodes.
func UpdateNodes(asked Asked, body *api.UpdateNodesRequest) (Request, error) {
	switch {
	case body.Create && body.Delete:
		return nil, errCreateAndDelete
	case body.Create:
		return createNodes(asked, body), nil
	case body.Delete:
		return deleteNodes(asked, body.Nodes), nil
	}
	var change nodeChange
	for _, key := range slices.Sorted(maps.Keys(body.Set)) {
		if err := change.set(key, string(body.Set[key])); err != nil {
			return nil, err
		}
	}
	switch change.order {
	case events.Drain, events.Fail, events.Down:
		if change.reason == "" {
			return nil, api.Errorf(api.CodeInvalidOption, "You must specify a reason when DOWNING or DRAINING a node. Request denied")
		}
	case "":
		if change.reason != "" {
			change.order = events.Explain
		} else if len(change.edits) == 0 {
			return nil, jobspec.ErrNoChanges
		}
	default:
	}
	return &adminRequest{asked, func(state *cluster.State, by events.Actor) ([]events.Event, error) {
		names, err := namedNodes(state, body.Nodes)
		if err != nil {
			return nil, err
		}
		return change.facts(state, names, by)
	}}, nil
}

func (c *nodeChange) set(key, value string) error {
	if len(value) > maxNodeText {
		return api.Errorf(api.CodeTooLarge, "%s may have at most %d bytes", key, maxNodeText)
	}
	edit := func(apply func(*api.NodeConfig)) { c.edits = append(c.edits, apply) }
	switch strings.ToLower(key) {
	case "state":
		c.order, c.strict = nodeOrders[strings.ToLower(value)], strings.EqualFold(value, "resume")
		if c.order == "" {
			return errNodeState.WithDetail("State=%s is not one of DOWN, DRAIN, FAIL, IDLE, RESUME, UNDRAIN, POWER_UP, POWER_DOWN and POWER_DOWN_ASAP", value)
		}
	case "reason":
		c.reason = strings.TrimSpace(value)
	case "weight":
		weight, err := strconv.ParseUint(value, 10, 32)
		if err != nil {
			return api.Errorf(api.CodeInvalidOption, "Invalid value (%s) for Weight", value)
		}
		edit(func(node *api.NodeConfig) { node.Weight = int64(weight) })
	case "features", "availablefeatures", "activefeatures":
		features := strings.FieldsFunc(value, func(r rune) bool { return r == ',' })
		edit(func(node *api.NodeConfig) { node.Features = features })
	case "comment":
		edit(func(node *api.NodeConfig) { node.Comment = value })
	case "extra":
		edit(func(node *api.NodeConfig) { node.Extra = value })
	case "nodeaddr":
		edit(func(node *api.NodeConfig) { node.Addr = value })
	case "nodehostname":
		edit(func(node *api.NodeConfig) { node.Hostname = value })
	default:
		return api.Errorf(api.CodeUnsupported, "Update of this parameter is not supported: %s=%s", key, value)
	}
	return nil
}

func (c *nodeChange) facts(state *cluster.State, names []string, by events.Actor) (list []events.Event, err error) {
	if len(c.edits) > 0 {
		redefined := &events.NodesRedefined{By: by}
		for _, name := range names {
			index, _ := state.Site.NodeIndex(name)
			node := state.Config().Nodes[index]
			for _, edit := range c.edits {
				edit(&node)
			}
			redefined.Nodes = append(redefined.Nodes, node)
		}
		list = append(list, redefined)
	}
	outOfService := func(name string) bool {
		node := state.Node(name)
		return node.Down || node.Drain || node.Fail || len(node.FailedGPUs) > 0
	}
	if c.strict && !slices.ContainsFunc(names, outOfService) {
		return nil, errNodeState
	}
	if strings.HasPrefix(string(c.order), "power") && !state.Config().Power.Enabled() {
		return nil, api.ErrDisabled.WithDetail("power saving needs a ResumeProgram and a SuspendProgram")
	}
	if c.order != "" {
		list = append(list, &events.NodesOrdered{Nodes: names, Order: c.order, Reason: c.reason, By: by})
	}
	return list, nil
}

func namedNodes(state *cluster.State, list string) (names []string, err error) {
	if strings.EqualFold(list, "ALL") {
		for _, node := range state.Nodes {
			names = append(names, node.Name)
		}
		return names, nil
	}
	names, err = hostlist.Expand(list)
	if err != nil || len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return state.Node(name) == nil }) {
		return nil, api.ErrInvalidNode
	}
	slices.SortFunc(names, hostlist.Compare)
	return slices.Compact(names), nil
}
