package backfill

import (
	"slices"

	"github.com/sluice-hpc/sluice/internal/placement"
)

// maxFloors bounds what is remembered of a partition, since every new kind of job reads it all.
const maxFloors = 512

// A floor is a time before which a need cannot be met for some length of time. The calendar only
// fills, so it stays true, and it holds for every larger need too.
type floor struct {
	need       placement.Need
	length, at int64
}

// holdsFor reports whether other asks at least as much of the same nodes.
func (f *floor) holdsFor(other *floor) bool {
	return f.length <= other.length && f.need.Count <= other.need.Count &&
		slices.EqualFunc(f.need.Pools, other.need.Pools, func(a, b placement.Pool) bool {
			return a.Least.CPUs <= b.Least.CPUs && a.Least.Mem <= b.Least.Mem && a.Least.GPUs <= b.Least.GPUs &&
				a.Nodes[0] == b.Nodes[0] && len(a.Nodes) == len(b.Nodes)
		})
}

// floorOf returns the first time at which a need is met, starting from what smaller ones have shown.
func (p *planner) floorOf(part *placement.Partition, need placement.Need, length int64) int64 {
	floors, next := p.floors[part], floor{need: need, length: length, at: p.now}
	for i := range floors {
		if floors[i].at > next.at && floors[i].holdsFor(&next) {
			next.at = floors[i].at
		}
	}
	known := next.at
	if known > p.horizon {
		return never
	}
	next.at = p.firstMet(need, period{least: length, deadline: never}, span{known, p.horizon})
	if next.at > known {
		floors = slices.DeleteFunc(floors, func(f floor) bool { return f.at <= next.at && next.holdsFor(&f) })
		p.floors[part] = append(floors[max(len(floors)+1-maxFloors, 0):], next)
	}
	return next.at
}
