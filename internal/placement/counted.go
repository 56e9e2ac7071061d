package placement

import (
	"cmp"
	"slices"
)

// chooseCounted chooses nodes for a constraint such as [a*2&b*1]. If those that come first have too
// little room for the tasks, it tries again with the roomiest first, which finds a fit if there is one.
func (s *search) chooseCounted(required []offer, offers cursor) ([]offer, bool) {
	required = slices.Clip(required)
	chosen, ok := s.fillCounts(required, offers)
	if ok || s.tasks == 0 && s.gpusPerJob == 0 {
		return chosen, ok
	}
	offers.rank(func(a, b offer) int {
		return cmp.Or(cmp.Compare(min(b.gpus, s.gpusPerJob), min(a.gpus, s.gpusPerJob)), cmp.Compare(b.room, a.room))
	})
	return s.fillCounts(required, offers)
}

// fillCounts takes the first nodes that meet the counts, and fills up from the others.
func (s *search) fillCounts(chosen []offer, offers cursor) ([]offer, bool) {
	seats := newSeating(s.constraint.counts)
	for _, o := range chosen {
		seats.add(o.shape)
	}
	var others []offer
	for seats.empty > 0 {
		o, ok := offers.next()
		switch {
		case !ok:
			return nil, false
		case seats.add(o.shape):
			chosen = append(chosen, o)
		default:
			others = append(others, o)
		}
	}
	offers.ready = append(others, offers.ready...)
	return s.fill(chosen, offers)
}

// A seating matches nodes to a constraint's counts. A node counts once, even if it has the features
// of several, and is moved to another count when that makes room for a newcomer.
type seating struct {
	counts []count
	seated [][]*shape // by count
	empty  int
	tried  []bool // by count, during one add
}

func newSeating(counts []count) *seating {
	return &seating{
		counts: counts,
		seated: make([][]*shape, len(counts)),
		empty:  constraint{counts: counts}.countedNodes(),
		tried:  make([]bool, len(counts)),
	}
}

// add seats a node if it can.
func (s *seating) add(sh *shape) bool {
	clear(s.tried)
	return s.seat(sh)
}

func (s *seating) seat(sh *shape) bool {
	for i, c := range s.counts {
		if s.tried[i] || !c.features.matches(sh, nil) {
			continue
		}
		s.tried[i] = true
		if len(s.seated[i]) < c.nodes {
			s.seated[i] = append(s.seated[i], sh)
			s.empty--
			return true
		}
		for j, other := range s.seated[i] {
			if s.seat(other) {
				s.seated[i][j] = sh
				return true
			}
		}
	}
	return false
}
