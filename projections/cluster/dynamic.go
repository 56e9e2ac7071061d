package cluster

import (
	"slices"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func (s *State) nodesCreated(e *events.NodesCreated) { s.configure(WithNodes(s.Config(), e.Nodes)) }

// WithNodes returns a configuration that also has those of some nodes that it lacks.
func WithNodes(old *api.Config, nodes []api.NodeConfig) *api.Config {
	config, known := *old, map[string]bool{}
	for i := range old.Nodes {
		known[old.Nodes[i].Name] = true
	}
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(n api.NodeConfig) bool {
		taken := known[n.Name]
		known[n.Name] = true
		return taken
	})
	config.Nodes, config.Partitions = slices.Concat(old.Nodes, nodes), slices.Clone(old.Partitions)
	slices.SortStableFunc(config.Nodes, func(a, b api.NodeConfig) int { return hostlist.Compare(a.Name, b.Name) })
	for i := range config.Partitions {
		partition := &config.Partitions[i]
		members, _ := hostlist.Expand(partition.Nodes) // It was folded from names.
		for _, node := range nodes {
			if partition.TakesAll || slices.ContainsFunc(node.Features, func(f string) bool { return slices.Contains(partition.TakesFeatures, f) }) {
				members = append(members, node.Name)
			}
		}
		partition.Nodes = hostlist.FoldSorted(members)
	}
	return &config
}

func (s *State) nodesDeleted(e *events.NodesDeleted) {
	config, gone := *s.Config(), map[string]bool{}
	for _, name := range e.Nodes {
		node := s.Node(name)
		gone[name] = node != nil && node.Idle()
	}
	config.Nodes = slices.DeleteFunc(slices.Clone(config.Nodes), func(n api.NodeConfig) bool { return gone[n.Name] })
	config.Partitions = slices.Clone(config.Partitions)
	for i := range config.Partitions {
		members, _ := hostlist.Expand(config.Partitions[i].Nodes) // It was folded from names.
		config.Partitions[i].Nodes = hostlist.Fold(slices.DeleteFunc(members, func(name string) bool { return gone[name] }))
	}
	s.configure(&config)
}
