package policy

import (
	"fmt"
	"maps"
	"slices"

	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/internal/tres"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Ledger counts what jobs hold and have used, for one site. Only the fold changes it.
type Ledger struct {
	Catalog *tres.Catalog

	site    *placement.Site
	book    *Book
	members map[Key]*Member
	holders map[HolderID]*Holder
	// totals has all that each partition offers, and under "" the cluster.
	totals map[string]tres.Vector
	// pilots counts the unfinished pilot jobs. With none, nobody need look for them.
	pilots int64
}

// NewLedger returns a ledger with no jobs and no usage.
func NewLedger(site *placement.Site, book *Book) *Ledger {
	l := &Ledger{
		Catalog: tres.NewCatalog(site), site: site, book: book,
		members: map[Key]*Member{}, holders: map[HolderID]*Holder{}, totals: map[string]tres.Vector{},
	}
	if weights := &site.Config.Priority; weights.WeightJobSize > 0 || len(weights.WeightTRES) > 0 {
		all := make([]int, len(site.Config.Nodes))
		for i := range all {
			all[i] = i
		}
		l.totals[""] = l.Catalog.Total(site, all)
		for _, partition := range site.Partitions {
			l.totals[partition.Name] = l.Catalog.Total(site, partition.NodeIndexes)
		}
	}
	return l
}

// Book is the records that the ledger goes by.
func (l *Ledger) Book() *Book { return l.book }

// Holder is for reading. One that no job has touched is empty.
func (l *Ledger) Holder(id HolderID) *Holder {
	if holder := l.holders[id]; holder != nil {
		return holder
	}
	return &Holder{ID: id, halfLife: l.halfLifeOf(id)}
}

func (l *Ledger) keptHolder(id HolderID) *Holder {
	holder := l.Holder(id)
	l.holders[id] = holder
	return holder
}

func (l *Ledger) halfLifeOf(id HolderID) int {
	if qos := l.book.QOS(id.QOS); qos != nil && slices.Contains(qos.Flags, api.NoDecay) {
		return 0
	}
	return l.site.Config.Priority.HalfLife
}

// Member is for reading. It changes nothing, even if no job has that key yet.
func (l *Ledger) Member(key Key) *Member {
	if member := l.members[key]; member != nil {
		return member
	}
	return &Member{Key: key, Standing: l.resolve(key, l.Holder), ledger: l}
}

// Enrol returns the member that jobs with a key are charged to.
func (l *Ledger) Enrol(key Key) *Member {
	member := l.members[key]
	if member == nil {
		member = &Member{Key: key, Standing: l.resolve(key, l.keptHolder), ledger: l}
		member.single = member.Waiting(1)
		l.members[key] = member
	}
	return member
}

// Replace takes away a job's old charge and adds its new one. Either may be the zero value.
func (l *Ledger) Replace(old, current *Charge, now int64) {
	if old.Equal(current) {
		return
	}
	for _, change := range [...]struct {
		*Charge
		sign int64
	}{{old, -1}, {current, +1}} {
		if change.Member == nil {
			continue
		}
		if change.Member.Pilot {
			l.pilots += change.sign
		}
		change.Member.own.charge(change.Charge, change.sign)
		for _, holder := range change.Member.holders {
			if change.TRES != nil {
				holder.settle(now)
			}
			holder.charge(change.Charge, change.sign)
		}
	}
}

// Rebook goes by other records from now on, and returns the keys whose standing has changed. Its cost
// depends on the members, and not on their jobs.
func (l *Ledger) Rebook(book *Book, now int64) (changed map[Key]bool) {
	l.Settle(now)
	l.book, changed = book, map[Key]bool{}
	for id, holder := range l.holders {
		holder.Tally, holder.halfLife = Tally{}, l.halfLifeOf(id)
		if id.QOS == "" && book.Association(id.AssociationKey) == nil || id.QOS != "" && book.QOS(id.QOS) == nil {
			delete(l.holders, id)
		}
	}
	for key, member := range l.members {
		standing := l.resolve(key, l.keptHolder)
		if !standing.equal(&member.Standing) {
			member.Standing, changed[key] = standing, true
		}
		for _, holder := range member.holders {
			holder.settle(now)
			holder.add(&member.own)
		}
	}
	return changed
}

// Settle brings all usage up to date.
func (l *Ledger) Settle(now int64) {
	for _, holder := range l.holders {
		holder.settle(now)
	}
}

// Sweep forgets the members without jobs, and the parts of a QOS that only they needed.
func (l *Ledger) Sweep() {
	maps.DeleteFunc(l.members, func(_ Key, m *Member) bool { return m.own.Submitted == 0 && m.Pins == 0 })
	needed := map[*Holder]bool{}
	for _, member := range l.members {
		for _, holder := range member.holders {
			needed[holder] = true
		}
	}
	maps.DeleteFunc(l.holders, func(id HolderID, h *Holder) bool { return id.isPart() && !needed[h] })
}

// isPart reports whether the holder is one user's or account's part of a QOS. No limit looks at its usage.
func (id HolderID) isPart() bool { return id.QOS != "" && id.AssociationKey != (api.AssociationKey{}) }

// Compare reports a holder whose jobs the two ledgers count differently.
func (l *Ledger) Compare(other *Ledger) error {
	for _, ids := range []map[HolderID]*Holder{l.holders, other.holders} {
		for id := range ids {
			if a, b := &l.Holder(id).Tally, &other.Holder(id).Tally; !a.equal(b) {
				return fmt.Errorf("%+v: its jobs hold %+v, but it counts %+v", id, *b, *a)
			}
		}
	}
	return nil
}

// ResetUsage forgets what a holder's jobs have used: also beneath an account, and in the accounts above.
func (l *Ledger) ResetUsage(id HolderID, now int64) {
	l.Settle(now)
	holder := l.Holder(id)
	if association := l.book.Association(id.AssociationKey); id.QOS == "" && association != nil {
		for _, above := range l.book.Lineage(association)[1:] {
			total := l.Holder(HolderID{AssociationKey: above.Key})
			for i := range min(len(total.used), len(holder.used)) {
				total.used[i] = max(total.used[i]-holder.used[i], 0)
			}
			total.wall = max(total.wall-holder.wall, 0)
		}
		for _, other := range l.holders {
			if other.ID.QOS == "" && slices.Contains(l.book.Lineage(l.book.Association(other.ID.AssociationKey)), association) {
				other.used, other.wall = nil, 0
			}
		}
	}
	holder.used, holder.wall = nil, 0
}
