package sinfo

import (
	"slices"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/columns"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// group is one line of the listing: nodes that agree on every field that divides lines.
type group struct {
	// partition is that of the first node, and position is its place in the configuration.
	partition *api.Partition
	position  int
	nodes     []*api.Node
}

// first returns the node that speaks for the group. A partition without nodes gets a blank one.
func (g *group) first() *api.Node {
	if len(g.nodes) == 0 {
		return &api.Node{}
	}
	return g.nodes[0]
}

func (o *options) showsPartition(p *api.Partition, who cli.Viewer) bool {
	if o.partitions != nil {
		return slices.Contains(o.partitions, p.Name)
	}
	return o.All || who.Sees(p)
}

func (o *options) showsNode(n *api.Node) bool {
	silent := has(n, api.FlagNotResponding)
	switch {
	case o.nodes != nil && !o.nodes[n.Config.Name],
		n.State == api.NodeFuture && !o.future,
		o.dead && !silent,
		o.responding && silent,
		o.listReasons && !outOfService(n):
		return false
	}
	return o.states.passes(n)
}

// merge sorts the nodes of the visible partitions into groups, in the order of the configuration.
func (o *options) merge(cluster *api.ClusterReply, who cli.Viewer, layout *columns.Layout[*group]) []*group {
	members := map[string][]*api.Node{}
	for i := range cluster.Nodes {
		if node := &cluster.Nodes[i]; o.showsNode(node) {
			for _, name := range node.Partitions {
				members[name] = append(members[name], node)
			}
		}
	}
	listsEmpty := !o.byNode && !o.listReasons && (layout.Uses("Partition") || layout.Uses("PartitionName"))
	m := merger{dividing: dividingFields(layout, o.exact), apart: o.byNode, byKey: map[string]*group{}, placed: map[placing]bool{}}
	for i := range cluster.Config.Partitions {
		partition := &cluster.Config.Partitions[i]
		if !o.showsPartition(partition, who) {
			continue
		}
		if len(members[partition.Name]) == 0 && listsEmpty {
			m.groups = append(m.groups, &group{partition: partition, position: i})
		}
		for _, node := range members[partition.Name] {
			m.add(&group{partition: partition, position: i, nodes: []*api.Node{node}})
		}
	}
	return m.groups
}

type merger struct {
	dividing []*columns.Field[*group]
	// apart gives every node of every partition its own line.
	apart  bool
	groups []*group
	byKey  map[string]*group
	// placed keeps a node that is in two partitions from counting twice in one group.
	placed map[placing]bool
}

type placing struct {
	group *group
	node  *api.Node
}

// add takes a group of one node.
func (m *merger) add(single *group) {
	if m.apart {
		m.groups = append(m.groups, single)
		return
	}
	var key []byte
	for _, field := range m.dividing {
		key = append(append(key, field.Text(single)...), 0)
	}
	node, home := single.nodes[0], m.byKey[string(key)]
	switch {
	case home == nil:
		home, m.byKey[string(key)] = single, single
		m.groups = append(m.groups, single)
	case !m.placed[placing{home, node}]:
		home.nodes = append(home.nodes, node)
	}
	m.placed[placing{home, node}] = true
}

// dividingFields returns the printed fields on which the nodes of one line must agree.
func dividingFields(layout *columns.Layout[*group], exact bool) []*columns.Field[*group] {
	merging := totalFields()
	if !exact {
		merging = append(merging, rangeFields()...)
	}
	var dividing []*columns.Field[*group]
	for _, column := range layout.Columns {
		same := func(f columns.Field[*group]) bool { return f.Names[0] == column.Names[0] }
		if column.Field != nil && !slices.ContainsFunc(merging, same) {
			dividing = append(dividing, column.Field)
		}
	}
	return dividing
}

// fit returns the layout with the columns of names widened to hold the longest.
func fit(layout *columns.Layout[*group], groups []*group) *columns.Layout[*group] {
	fitted := *layout
	fitted.Columns = slices.Clone(layout.Columns)
	for i, column := range fitted.Columns {
		if column.Field == nil || column.Width == 0 || (column.Letter != 'P' && column.Letter != 'N') {
			continue
		}
		for _, g := range groups {
			fitted.Columns[i].Width = max(fitted.Columns[i].Width, len(column.Text(g)))
		}
	}
	return &fitted
}
