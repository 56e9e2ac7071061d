package backfill

import (
	"slices"

	"github.com/sluice-hpc/sluice/internal/gres"
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// carefulTries is how many promising times are tried one by one. After that the search takes ever
// longer strides, so a job costs a few fits however full the calendar is, and may miss a short gap.
const carefulTries = 8

// A search finds slots for one kind of job in one partition.
type search struct {
	*calendar
	period   period
	part     *placement.Partition
	request  *placement.Request
	needs    []placement.Need
	licenses []api.License
	// from and until bound the start. from moves on as times prove too early.
	from, until int64
}

// find returns the earliest slot that starts by a given time.
func (s *search) find(until int64) (Slot, bool) {
	until = min(until, s.until)
	var skipped []int64
	for tries, stride := 1, 1; s.from <= until; tries++ {
		if shares, ok := s.fit(s.from); ok {
			s.from, shares = s.bisect(skipped, s.from, shares)
			return s.slot(s.from, shares), true
		}
		later := s.releasesIn(s.from, until)
		if len(later) == 0 {
			break
		}
		if tries >= carefulTries {
			stride *= 2
		}
		next := min(stride, len(later)) - 1
		skipped, s.from = later[:next], min(s.promising(span{later[next], until}), until+1)
	}
	s.from = max(s.from, until+1)
	return Slot{}, false
}

// bisect looks among the times that a stride passed over for one earlier than a start that fits.
func (s *search) bisect(times []int64, start int64, shares []api.Share) (int64, []api.Share) {
	for len(times) > 0 {
		middle := len(times) / 2
		if sooner, ok := s.fit(times[middle]); ok {
			start, shares, times = times[middle], sooner, times[:middle]
		} else {
			times = times[middle+1:]
		}
	}
	return start, shares
}

func (s *search) fit(start int64) ([]api.Share, bool) {
	end := s.period.end(start)
	for _, license := range s.licenses {
		if pool := s.pools[license.Name]; pool == nil || pool.least(start, end).CPUs < license.Count {
			return nil, false
		}
	}
	ration := s.rations[s.part.Name]
	return s.request.Fit(func(node int) placement.Free {
		free := s.nodes[node].least(start, end)
		if ration != nil {
			free.CPUs = min(free.CPUs, ration[node].least(start, end).CPUs)
		}
		return free
	})
}

// slot gives a job that fits the longest time limit that delays nobody.
func (s *search) slot(start int64, shares []api.Share) Slot {
	freeUntil := int64(never)
	s.eachUse(Running{Shares: shares, Licenses: s.licenses, Partition: s.part.Name}, func(t *timeline, amount placement.Held, inventory *gres.Inventory) {
		freeUntil = min(freeUntil, t.lasts(&amount, inventory, start))
	})
	return Slot{Partition: s.part.Name, Start: start, TimeLimit: s.period.limit(start, freeUntil), Shares: shares}
}

// promising returns a time before which the job's licences or nodes are surely lacking, or never.
func (s *search) promising(within span) int64 {
	for _, license := range s.licenses {
		pool := s.pools[license.Name]
		if pool == nil {
			return never
		}
		openings := pool.openings(nil, &placement.Held{CPUs: license.Count}, s.period, within)
		if len(openings) == 0 {
			return never
		}
		within.first = openings[0].first
	}
	for _, need := range s.needs {
		if within.first = s.firstMet(need, s.period, within); within.first > within.last {
			return never
		}
	}
	return within.first
}

// firstMet returns the first time at which enough nodes have an opening, or never.
func (c *calendar) firstMet(need placement.Need, p period, within span) int64 {
	var openings []span
	recount := need.Count
	for _, pool := range need.Pools {
		for _, node := range pool.Nodes {
			openings = c.nodes[node].openings(openings, &pool.Least, p, within)
			if len(openings) < recount {
				continue
			}
			// The nodes so far may already have an answer, and then the rest need only beat it.
			first := firstOverlap(openings, need.Count)
			if first == within.first {
				return first
			}
			within.last = min(within.last, first)
			openings = slices.DeleteFunc(openings, func(o span) bool { return o.first > within.last })
			recount = 2 * len(openings)
		}
	}
	return firstOverlap(openings, need.Count)
}

// firstOverlap returns the first time that is in so many spans, or never.
func firstOverlap(spans []span, count int) int64 {
	if len(spans) < count {
		return never
	}
	times := make([]int64, 2*len(spans))
	firsts, lasts := times[:len(spans)], times[len(spans):]
	for i, s := range spans {
		firsts[i], lasts[i] = s.first, s.last
	}
	slices.Sort(firsts)
	slices.Sort(lasts)
	closed := 0
	for i, at := range firsts {
		for lasts[closed] < at {
			closed++
		}
		if i+1-closed >= count {
			return at
		}
	}
	return never
}
