package placement

import (
	"cmp"
	"slices"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// lookahead is how many nodes past the first usable one are searched for a tighter fit. Packing
// keeps whole nodes free, and the bound keeps the cost of a fit the same on any size of cluster.
const lookahead = 16

// Fit chooses nodes for the request, if what is free allows any choice. It may ask about a node more
// than once. Memory is given to the job whether or not it is scheduled, but only counts where it is.
func (r *Request) Fit(free func(node int) Free) ([]api.Share, bool) {
	if r.overLimit {
		return nil, false
	}
	if r.preferred != nil {
		if shares, ok := r.preferred.Fit(free); ok {
			return shares, true
		}
	}
	return r.fitAmong(r.part.runs, free)
}

func (r *Request) fitAmong(runs []run, free func(node int) Free) ([]api.Share, bool) {
	var few [4]offer
	s := search{Request: r, runs: runs, free: free}
	chosen, ok := s.choose(few[:0])
	if ok && len(chosen) > 1 && r.part.site.network != nil && !r.part.isPool {
		chosen, ok = s.fitNetwork(slices.Clone(chosen))
	}
	if !ok {
		return nil, false
	}
	return r.shares(chosen), true
}

// A search looks for a request's nodes.
type search struct {
	*Request
	runs []run
	free func(node int) Free
	// anyWillDo settles for the first and smallest choice.
	anyWillDo bool
	// option is the one being tried, of a constraint such as [rack1|rack2].
	option int
}

// choose returns the nodes, in buf if they fit there. Of a constraint's options, the one with the
// lightest nodes wins.
func (s *search) choose(buf []offer) (best []offer, found bool) {
	if s.minNodes > s.maxNodes {
		return nil, false
	}
	for s.option = range max(len(s.constraint.options), 1) {
		chosen, ok := s.chooseForOption(buf)
		if !ok || found && heaviest(chosen) >= heaviest(best) {
			continue
		}
		best, found, buf = chosen, true, nil
		if s.anyWillDo || heaviest(best) == s.runs[0].shape.weight {
			break
		}
	}
	return best, found
}

func heaviest(chosen []offer) int64 {
	weight := chosen[0].shape.weight
	for _, o := range chosen {
		weight = max(weight, o.shape.weight)
	}
	return weight
}

func (s *search) chooseForOption(chosen []offer) ([]offer, bool) {
	for _, node := range s.required {
		o := s.offerOf(node, s.part.site.shapes[node])
		if o.room == 0 || !s.part.Has(node) || !s.admits(o.shape) {
			return nil, false
		}
		chosen = append(chosen, o)
	}
	offers := cursor{search: s, runs: s.runs}
	spread := !s.anyWillDo && (s.part.LeastLoaded || s.part.site.Config.Select.LeastLoaded)
	switch {
	case spread && !s.enough(len(chosen), total(chosen)):
		offers.rank(func(a, b offer) int {
			return cmp.Or(cmp.Compare(a.shape.weight, b.shape.weight), cmp.Compare(b.idle, a.idle))
		})
	case !s.anyWillDo && s.wantNodes == 1 && len(chosen) == 0 && len(s.constraint.counts) == 0:
		if !offers.peek() {
			return nil, false
		}
		if o, ok := s.tightest(offers); ok {
			return append(chosen, o), true
		}
	}
	if len(s.constraint.counts) > 0 {
		return s.chooseCounted(chosen, offers)
	}
	if s.gpusPerJob > 0 {
		return s.chooseForGPUs(chosen, offers)
	}
	return s.fill(chosen, offers)
}

// admits reports whether nodes of this shape could ever be of use.
func (s *search) admits(sh *shape) bool {
	room, _ := s.room(sh, sh.capacity)
	return sh.tmpDisk >= s.tmpDisk && room > 0 && s.constraint.allows(sh, s.option)
}

func (s *search) offerOf(node int, sh *shape) offer { return s.offerWith(node, sh, s.free(node)) }

func (s *search) offerWith(node int, sh *shape, free Free) offer {
	room, gpus := s.room(sh, free)
	return offer{node: node, shape: sh, idle: free.CPUs, room: room, gpus: gpus, idleGPUs: free.GPUs, taken: free.Taken}
}

// tightest finds the fullest node that takes the whole job, among the lightest few.
func (s *search) tightest(offers cursor) (best offer, found bool) {
	first, _ := offers.next()
	offers.stopAfter(lookahead)
	for o, ok := first, true; ok && o.shape.weight == first.shape.weight; o, ok = offers.next() {
		if o.room >= s.tasks && o.gpus >= s.gpusPerJob && (!found || s.fuller(o, best)) {
			best, found = o, true
			if len(s.wants) == 0 && o.idle == s.cpus(o.shape, s.tasks, 0) {
				break
			}
		}
	}
	return best, found
}

// fuller goes by GPUs for a job that wants generic resources, since they are what makes a node scarce.
func (s *search) fuller(a, b offer) bool {
	if len(s.wants) > 0 && a.idleGPUs != b.idleGPUs {
		return a.idleGPUs < b.idleGPUs
	}
	return a.idle < b.idle
}

// A sum is what some offers come to.
type sum struct{ room, gpus int }

func total(offers []offer) (t sum) {
	for _, o := range offers {
		t = sum{t.room + o.room, t.gpus + o.gpus}
	}
	return t
}

func (s *search) holdsAll(t sum) bool { return t.room >= s.tasks && t.gpus >= s.gpusPerJob }

// enough reports whether so many nodes with so much to give end the search.
func (s *search) enough(nodes int, t sum) bool {
	return s.holdsAll(t) && (nodes >= s.wantNodes || s.anyWillDo && nodes >= s.minNodes)
}

// fill adds nodes to those that must stay until there are enough. Once it has the most that the job
// may have, it trades the smallest for larger ones.
func (s *search) fill(chosen []offer, offers cursor) ([]offer, bool) {
	fixed, t := len(chosen), total(chosen)
	if fixed > s.maxNodes {
		return nil, false
	}
	smallest := -1
	for !s.enough(len(chosen), t) && fixed < s.maxNodes {
		o, ok := offers.next()
		if !ok {
			break
		}
		if len(chosen) < s.maxNodes {
			chosen, t = append(chosen, o), sum{t.room + o.room, t.gpus + o.gpus}
			continue
		}
		if smallest < 0 {
			smallest = fixed + indexOfSmallest(chosen[fixed:])
		}
		traded := sum{t.room + o.room - chosen[smallest].room, t.gpus + o.gpus - chosen[smallest].gpus}
		if traded.room > t.room && traded.gpus >= min(t.gpus, s.gpusPerJob) {
			chosen[smallest], smallest, t = o, -1, traded
		}
	}
	return chosen, len(chosen) >= s.minNodes && s.holdsAll(t)
}

// indexOfSmallest prefers the last of equals, which is the least wanted.
func indexOfSmallest(offers []offer) int {
	smallest := len(offers) - 1
	for i, o := range slices.Backward(offers) {
		if o.room < offers[smallest].room {
			smallest = i
		}
	}
	return smallest
}
