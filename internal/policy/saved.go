package policy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/schemas/api"
)

//go:generate go tool msgp -file saved.go -o msgp_gen.go -io=false -tests=false

// Saved is what a holder has that does not follow from unfinished jobs. Snapshots store it, so its
// fields are for ever.
type Saved struct {
	Association api.AssociationKey `msg:"association"`
	QOS         string             `msg:"qos,omitempty"`
	FairShare   float64            `msg:"fair_share,omitempty"`
	AsOf        int64              `msg:"as_of,omitempty"`
	Wall        float64            `msg:"wall,omitempty"`
	Used        []SavedUsage       `msg:"used,omitempty"`
}

// SavedUsage is the seconds used of one resource.
type SavedUsage struct {
	TRES    string  `msg:"tres"`
	Seconds float64 `msg:"seconds"`
}

// Save lists usage and fair shares. Equal ledgers give equal lists.
func (l *Ledger) Save() (all []Saved) {
	for id, holder := range l.holders {
		saved := Saved{Association: id.AssociationKey, QOS: id.QOS, FairShare: holder.FairShare, Wall: holder.wall}
		for i, seconds := range holder.used {
			if seconds != 0 {
				saved.Used = append(saved.Used, SavedUsage{l.Catalog.Names[i], seconds})
			}
		}
		if saved.Used != nil || saved.Wall != 0 || holder.wallRate != 0 {
			saved.AsOf = holder.asOf
		}
		if !id.isPart() && (saved.AsOf != 0 || saved.FairShare != 0) {
			all = append(all, saved)
		}
	}
	slices.SortFunc(all, func(a, b Saved) int {
		return cmp.Or(strings.Compare(a.QOS, b.QOS), compareKeys(a.Association, b.Association))
	})
	return all
}

// Load puts back what Save gave. It comes after the charges of unfinished jobs. The usage of a
// resource that the cluster no longer has is dropped.
func (l *Ledger) Load(all []Saved) {
	for _, saved := range all {
		holder := l.keptHolder(HolderID{saved.Association, saved.QOS})
		holder.FairShare, holder.asOf, holder.wall = saved.FairShare, saved.AsOf, saved.Wall
		holder.used = make([]float64, len(l.Catalog.Names))
		for _, usage := range saved.Used {
			if i, known := l.Catalog.Index(usage.TRES); known {
				holder.used[i] = usage.Seconds
			}
		}
	}
}
