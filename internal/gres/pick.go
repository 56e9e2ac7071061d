package gres

import (
	"cmp"
	"slices"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// maxSearched is the most free devices among which the best group is searched for. Past that the
// lowest are taken.
const maxSearched = 64

// Pick chooses count of a resource, which must be Available, for a job with so many CPUs on the node.
func (inv *Inventory) Pick(want *Want, count int64, use Use, cpus int) []api.Grant {
	free := inv.candidates(want, use)
	switch {
	case count <= 0 || len(free) == 0:
		return nil
	case Shared(want.Name):
		// The fullest GPU that will do, so that whole ones stay free.
		free = slices.DeleteFunc(free, func(i int) bool { return inv.left(i, use) < count })
		slices.SortStableFunc(free, func(a, b int) int { return cmp.Compare(inv.left(a, use), inv.left(b, use)) })
	case inv.slots[free[0]].dynamic:
		// Those on a GPU that is already cut up in this way, so that whole ones stay free.
		slices.SortStableFunc(free, func(a, b int) int { return inv.freeRivals(a, use) - inv.freeRivals(b, use) })
	case int64(len(free)) > count && len(free) <= maxSearched && slices.ContainsFunc(free, inv.placed):
		free = inv.bestGroup(free, int(count), use, cpus)
	}
	var grants []api.Grant
	for _, i := range free {
		grant := inv.slots[i].Grant
		if grant.Count = min(count, inv.left(i, use)); grant.Count > 0 {
			grants, count = append(grants, grant), count-grant.Count
		}
	}
	return grants
}

// WithRest adds to a job's grants what it gets for having the node to itself: all else that is free.
func (inv *Inventory) WithRest(grants []api.Grant, use Use) (all []api.Grant) {
	for i, s := range inv.slots {
		own := slices.IndexFunc(grants, func(g api.Grant) bool { return inv.find(g.Name, g.Type, g.Device) == i })
		if s.Count = inv.left(i, use); s.Count > 0 && !Shared(s.Name) && !s.explicit && !s.noConsume && !s.dynamic && !inv.opposes(i, grants) {
			all = append(all, s.Grant)
		} else if own >= 0 {
			all = append(all, grants[own])
		}
	}
	return all
}

func (inv *Inventory) opposes(i int, grants []api.Grant) bool {
	return slices.ContainsFunc(grants, func(g api.Grant) bool {
		return slices.Contains(inv.slots[i].rivals, inv.find(g.Name, g.Type, g.Device))
	})
}

func (inv *Inventory) freeRivals(i int, use Use) (count int) {
	for _, rival := range inv.slots[i].rivals {
		if inv.left(rival, use) > 0 {
			count++
		}
	}
	return count
}

func (inv *Inventory) candidates(want *Want, use Use) (free []int) {
	for i := range inv.slots {
		if s := &inv.slots[i]; s.suits(want) && inv.left(i, use) > 0 {
			free = append(free, i)
		}
	}
	return free
}

// placed reports whether anything is known of where a device sits.
func (inv *Inventory) placed(i int) bool {
	return inv.slots[i].socket != anySocket || len(inv.slots[i].links) > 0
}

// bestGroup grows a group from each free device, and one from the sockets with the most free CPUs.
func (inv *Inventory) bestGroup(free []int, size int, use Use, cpus int) []int {
	var best []int
	var bestMerit merit
	for i := range len(free) + 1 {
		var group []int
		if i < len(free) {
			group = []int{free[i]}
		} else if group = inv.roomiest(free, size, use); len(group) == 0 {
			break
		}
		for len(group) < size {
			group = append(group, inv.closest(group, free))
		}
		if m := inv.meritOf(group, free, use, cpus); best == nil || m.compare(bestMerit) > 0 {
			best, bestMerit = group, m
		}
	}
	slices.Sort(best)
	return best
}

// closest is the device outside a group with the most links into it, or else on one of its sockets.
func (inv *Inventory) closest(group, free []int) int {
	best, bestPull := -1, -1
	for _, i := range free {
		pull := 2 * inv.linksTo(group, i)
		if inv.shareSocket(group, i) {
			pull++
		}
		if pull > bestPull && !slices.Contains(group, i) {
			best, bestPull = i, pull
		}
	}
	return best
}

func (inv *Inventory) linksTo(group []int, i int) (links int) {
	own := inv.slots[i].links
	for _, member := range group {
		if index := inv.slots[member].Device; member != i && index >= 0 && index < len(own) {
			links += max(own[index], 0)
		}
	}
	return links
}

func (inv *Inventory) shareSocket(group []int, i int) bool {
	return slices.ContainsFunc(group, func(member int) bool { return inv.slots[member].socket == inv.slots[i].socket })
}

// merit is how good a group of devices is, most important first.
type merit struct {
	// near says that the job's CPUs fit beside the devices.
	near  bool
	links int
	// cut is the links to free devices that stay behind, and neighbours those devices on the group's sockets.
	sockets, cut, neighbours int
}

func (m merit) compare(other merit) int {
	if m.near != other.near {
		if m.near {
			return 1
		}
		return -1
	}
	return cmp.Or(m.links-other.links, other.sockets-m.sockets, other.cut-m.cut, other.neighbours-m.neighbours)
}

func (inv *Inventory) meritOf(group, free []int, use Use, cpus int) merit {
	m := merit{near: inv.cpusBeside(group, use) >= cpus}
	for at, i := range group {
		m.links += inv.linksTo(group, i)
		if !inv.shareSocket(group[:at], i) {
			m.sockets++
		}
	}
	for _, i := range free {
		if slices.Contains(group, i) {
			continue
		}
		m.cut += inv.linksTo(group, i)
		if inv.shareSocket(group, i) {
			m.neighbours++
		}
	}
	return m
}

// Deal gives a count of GPUs to some nodes in turn, and to each no more than it offers.
func Deal(gpus, nodes int, offered func(node int) int) []int {
	counts := make([]int, nodes)
	for left, before := gpus, 0; left > 0 && left != before; {
		before = left
		for node := range counts {
			if left > 0 && counts[node] < offered(node) {
				counts[node]++
				left--
			}
		}
	}
	return counts
}
