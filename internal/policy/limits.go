package policy

import (
	"cmp"
	"math"

	"github.com/sluice-hpc/sluice/internal/tres"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// A rule is a limit and whose it is.
type rule struct {
	api.Limit
	kind *limitKind
	// index is the place of the limit's TRES.
	index  int
	holder *Holder
}

// Breach is a limit that a job would pass. The numbers are in the limit's unit.
type Breach struct {
	api.Limit
	Holder HolderID
	// Reason is Slurm's word for it.
	Reason string
	// Used is what other jobs count against the limit, and Wanted what this one would.
	Used, Wanted int64
	// ForAll means that it holds back every job of the member, whatever its size.
	ForAll bool
}

// Tentative is what a round of decisions has added to holders, less what it has taken away.
type Tentative map[HolderID]*Tally

// Add counts a charge, or with a sign of -1 takes it away. It skips members that no limit could
// concern, which is all of them where limits are not enforced.
func (t Tentative) Add(c *Charge, sign int) {
	if c.Member == nil || !c.Member.ledger.site.Config.Enforce.Limits {
		return
	}
	for _, holder := range c.Member.holders {
		if t[holder.ID] == nil {
			t[holder.ID] = new(Tally)
		}
		t[holder.ID].charge(c, int64(sign))
	}
}

// Clone returns a copy that later changes do not reach.
func (t Tentative) Clone() Tentative {
	clone := make(Tentative, len(t))
	for id, tally := range t {
		clone[id] = new(Tally)
		clone[id].add(tally)
	}
	return clone
}

// CheckJob returns the first limit on single jobs that a demand passes, or nil.
func (m *Member) CheckJob(d Demand) *Breach {
	return m.first(onJob, func(r *rule) (int64, int64) { return 0, m.wanted(r, &d) })
}

// CheckStart returns the first limit that a job would pass by starting beside those that run, or nil.
func (m *Member) CheckStart(d Demand, now int64, tentative Tentative) *Breach {
	return m.first(onJob|onStart, func(r *rule) (int64, int64) { return m.used(r, now, tentative), m.wanted(r, &d) })
}

// CheckAlone returns the first limit that a job would pass even if no other ran, or nil.
func (m *Member) CheckAlone(d Demand) *Breach {
	return m.first(onJob|onStart, func(r *rule) (int64, int64) { return 0, m.wanted(r, &d) })
}

// CheckSubmit returns the first limit that so many more jobs would pass, or nil.
func (m *Member) CheckSubmit(jobs int, tentative Tentative) *Breach {
	return m.first(onSubmit, func(r *rule) (int64, int64) { return m.used(r, 0, tentative), int64(jobs) })
}

func (m *Member) first(stages stage, measure func(*rule) (used, wanted int64)) *Breach {
	for i := range m.rules {
		r := &m.rules[i]
		if r.kind.measure.stage()&stages == 0 {
			continue
		}
		used, wanted := measure(r)
		if r.Name == api.MinTRES && wanted < r.Value || r.Name != api.MinTRES && wanted > 0 && wanted > r.Value-used {
			// Every job has a CPU and a node.
			everyJob := r.TRES == "" || r.index == tres.CPU || r.index == tres.Node
			return &Breach{
				Limit: r.Limit, Holder: r.holder.ID, Reason: r.kind.reasonFor(r.TRES, r.holder.ID.QOS != ""), Used: used, Wanted: wanted,
				ForAll: everyJob && r.Name != api.MinTRES && used >= r.Value,
			}
		}
	}
	return nil
}

// wanted is what a job counts against a rule.
func (m *Member) wanted(r *rule, d *Demand) int64 {
	count := d.TRES.At(r.index)
	minutes := int64(min(float64(count)*float64(d.seconds()/60), math.MaxInt64/4))
	switch r.kind.measure {
	case jobTRES, runningTRES:
		return count
	case nodeTRES:
		return (count + d.TRES[tres.Node] - 1) / max(d.TRES[tres.Node], 1)
	case jobWall:
		if d.Minutes <= 0 {
			return math.MaxInt64
		}
		return int64(d.Minutes)
	case jobMinutes, runMinutes:
		return minutes
	case usedMinutes:
		if m.ledger.site.Config.Enforce.Safe {
			return int64(float64(minutes) * float64(m.usageFactor) / usageScale)
		}
		return min(count, 1)
	}
	return 1
}

// used is what other jobs count against a rule.
func (m *Member) used(r *rule, now int64, tentative Tentative) int64 {
	h, more := r.holder, cmp.Or(tentative[r.holder.ID], &Tally{})
	// A job that the round has ended may have been overdue, so more is not cut off at 0 by itself.
	runSeconds := func() int64 {
		return max(h.due.At(r.index)+more.due.At(r.index)-(h.ticking.At(r.index)+more.ticking.At(r.index))*now, 0)
	}
	switch r.kind.measure {
	case submittedJobs:
		return h.Submitted + more.Submitted
	case runningJobs:
		return h.Running + more.Running
	case runningTRES:
		return h.TRES.At(r.index) + more.TRES.At(r.index)
	case runMinutes:
		return (runSeconds() + 59) / 60
	case usedWall:
		return int64(h.Wall(now) / 60)
	case usedMinutes:
		if m.ledger.site.Config.Enforce.Safe {
			return int64(math.Ceil((h.Used(r.index, now) + float64(runSeconds())) / 60))
		}
		return int64(h.Used(r.index, now) / 60)
	}
	return 0
}

// Admit returns the limit for which more jobs are refused outright, or nil. least is asked only under DenyOnLimit.
func (m *Member) Admit(jobs int, least func() Demand, tentative Tentative) *Breach {
	if breach := m.CheckSubmit(jobs, tentative); breach != nil || !m.DenyOnLimit {
		return breach
	}
	return m.CheckAlone(least())
}
