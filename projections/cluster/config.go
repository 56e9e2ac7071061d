package cluster

import (
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// IsAdmin reports whether a user may change anything.
func (s *State) IsAdmin(user string) bool { return slices.Contains(s.Config().Admins, user) }

// configure replaces the configuration. Any job may be affected, so all are filed again.
func (s *State) configure(config *api.Config) {
	nodes, added := make([]*Node, len(config.Nodes)), map[string]*Node{}
	for i := range config.Nodes {
		if nodes[i] = s.Node(config.Nodes[i].Name); nodes[i] == nil {
			nodes[i] = s.newNode(&config.Nodes[i])
			added[nodes[i].Name] = nodes[i]
		}
	}
	s.Site, s.Nodes = placement.NewSite(config), nodes
	s.makeQueues()
	s.jobs.Scan(func(_ uint64, job *Job) bool {
		job.index.places = nil
		s.recheck(job)
		if job.Active() {
			reclaim(job, added)
		}
		return true
	})
}

// reclaim counts a job's shares of nodes that were dropped from the configuration and have come back.
func reclaim(job *Job, nodes map[string]*Node) {
	for _, share := range job.Run.Shares {
		if node := nodes[share.Node]; node != nil {
			node.jobs.Set(job.ID, job)
			if node.AllocMem += share.Mem; job.State != api.Suspended {
				node.AllocCPUs += share.CPUs
			}
		}
	}
}

func (s *State) newNode(config *api.NodeConfig) *Node {
	node := &Node{Name: config.Name}
	if order := events.NodeOrder(strings.ToLower(config.State)); order == events.Down || order == events.Drain || order == events.Fail {
		s.orderNode(node, order, s.reason(config.Reason, events.Actor{}))
	}
	return node
}

func (s *State) partitionDefined(e *events.PartitionDefined) {
	config := *s.Config()
	config.Partitions = slices.Clone(config.Partitions)
	for i := range config.Partitions {
		config.Partitions[i].Default = config.Partitions[i].Default && !e.Partition.Default
	}
	if i := slices.IndexFunc(config.Partitions, named(e.Partition.Name)); i >= 0 {
		config.Partitions[i] = e.Partition
	} else {
		config.Partitions = append(config.Partitions, e.Partition)
	}
	s.configure(&config)
}

func (s *State) partitionDeleted(e *events.PartitionDeleted) {
	config := *s.Config()
	config.Partitions = slices.DeleteFunc(slices.Clone(config.Partitions), named(e.Name))
	s.configure(&config)
}

func named(name string) func(api.Partition) bool {
	return func(partition api.Partition) bool { return partition.Name == name }
}

func (s *State) nodesRedefined(e *events.NodesRedefined) {
	config := *s.Config()
	config.Nodes = slices.Clone(config.Nodes)
	for _, node := range e.Nodes {
		if index, found := s.Site.NodeIndex(node.Name); found {
			config.Nodes[index] = node
		}
	}
	s.configure(&config)
}
