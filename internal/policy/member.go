package policy

import (
	"math"
	"slices"

	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/internal/tres"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Key is all about a job that decides which limits and shares apply to it.
type Key struct {
	User, Account, Partition, QOS string
	Pilot                         bool
}

// Member stands for the jobs with one key.
type Member struct {
	Key
	Standing
	ledger *Ledger
	// own is this member's part of its holders' tallies.
	own Tally
	// single is the charge of one waiting job.
	single Charge
	// Pins counts references that are not charges. A member with neither is forgotten.
	Pins int
}

// Standing is what the book makes of a key.
type Standing struct {
	// Fault is the reason why the jobs may not start at all, or "".
	Fault string
	// Association is nil for a user who has none, where the cluster allows that.
	Association            *Holder
	DenyOnLimit, NoReserve bool
	Preemption             Preemption

	// holders all count the jobs.
	holders []*Holder
	rules   []rule
	// usageFactor is in thousandths, and the others are priority factors.
	usageFactor                  int64
	associationFactor, qosFactor float64
}

func (s *Standing) equal(other *Standing) bool {
	return s.Fault == other.Fault && s.DenyOnLimit == other.DenyOnLimit && s.NoReserve == other.NoReserve &&
		s.Preemption == other.Preemption && s.usageFactor == other.usageFactor &&
		s.associationFactor == other.associationFactor && s.qosFactor == other.qosFactor &&
		slices.Equal(s.holders, other.holders) && slices.Equal(s.rules, other.rules)
}

// resolve works out a key's standing. holder finds or makes each of those that it needs.
func (l *Ledger) resolve(key Key, holder func(HolderID) *Holder) Standing {
	enforce := l.site.Config.Enforce
	s := Standing{usageFactor: usageScale}
	lineage := l.book.Lineage(l.book.AssociationFor(key.User, key.Account, key.Partition))
	for _, association := range lineage {
		s.holders = append(s.holders, holder(HolderID{AssociationKey: association.Key}))
	}
	var inherited api.Association
	if len(lineage) > 0 {
		s.Association, inherited = s.holders[0], l.book.Inherited(lineage[0])
	}
	if inherited.Priority != nil {
		s.associationFactor = ratio(*inherited.Priority, l.book.topAssociationPriority)
	}
	own := l.book.QOS(key.QOS)
	switch {
	case enforce.Associations && s.Association == nil:
		s.Fault = "InvalidAccount"
	case enforce.QOS && (own == nil || !slices.Contains(inherited.QOS, key.QOS)):
		s.Fault = "InvalidQOS"
	default:
		s.Fault = l.book.Excluded(l.site.Partition(key.Partition), key.Account, key.QOS)
	}
	s.Preemption = l.preemptionOf(key)
	if own != nil {
		s.qosFactor, s.NoReserve = ratio(own.Priority, l.book.topQOSPriority), slices.Contains(own.Flags, api.NoReserve)
		if own.UsageFactor != nil {
			s.usageFactor = int64(math.Round(*own.UsageFactor * usageScale))
		}
	}
	for _, qos := range l.book.qosInOrder(own, l.site.Partition(key.Partition)) {
		s.holders = append(s.holders, holder(HolderID{QOS: qos.Name}))
		if enforce.Limits {
			s.DenyOnLimit = s.DenyOnLimit || slices.Contains(qos.Flags, api.DenyOnLimit)
			l.addQOSRules(&s, key, qos, holder)
		}
	}
	if enforce.Limits {
		l.addAssociationRules(&s, lineage, inherited.Limits)
	}
	return s
}

func ratio(part, whole int64) float64 {
	if whole <= 0 {
		return 0
	}
	return float64(part) / float64(whole)
}

// qosInOrder puts the partition's QOS before the job's, unless the job's says otherwise.
func (b *Book) qosInOrder(own *api.QOS, partition *placement.Partition) []*api.QOS {
	order := []*api.QOS{nil, own}
	if partition != nil {
		order[0] = b.QOS(partition.QOS)
	}
	if own != nil && slices.Contains(own.Flags, api.OverPartQOS) {
		slices.Reverse(order)
	}
	return slices.Compact(slices.DeleteFunc(order, func(qos *api.QOS) bool { return qos == nil }))
}

// addQOSRules adds the limits that no earlier QOS has set.
func (l *Ledger) addQOSRules(s *Standing, key Key, qos *api.QOS, holder func(HolderID) *Holder) {
	earlier := s.rules
	for _, limit := range qos.Limits {
		kind := kindOf(limit.Name)
		if kind == nil || overridden(earlier, limit) {
			continue
		}
		id := HolderID{QOS: qos.Name}
		switch kind.per {
		case perUser:
			id.User = key.User
		case perAccount:
			id.Account = key.Account
		}
		counted := holder(id)
		if !slices.Contains(s.holders, counted) {
			s.holders = append(s.holders, counted)
		}
		l.addRule(s, limit, counted)
	}
}

// addAssociationRules adds the limits that no QOS has set: the user's own or inherited ones, and the
// group limits of every account above.
func (l *Ledger) addAssociationRules(s *Standing, lineage []*api.Association, inherited []api.Limit) {
	fromQOS := s.rules
	for level, association := range lineage {
		limits := association.Limits
		if level == 0 {
			limits = inherited
		}
		for _, limit := range limits {
			if (level == 0 || isGroupLimit(limit.Name)) && !overridden(fromQOS, limit) {
				l.addRule(s, limit, s.holders[level])
			}
		}
	}
}

func overridden(earlier []rule, limit api.Limit) bool {
	return slices.ContainsFunc(earlier, func(r rule) bool { return sameLimit(limit)(r.Limit) })
}

// addRule leaves out a limit on a resource that the cluster does not have.
func (l *Ledger) addRule(s *Standing, limit api.Limit, holder *Holder) {
	index, known := l.Catalog.Index(limit.TRES)
	if kind := kindOf(limit.Name); kind != nil && (known || limit.TRES == "") {
		s.rules = append(s.rules, rule{Limit: limit, kind: kind, index: index, holder: holder})
	}
}

// Limited reports whether any limit applies.
func (m *Member) Limited() bool { return len(m.rules) > 0 }

// Demand is a job as limits see it.
type Demand struct {
	TRES tres.Vector
	// Minutes is its time limit, or api.Unlimited.
	Minutes int
}

// Demand counts an allocation for a job of this member.
func (m *Member) Demand(size placement.Size, spec *api.JobSpec) Demand {
	return Demand{TRES: m.ledger.Catalog.Count(size, spec.Licenses, m.Partition), Minutes: spec.TimeLimit}
}

// unlimitedSeconds is how long a job without a limit is taken to run, as in Slurm.
const unlimitedSeconds = 365 * 24 * 3600

func (d *Demand) seconds() int64 {
	if d.Minutes <= 0 {
		return unlimitedSeconds
	}
	return int64(d.Minutes) * 60
}

// Waiting is the charge of jobs that have not started.
func (m *Member) Waiting(jobs int) Charge { return Charge{Member: m, Jobs: int64(jobs)} }

// Kept returns a copy that must never change. A member's single waiting jobs, who may be millions, get the same.
func (c Charge) Kept() *Charge {
	if c.Member == nil {
		return nil
	}
	if single := &c.Member.single; c.Equal(single) && c.TRES == nil {
		return single
	}
	return new(c)
}

// Running is the charge of a job whose time has been counting since start.
func (m *Member) Running(d Demand, start int64) Charge {
	return Charge{Member: m, Jobs: 1, TRES: d.TRES, Until: start + d.seconds(), Factor: m.usageFactor}
}

// Suspended is the charge of the same job once it was suspended at a moment. It keeps the time that it had left.
func (c Charge) Suspended(at int64) Charge {
	c.Until, c.Stopped, c.Factor = max(c.Until-at, 0), true, 0
	return c
}

// Ending is the charge of the same job once it has been told to stop. It has no time left.
func (c Charge) Ending() Charge {
	c.Until, c.Stopped = 0, true
	return c
}
