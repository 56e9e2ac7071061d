package audit

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sluice-hpc/sluice/internal/gres"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// stock is what the cluster has, and how much of it jobs hold.
type stock struct {
	countsMemory             bool
	nodes, nodesHeld         map[string]amount
	licenses, licensesInHand map[string]int
	// devices counts the runs that hold some of each.
	devices map[device]int
}

type device struct {
	node, name string
	index      int
}

type amount struct {
	cpus int
	mem  int64
}

// holding is one run's allocation.
type holding struct {
	since              uint64
	shares             []api.Share
	licenses           []api.License
	suspended, resumed bool
	nextStep           int
}

func newStock() stock {
	return stock{
		nodes: map[string]amount{}, nodesHeld: map[string]amount{},
		licenses: map[string]int{}, licensesInHand: map[string]int{}, devices: map[device]int{},
	}
}

func (s *stock) configure(config *api.Config) {
	s.countsMemory = config.Select.Memory
	clear(s.nodes)
	s.define(config.Nodes)
	clear(s.licenses)
	for _, license := range config.Licenses {
		s.licenses[license.Name] = license.Count
	}
}

func (s *stock) define(nodes []api.NodeConfig) {
	for i := range nodes {
		s.nodes[nodes[i].Name] = amount{nodes[i].CPUs, nodes[i].RealMemory - nodes[i].MemSpecLimit}
	}
}

func (s *stock) count(held *holding, sign int) {
	for _, share := range held.shares {
		sum := s.nodesHeld[share.Node]
		if !held.suspended {
			sum.cpus += sign * share.CPUs
		}
		sum.mem += int64(sign) * share.Mem
		s.nodesHeld[share.Node] = sum
		for _, grant := range share.Gres {
			s.devices[device{share.Node, grant.Name, grant.Device}] += sign
		}
	}
	for _, license := range held.licenses {
		s.licensesInHand[license.Name] += sign * license.Count
	}
}

// checkRoom judges a new allocation, once it is counted. Only that moment is judged, because an
// administrator may shrink a node under its jobs, or resume a job whose CPUs others now use.
func (s *stock) checkRoom(held *holding) error {
	if len(held.shares) == 0 {
		return errors.New("is allocated no nodes")
	}
	for _, share := range held.shares {
		has, known := s.nodes[share.Node]
		switch sum := s.nodesHeld[share.Node]; {
		case !known:
			return fmt.Errorf("is allocated the unknown node %q", share.Node)
		case share.CPUs < 0 || share.Mem < 0:
			return fmt.Errorf("is allocated less than nothing on node %q", share.Node)
		case sum.cpus > has.cpus:
			return fmt.Errorf("overcommits node %q: jobs hold %d CPUs of %d", share.Node, sum.cpus, has.cpus)
		case s.countsMemory && share.Mem > 0 && sum.mem > has.mem:
			return fmt.Errorf("overcommits node %q: jobs hold %d MiB of %d", share.Node, sum.mem, has.mem)
		}
		if i := slices.IndexFunc(share.Gres, func(g api.Grant) bool { return s.givenTwice(share.Node, g) }); i >= 0 {
			return fmt.Errorf("is allocated GPU %d of node %q, which another job holds", share.Gres[i].Device, share.Node)
		}
	}
	for _, license := range held.licenses {
		if sum, has := s.licensesInHand[license.Name], s.licenses[license.Name]; license.Count > 0 && sum > has {
			return fmt.Errorf("overcommits licence %q: jobs hold %d of %d", license.Name, sum, has)
		}
	}
	return nil
}

// givenTwice reports whether a GPU is held whole by one job, and at all by another.
func (s *stock) givenTwice(node string, grant api.Grant) bool {
	holders := func(name string) int { return s.devices[device{node, name, grant.Device}] }
	return gres.OnGPU(grant) && holders(api.GPU) > 0 && holders(api.GPU)+holders(api.Shard)+holders(api.MPS) > 1
}
