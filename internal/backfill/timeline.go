package backfill

import (
	"slices"

	"github.com/sluice-hpc/sluice/internal/gres"
	"github.com/sluice-hpc/sluice/internal/placement"
)

// A timeline is what is free of a node from now on. A pool of licences is one too, counted as CPUs.
// It has at least one step, and is only asked about times from that step on.
type timeline []step

// A step lasts until the next one, or for ever.
type step struct {
	at   int64
	free placement.Free
}

// has tests all signs at once, because a plan spends most of its time here and a branch is hard to predict.
func (s *step) has(need *placement.Held) bool {
	return int64(s.free.CPUs-need.CPUs)|int64(s.free.GPUs-need.GPUs)|(s.free.Mem-need.Mem) >= 0
}

// index returns the step in force at a time.
func (t timeline) index(at int64) int {
	low, high := 0, len(t)
	for high-low > 1 {
		if middle := (low + high) / 2; t[middle].at <= at {
			low = middle
		} else {
			high = middle
		}
	}
	return low
}

// least is what stays free from start to end.
func (t timeline) least(start, end int64) placement.Free {
	i := t.index(start)
	free := t[i].free
	for i++; i < len(t) && t[i].at < end && free.CPUs > 0; i++ {
		free = free.Min(t[i].free)
	}
	return free
}

// lasts returns the first time from start on at which need is not free.
func (t timeline) lasts(need *placement.Held, inventory *gres.Inventory, start int64) int64 {
	for i := t.index(start); i < len(t); i++ {
		if !t[i].has(need) || need.Gres != nil && !inventory.Admits(t[i].free.Taken, need.Gres) {
			return t[i].at
		}
	}
	return never
}

// take uses up an amount from start to end.
func (t *timeline) take(amount placement.Held, start, end int64) {
	first, last := t.split(start), len(*t)
	if end != never {
		last = t.split(end)
	}
	for i := first; i < last; i++ {
		free := (*t)[i].free.Less(amount)
		free.GPUs = max(free.GPUs, 0) // Overdrawn GPUs must not shut out jobs that need none.
		(*t)[i].free = free
	}
	*t = slices.CompactFunc(*t, func(a, b step) bool { return a.free.Equal(b.free) })
}

// split makes a step begin at a time, and returns it.
func (t *timeline) split(at int64) int {
	i := t.index(at)
	if (*t)[i].at == at {
		return i
	}
	*t = slices.Insert(*t, i+1, step{at, (*t)[i].free})
	return i + 1
}

// A span is the times from first to last, both included.
type span struct{ first, last int64 }

// openings appends the spans in which a job could start here, of those that begin within a span.
func (t timeline) openings(found []span, need *placement.Held, p period, within span) []span {
	i := 0
	if within.first > t[0].at {
		i = t.index(within.first)
	}
	for ; i < len(t) && t[i].at <= within.last; i++ {
		if !t[i].has(need) {
			continue
		}
		first, closes := max(t[i].at, within.first), int64(never)
		for i++; i < len(t); i++ {
			if !t[i].has(need) {
				closes = t[i].at
				break
			}
		}
		if last := p.lastStart(closes); last >= first {
			found = append(found, span{first, last})
		}
	}
	return found
}
