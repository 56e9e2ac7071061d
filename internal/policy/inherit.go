package policy

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// MaxDepth bounds the accounts between an association and the root.
const MaxDepth = 64

// ParentAccount is the account directly above an association, or "" for the root's.
func ParentAccount(a *api.Association) string {
	if a.Key.User != "" {
		return a.Key.Account
	}
	return a.Parent
}

// Lineage is an association and all above it, up to the root. That of nil is empty.
func (b *Book) Lineage(a *api.Association) (lineage []*api.Association) {
	for ; a != nil && len(lineage) <= MaxDepth; a = b.associations[api.AssociationKey{Account: ParentAccount(a)}] {
		lineage = append(lineage, a)
	}
	return lineage
}

// Inherited is an association with all that it takes from above filled in. Group limits are not
// inherited: each applies where it stands.
func (b *Book) Inherited(a *api.Association) api.Association {
	whole := *a
	whole.Limits, whole.QOS = slices.Clone(a.Limits), nil
	lineage := b.Lineage(a)
	for _, above := range lineage[1:] {
		whole.Priority, whole.DefaultQOS = cmp.Or(whole.Priority, above.Priority), cmp.Or(whole.DefaultQOS, above.DefaultQOS)
		for _, limit := range above.Limits {
			if !isGroupLimit(limit.Name) && !slices.ContainsFunc(whole.Limits, sameLimit(limit)) {
				whole.Limits = append(whole.Limits, limit)
			}
		}
	}
	for _, level := range slices.Backward(lineage) {
		whole.QOS = withQOS(whole.QOS, level.QOS)
	}
	slices.Sort(whole.QOS)
	return whole
}

func isGroupLimit(name api.LimitName) bool { return strings.HasPrefix(string(name), "Grp") }

func sameLimit(a api.Limit) func(api.Limit) bool {
	return func(b api.Limit) bool { return a.Name == b.Name && strings.EqualFold(a.TRES, b.TRES) }
}

// withQOS applies one level's list to the one from above, which it uses up.
func withQOS(list, own []string) []string {
	if slices.ContainsFunc(own, func(item string) bool { return item == "" || item[0] != '+' && item[0] != '-' }) {
		list = nil
	}
	for _, item := range own {
		name := strings.TrimLeft(item, "+-")
		list = slices.DeleteFunc(list, func(other string) bool { return other == name })
		if name != "" && item[0] != '-' {
			list = append(list, name)
		}
	}
	return list
}

// Walk yields the associations beneath an account, and its own, in the order of the tree, each with its depth.
func (b *Book) Walk(account string) iter.Seq2[*api.Association, int] {
	return func(yield func(*api.Association, int) bool) {
		var visit func(a *api.Association, depth int) bool
		visit = func(a *api.Association, depth int) bool {
			if !yield(a, depth) {
				return false
			}
			return a.Key.User != "" || depth > MaxDepth ||
				!slices.ContainsFunc(b.children[a.Key.Account], func(child *api.Association) bool { return !visit(child, depth+1) })
		}
		if top := b.Association(api.AssociationKey{Account: account}); top != nil {
			visit(top, 0)
		}
	}
}

// DefaultQOS is that of a job that names none, under an association that may be nil.
func (b *Book) DefaultQOS(a *api.Association) string {
	if a == nil {
		return api.NormalQOS
	}
	whole := b.Inherited(a)
	if len(whole.QOS) == 1 {
		return cmp.Or(whole.DefaultQOS, whole.QOS[0])
	}
	return cmp.Or(whole.DefaultQOS, api.NormalQOS)
}

// MaxWall is the limit in minutes that applies to a key's jobs, or api.Unlimited.
func (b *Book) MaxWall(key Key, partition *placement.Partition) int {
	var limits []api.Limit
	for _, qos := range b.qosInOrder(b.QOS(key.QOS), partition) {
		limits = append(limits, qos.Limits...)
	}
	if a := b.AssociationFor(key.User, key.Account, key.Partition); a != nil {
		limits = append(limits, b.Inherited(a).Limits...)
	}
	if i := slices.IndexFunc(limits, sameLimit(api.Limit{Name: api.MaxWall})); i >= 0 {
		return int(max(limits[i].Value, 1))
	}
	return api.Unlimited
}
