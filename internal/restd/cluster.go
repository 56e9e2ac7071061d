package restd

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/sluice-hpc/sluice/internal/describe"
	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/internal/slurmdata"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func (c *call) timedPing() ([]slurmdata.Ping, error) {
	began := time.Now()
	reply, err := c.Ping(c.ctx)
	if err != nil {
		return nil, err
	}
	return []slurmdata.Ping{{Host: reply.Host, Took: time.Since(began)}}, nil
}

func (c *call) ping() (values, error) {
	pings, err := c.timedPing()
	return values{slurmdata.Pings.Is(pings)}, err
}

func (c *call) statistics(part *slurmdata.Part[api.DiagReply]) (values, error) {
	reply, err := c.Diag(c.ctx)
	if err != nil {
		return nil, err
	}
	return values{part.Is(*reply)}, nil
}

func (c *call) diag() (values, error)         { return c.statistics(slurmdata.Statistics) }
func (c *call) diagDatabase() (values, error) { return c.statistics(slurmdata.DatabaseStatistics) }
func (c *call) reconfigure() (values, error)  { return nil, c.Reconfigure(c.ctx) }

func (c *call) licenses() (values, error) {
	cluster, err := c.Cluster(c.ctx, api.ClusterRequest{Reservations: true})
	if err != nil {
		return nil, err
	}
	return values{slurmdata.Licenses.Is(describe.LicenseUses(cluster))}, nil
}

func (c *call) listShares() (values, error) {
	c.shares.AllUsers, c.shares.TRES = len(c.shares.Users) == 0, true
	reply, err := c.Shares(c.ctx, c.shares)
	if err != nil {
		return nil, err
	}
	return values{slurmdata.Shares.Is(*reply)}, nil
}

// named reports whether the path names this, or names nothing.
func (c *call) named(name string) bool { return c.name == "" || c.name == name }

// among reports whether one of the values is wanted, in any letter case. An empty list wants all.
func among(wanted []string, values ...string) bool {
	return len(wanted) == 0 || slices.ContainsFunc(wanted, func(want string) bool {
		return slices.ContainsFunc(values, func(value string) bool { return strings.EqualFold(want, value) })
	})
}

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

func (c *call) listPartitions() (values, error) {
	cluster, err := c.Cluster(c.ctx, api.ClusterRequest{Nodes: true})
	if err != nil {
		return nil, err
	}
	partitions := slurmdata.PartitionsOf(cluster, func(p *api.Partition) bool { return c.named(p.Name) })
	if len(partitions) == 0 && c.name != "" {
		return nil, missing(api.ErrInvalidPartition, "Unable to find partition %.100s", c.name)
	}
	return values{slurmdata.Partitions.Is(partitions)}, nil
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

func (c *call) deleteNode() (values, error) {
	return nil, c.aboutNode(c.UpdateNodes(c.ctx, api.UpdateNodesRequest{Nodes: c.name, Delete: true}))
}

func (c *call) aboutNode(err error) error {
	if c.name != "" && api.HasCode(err, api.CodeInvalidNode) {
		return missing(api.ErrInvalidNode, "Failure to query node %.100s: %v", c.name, err)
	}
	return err
}

// single describes a body with one string.
func single(name string) func() []member {
	return func() []member { return []member{{name, name, slurmdata.ReadText}} }
}

// only reads the one member that a body must have.
func (c *call) only(members []member) (string, error) {
	set, err := c.readMembers(c.body, members)
	if err == nil && len(set) == 0 {
		err = unparsable("%s is missing", members[0].name)
	}
	return string(set[members[0].key]), err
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

var foldedHosts = slurmdata.Text("hostlist")

func hostMembers() []member { return []member{{"hostnames", "hostnames", slurmdata.ReadList}} }

func (c *call) hosts(members []member) ([]string, error) {
	list, err := c.only(members)
	if err != nil {
		return nil, err
	}
	names, err := hostlist.Expand(list)
	if err != nil {
		return nil, unparsable("%s: %v", members[0].name, err)
	}
	return names, nil
}

func (c *call) expandHosts() (values, error) {
	names, err := c.hosts(single("hostlist")())
	return values{slurmdata.Hostnames.Is(names)}, err
}

func (c *call) foldHosts() (values, error) {
	names, err := c.hosts(hostMembers())
	return values{foldedHosts.Is(hostlist.Fold(names))}, err
}
