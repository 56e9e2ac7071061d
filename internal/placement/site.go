// Package placement decides which nodes a job gets and how much of each. Validation, scheduling and
// backfill share its one fit function, so they cannot disagree. It is pure and deterministic.
package placement

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/gres"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Site indexes a configuration. It never changes, so goroutines may share it.
type Site struct {
	// Config.Nodes[i] is node i.
	Config     *api.Config
	Partitions []*Partition

	nodes      map[string]int
	partitions map[string]*Partition
	features   map[string]int
	gresNames  map[string]bool
	shapes     []*shape     // by node
	gres       [][]api.Gres // by node
	network    *network
}

// A shape is all that placement knows of a node. Nodes that are alike share one, so that a request
// can pass over thousands of them at once.
type shape struct {
	capacity Free
	tmpDisk  int64
	weight   int64
	// grain is the number of CPUs that are handed out together: a core's threads, say.
	grain     int
	features  []int // sorted
	inventory gres.Inventory
}

// NewSite indexes cfg, which must not change afterwards.
func NewSite(cfg *api.Config) *Site {
	return NewSiteWith(cfg, func(node int) []api.Gres { return cfg.Nodes[node].Gres })
}

// NewSiteWith is NewSite for nodes that have other generic resources than cfg alone says.
func NewSiteWith(cfg *api.Config, gresOf func(node int) []api.Gres) *Site {
	s := &Site{
		Config:     cfg,
		nodes:      make(map[string]int, len(cfg.Nodes)),
		partitions: make(map[string]*Partition, len(cfg.Partitions)),
		features:   map[string]int{},
		gresNames:  map[string]bool{api.GPU: true},
		shapes:     make([]*shape, len(cfg.Nodes)),
		gres:       make([][]api.Gres, len(cfg.Nodes)),
	}
	distinct := map[string]*shape{}
	for i := range cfg.Nodes {
		s.nodes[cfg.Nodes[i].Name] = i
		node := cfg.Nodes[i]
		node.Gres = gresOf(i)
		s.gres[i] = node.Gres
		sh := s.shapeOf(&node)
		key := fmt.Sprint(*sh)
		if distinct[key] == nil {
			distinct[key] = sh
		}
		s.shapes[i] = distinct[key]
	}
	for _, name := range cfg.GresTypes {
		s.gresNames[strings.ToLower(name)] = true
	}
	if cfg.Topology != nil {
		s.network = s.newNetwork()
	}
	for _, conf := range cfg.Partitions {
		p := newPartition(s, conf)
		if s.network != nil {
			p.domains = s.network.domainsOf(p)
		}
		s.Partitions = append(s.Partitions, p)
		s.partitions[p.Name] = p
	}
	return s
}

func (s *Site) shapeOf(n *api.NodeConfig) *shape {
	sh := &shape{
		capacity:  Free{CPUs: n.CPUs, Mem: max(n.RealMemory-n.MemSpecLimit, 0)},
		tmpDisk:   n.TmpDisk,
		weight:    n.Weight,
		grain:     grainOf(n, s.Config.Select.Unit),
		inventory: gres.NewInventory(n),
	}
	sh.capacity.GPUs = int(gres.Count(sh.inventory.All(), api.GPU))
	for _, g := range n.Gres {
		s.gresNames[strings.ToLower(g.Name)] = true
	}
	for _, name := range n.Features {
		id, known := s.features[name]
		if !known {
			id = len(s.features)
			s.features[name] = id
		}
		sh.features = append(sh.features, id)
	}
	slices.Sort(sh.features)
	return sh
}

func grainOf(n *api.NodeConfig, unit string) int {
	// CPUs may count cores or threads, so ThreadsPerCore does not say how many a core has.
	pieces := n.CPUs
	switch unit {
	case "core":
		pieces = n.Sockets * n.CoresPerSocket
	case "socket":
		pieces = n.Sockets
	}
	if pieces <= 0 || n.CPUs < pieces || n.CPUs%pieces != 0 {
		return 1
	}
	return n.CPUs / pieces
}

// Partition returns the partition of that name, or nil.
func (s *Site) Partition(name string) *Partition { return s.partitions[name] }

// Pool is some nodes with no limits and no network between them, to choose from as from a partition.
func (s *Site) Pool(nodes string) *Partition {
	p := newPartition(s, api.Partition{Nodes: nodes})
	p.isPool = true
	return p
}

// Default returns the partition of jobs that name none, or nil. As in Slurm, the last to claim it wins.
func (s *Site) Default() *Partition {
	for _, p := range slices.Backward(s.Partitions) {
		if p.Default {
			return p
		}
	}
	return nil
}

// NodeIndex returns a node's place in Config.Nodes.
func (s *Site) NodeIndex(name string) (int, bool) {
	i, ok := s.nodes[name]
	return i, ok
}

// Capacity is what a node has when it is empty.
func (s *Site) Capacity(node int) Free { return s.shapes[node].capacity }

// Gres describes a node's generic resources.
func (s *Site) Gres(node int) []api.Gres { return s.gres[node] }

// Inventory is what a node can hand out of those.
func (s *Site) Inventory(node int) *gres.Inventory { return &s.shapes[node].inventory }

// KnowsGres reports whether jobs may ask for a generic resource.
func (s *Site) KnowsGres(name string) bool { return s.gresNames[name] }

// CheckConstraint reports, as an *api.Error, bad syntax or a feature that no node has.
func (s *Site) CheckConstraint(expr string) error {
	_, err := parseConstraint(expr, s.features)
	return err
}

// compareNodes gives the order in which nodes are handed out.
func (s *Site) compareNodes(a, b int) int {
	return cmp.Or(cmp.Compare(s.shapes[a].weight, s.shapes[b].weight), cmp.Compare(a, b))
}
