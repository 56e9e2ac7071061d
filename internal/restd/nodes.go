package restd

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/describe"
	"github.com/sluice-hpc/sluice/internal/slurmdata"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func (c *call) listNodes() (values, error) {
	cluster, err := c.Cluster(c.ctx, api.ClusterRequest{Nodes: true, Reservations: true})
	if err != nil {
		return nil, err
	}
	nodes := slurmdata.NodesOf(cluster, func(n *api.Node) bool {
		shown := n.State != api.NodeFuture || c.name != "" || slices.Contains(c.flags, "FUTURE")
		return shown && c.named(n.Config.Name) && among(c.states, describe.States(n)...) && among(c.partitions, n.Partitions...)
	})
	if len(nodes) == 0 && c.name != "" {
		return nil, missing(api.ErrInvalidNode, "Failure to query node %.100s", c.name)
	}
	return values{slurmdata.Nodes.Is(nodes)}, nil
}

func nodeMembers() []member {
	text, list := slurmdata.ReadText, slurmdata.ReadList
	return []member{
		{"name", "name", list}, {"state", "State", list}, {"reason", "Reason", text}, {"comment", "Comment", text}, {"extra", "Extra", text},
		{"features", "AvailableFeatures", list}, {"features_act", "ActiveFeatures", list}, {"weight", "Weight", slurmdata.ReadNumber},
		{"address", "NodeAddr", list}, {"hostname", "NodeHostname", list},
	}
}

func (c *call) updateNodes() (values, error) {
	set, err := c.readMembers(c.body, nodeMembers())
	if err != nil {
		return nil, err
	}
	nodes := cmp.Or(c.name, take(set, "name"))
	if nodes == "" {
		return nil, unparsable("name: no nodes are named")
	}
	for name, key := range map[string]string{"comment": "Comment", "extra": "Extra"} {
		if c.body[name] == "" {
			set[key] = "" // These two can be cleared.
		}
	}
	return nil, c.aboutNode(c.UpdateNodes(c.ctx, api.UpdateNodesRequest{Nodes: nodes, Set: set}))
}

func (c *call) createNodes() (values, error) {
	line, err := c.only(single("node_conf")())
	if err != nil {
		return nil, err
	}
	request := api.UpdateNodesRequest{Create: true, Set: map[string]api.Value{}}
	for word := range strings.FieldsSeq(line) {
		if key, value, _ := strings.Cut(word, "="); strings.EqualFold(key, "NodeName") {
			request.Nodes = value
		} else {
			request.Set[key] = api.Value(value)
		}
	}
	return nil, c.UpdateNodes(c.ctx, request)
}

func (c *call) deleteNode() (values, error) {
	return nil, c.aboutNode(c.UpdateNodes(c.ctx, api.UpdateNodesRequest{Nodes: c.name, Delete: true}))
}

func (c *call) aboutNode(err error) error {
	if c.name != "" && api.HasCode(err, api.CodeInvalidNode) {
		return missing(api.ErrInvalidNode, "Failure to query node %.100s: %v", c.name, err)
	}
	return err
}
