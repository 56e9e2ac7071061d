package policy

import (
	"math"

	"github.com/sluice-hpc/sluice/internal/tres"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// HolderID names something whose jobs are counted together. Without a QOS it is an association. With
// one it is all jobs of that QOS, or those of one user or one account.
type HolderID struct {
	api.AssociationKey
	QOS string
}

// usageScale lets rates be whole numbers, so that taking a job away undoes adding it exactly.
const usageScale = 1000

// Tally is what some unfinished jobs hold.
type Tally struct {
	Submitted, Running int64
	TRES               tres.Vector
	// due sums each count times its charge's Until, and ticking the counts whose time is running out.
	// due may wrap round: the differences taken from it still come out right.
	due, ticking tres.Vector
	// The rates at which usage grows, in thousandths.
	rate     tres.Vector
	wallRate int64
}

// Charge is what one job record adds to the tallies of its member.
type Charge struct {
	Member *Member
	// Jobs is how many the record stands for.
	Jobs int64
	// TRES is nil until the job runs. Until is when it will reach its time limit or, with Stopped, the seconds left.
	TRES    tres.Vector
	Until   int64
	Stopped bool
	// Factor is the thousandths of TRES that count as usage: none while the job is suspended.
	Factor int64
}

// Equal reports whether both add the same.
func (c *Charge) Equal(other *Charge) bool {
	return c.Member == other.Member && c.Jobs == other.Jobs && c.Until == other.Until && c.Stopped == other.Stopped &&
		c.Factor == other.Factor && c.TRES.Equal(other.TRES)
}

func (t *Tally) charge(c *Charge, sign int64) {
	t.Submitted += sign * c.Jobs
	if c.TRES != nil {
		t.Running += sign
		t.TRES.Add(c.TRES, sign)
		t.due.Add(c.TRES, sign*c.Until)
		if !c.Stopped {
			t.ticking.Add(c.TRES, sign)
		}
		t.rate.Add(c.TRES, sign*c.Factor)
		t.wallRate += sign * c.Factor
	}
}

func (t *Tally) add(other *Tally) {
	t.Submitted, t.Running, t.wallRate = t.Submitted+other.Submitted, t.Running+other.Running, t.wallRate+other.wallRate
	t.TRES.Add(other.TRES, 1)
	t.due.Add(other.due, 1)
	t.ticking.Add(other.ticking, 1)
	t.rate.Add(other.rate, 1)
}

func (t *Tally) equal(other *Tally) bool {
	return t.Submitted == other.Submitted && t.Running == other.Running && t.wallRate == other.wallRate &&
		t.TRES.Equal(other.TRES) && t.due.Equal(other.due) && t.ticking.Equal(other.ticking) && t.rate.Equal(other.rate)
}

// RunSeconds is how much of a resource running jobs will still use if they run to their limits.
func (t *Tally) RunSeconds(index int, now int64) int64 {
	return max(t.due.At(index)-t.ticking.At(index)*now, 0)
}

// Holder is an association or a QOS, or one user's or account's part of a QOS.
type Holder struct {
	ID HolderID
	Tally
	// FairShare is a user's association's factor, as of the last ranking.
	FairShare float64

	// The usage as of a moment, in resource-seconds and in seconds.
	asOf int64
	used []float64
	wall float64
	// halfLife is in seconds. With 0, usage does not decay.
	halfLife int
}

// decay returns what is left of old usage at a time, and what a steady rate has added by then. Decay
// is continuous, so usage depends on when jobs ran and not on when it was worked out.
func (h *Holder) decay(now int64) (kept, added float64) {
	elapsed := float64(max(now-h.asOf, 0))
	if h.halfLife <= 0 || elapsed == 0 {
		return 1, elapsed / usageScale
	}
	meanLife := float64(h.halfLife) / math.Ln2
	lost := -math.Expm1(-elapsed / meanLife)
	return 1 - lost, lost * meanLife / usageScale
}

// grown forbids fused multiplication and addition, with which machines would disagree.
func grown(old, kept float64, rate int64, added float64) float64 {
	return float64(old*kept) + float64(float64(rate)*added)
}

// Used is the resource-seconds that jobs have used by a time, after decay.
func (h *Holder) Used(index int, now int64) float64 {
	kept, added := h.decay(now)
	old := 0.0
	if index < len(h.used) {
		old = h.used[index]
	}
	return grown(old, kept, h.rate.At(index), added)
}

// Wall is the seconds that jobs have run by a time, after decay.
func (h *Holder) Wall(now int64) float64 {
	kept, added := h.decay(now)
	return grown(h.wall, kept, h.wallRate, added)
}

// settle brings the usage up to date. It comes before any change to the rates.
func (h *Holder) settle(now int64) {
	if now <= h.asOf {
		return
	}
	if more := len(h.rate) - len(h.used); more > 0 {
		h.used = append(h.used, make([]float64, more)...)
	}
	kept, added := h.decay(now)
	for i, old := range h.used {
		h.used[i] = grown(old, kept, h.rate.At(i), added)
	}
	h.wall, h.asOf = grown(h.wall, kept, h.wallRate, added), now
}
