package cluster

import (
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// configure replaces the configuration. Any job may be affected, so all are counted and filed again.
func (s *State) configure(config *api.Config) {
	nodes := make([]*Node, len(config.Nodes))
	for i := range config.Nodes {
		if nodes[i] = s.Node(config.Nodes[i].Name); nodes[i] == nil {
			nodes[i] = s.newNode(&config.Nodes[i])
		}
	}
	s.install(config, nodes)
	s.changes.Nodes = append(s.changes.Nodes, nodes...) // Their orders repeat some of the configuration.
}

func (s *State) install(config *api.Config, nodes []*Node) {
	for _, node := range nodes {
		node.Held, node.wakes = placement.Held{}, config.Power.Enabled()
	}
	s.Nodes, s.hardwareChanged = nodes, false
	s.Site = placement.NewSiteWith(config, func(i int) []api.Gres { return resolveGres(config, i, nodes[i].Machine) })
	s.queues = nil
	s.lookUpReservations(s.reservationRecords())
	for job := range s.Jobs() {
		job.index.places = nil
		s.recheck(job)
		if job.Active() {
			s.holdShares(job, +1)
			job.Run.Owed = slices.DeleteFunc(job.Run.Owed, func(o Owed) bool { return o.Node != "" && s.Node(o.Node) == nil })
		}
	}
	s.ledger.Settle(s.Now())
	s.openLedger(s.Book(), s.ledger.Save())
	s.rankedAt = 0
}

func (s *State) newNode(config *api.NodeConfig) *Node {
	node := &Node{Name: config.Name, Power: NodePower{SpentAt: s.Now()}}
	if config.State == string(api.FlagCloud) {
		node.Power.Stage = events.PoweredDown
	}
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
