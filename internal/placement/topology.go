package placement

import (
	"cmp"
	"slices"

	"github.com/sluice-hpc/sluice/internal/hostlist"
)

// A domain is a partition's nodes beneath one switch, or in one block or group of blocks.
type domain struct {
	level, size int
	// leaves has the runs of each leaf switch beneath it.
	leaves [][]run
}

// network is a site's topology, with the nodes looked up.
type network struct {
	// nodes has those of each switch, in the order that they are handed out.
	nodes [][]int
	// leafOf is, by node, the first leaf switch that has it, or -1.
	leafOf []int
}

func (s *Site) newNetwork() *network {
	n := &network{leafOf: slices.Repeat([]int{-1}, len(s.shapes))}
	for i, sw := range s.Config.Topology.Switches {
		names, _ := hostlist.Expand(sw.Nodes) // The configuration's reader has made it.
		var nodes []int
		for _, name := range names {
			if node, known := s.nodes[name]; known {
				if nodes = append(nodes, node); sw.Level == 0 && n.leafOf[node] < 0 {
					n.leafOf[node] = i
				}
			}
		}
		slices.SortFunc(nodes, s.compareNodes)
		n.nodes = append(n.nodes, nodes)
	}
	return n
}

// domainsOf lists a partition's domains, lowest level first.
func (n *network) domainsOf(p *Partition) (domains []domain) {
	for i, nodes := range n.nodes {
		d, place := domain{level: p.site.Config.Topology.Switches[i].Level}, map[int]int{}
		for _, node := range nodes {
			if !p.Has(node) {
				continue
			}
			leaf, seen := place[n.leafOf[node]]
			if !seen {
				leaf, place[n.leafOf[node]], d.leaves = len(d.leaves), len(d.leaves), append(d.leaves, nil)
			}
			d.leaves[leaf], d.size = withNode(d.leaves[leaf], node, p.site.shapes[node]), d.size+1
		}
		if d.size > 0 {
			domains = append(domains, d)
		}
	}
	return domains
}

// fitNetwork replaces a choice of several nodes with one under the lowest switch that has room. Of
// equally low ones it takes the fullest, which keeps the others whole.
func (s *search) fitNetwork(anywhere []offer) ([]offer, bool) {
	topology, domains := s.part.site.Config.Topology, s.part.domains
	for len(domains) > 0 {
		var best []offer
		leastIdle, largeEnough := 0, false
		for level := domains[0].level; len(domains) > 0 && domains[0].level == level; domains = domains[1:] {
			chosen, idle := s.fitDomain(&domains[0], len(anywhere))
			if chosen != nil && (best == nil || idle < leastIdle) {
				best, leastIdle = chosen, idle
			}
			largeEnough = largeEnough || topology.Blocks && s.couldHold(&domains[0], len(anywhere))
		}
		if best != nil || largeEnough {
			return best, best != nil
		}
	}
	return anywhere, topology.Optional && s.withinSwitches(anywhere)
}

// fitDomain takes the emptiest leaves first, so that it needs few. It also returns the domain's idle CPUs.
func (s *search) fitDomain(d *domain, nodes int) (chosen []offer, idle int) {
	if d.size < s.leastNodes(nodes) {
		return nil, 0
	}
	type leaf struct {
		runs []run
		idle int
	}
	leaves, required := make([]leaf, len(d.leaves)), 0
	for i, runs := range d.leaves {
		leaves[i].runs = runs
		for _, r := range runs {
			for _, node := range r.nodes {
				if o := s.offerOf(node, r.shape); o.room > 0 {
					leaves[i].idle += o.idle
				}
				if s.requires(node) {
					required++
				}
			}
		}
		idle += leaves[i].idle
	}
	if required < len(s.required) {
		return nil, 0
	}
	slices.SortStableFunc(leaves, func(a, b leaf) int { return cmp.Compare(b.idle, a.idle) })
	within := search{Request: s.Request, free: s.free}
	for _, l := range leaves {
		within.runs = append(within.runs, l.runs...)
	}
	if chosen, ok := within.choose(nil); ok && len(chosen) >= s.leastNodes(nodes) && s.withinSwitches(chosen) {
		return chosen, idle
	}
	return nil, 0
}

// leastNodes keeps a job that takes a range of nodes from losing some for the sake of a lower switch.
func (s *search) leastNodes(anywhere int) int { return min(anywhere, s.wantNodes) }

// couldHold reports whether the job would fit a domain that was empty.
func (s *search) couldHold(d *domain, nodes int) bool {
	empty := search{Request: s.Request, free: s.part.site.Capacity}
	chosen, _ := empty.fitDomain(d, nodes)
	return chosen != nil
}

func (s *search) withinSwitches(chosen []offer) bool {
	leaves := map[int]bool{}
	for i := 0; s.switches > 0 && i < len(chosen); i++ {
		leaves[s.part.site.network.leafOf[chosen[i].node]] = true
	}
	return len(leaves) <= s.switches
}
