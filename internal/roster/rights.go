package roster

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/policy"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func denied(format string, args ...any) *api.Error {
	return api.ErrAccessDenied.WithDetail(format, args...)
}

// checkRights goes by the records that were touched, and not by the words that touched them.
func (e *editor) checkRights(rights policy.Rights, after *policy.Book) *api.Error {
	for _, name := range e.users.touched {
		if refusal := e.checkUser(rights, cmp.Or(e.book.User(name), &api.User{}), cmp.Or(after.User(name), &api.User{})); refusal != nil {
			return refusal
		}
	}
	switch {
	case len(e.clusters.touched) > 0 && !rights.Admin():
		return denied("only administrators may add or delete a cluster")
	case rights.Operator():
		return nil
	case len(e.qos.touched)+len(e.reset.Associations) > 0:
		return denied("only operators may change a QOS or reset usage")
	}
	// A new account is managed by those who managed the nearest above it.
	manages := func(account string) bool {
		return slices.ContainsFunc(after.Lineage(after.Association(api.AssociationKey{Account: account})), func(a *api.Association) bool {
			return rights.Manages(a.Key.Account)
		})
	}
	for _, name := range e.accounts.touched {
		if e.book.Account(name) != nil && !rights.Manages(name) {
			return denied("you do not coordinate %s", name)
		}
	}
	for _, key := range e.associations.touched {
		old, now := e.book.Association(key), after.Association(key)
		if old != nil && !rights.Manages(policy.ParentAccount(old)) || now != nil && !manages(policy.ParentAccount(now)) {
			return denied("you do not coordinate the account above %s", Name(key))
		}
		if now != nil && exceedsParent(after, cmp.Or(old, &api.Association{}), now) {
			return denied("a coordinator cannot give %s more than the account above it has", Name(key))
		}
	}
	return nil
}

// checkUser gets an empty record for a user who is added or deleted. That takes an association too, which is checked apart.
func (e *editor) checkUser(rights policy.Rights, old, now *api.User) *api.Error {
	switch {
	case old.AdminLevel != now.AdminLevel && !rights.Admin():
		return denied("only administrators may change an AdminLevel, or delete a user who has one")
	case rights.Operator() || now.Name == "":
	case !slices.Equal(old.WCKeys, now.WCKeys):
		return denied("only operators may give out wckeys")
	case old.Name != "" && old.Name != rights.User && !e.lost(old):
		return denied("only operators may change another user's defaults")
	}
	return nil
}

// lost reports whether a user's association with their default account has been deleted.
func (e *editor) lost(user *api.User) bool {
	return slices.ContainsFunc(e.associations.touched, func(key api.AssociationKey) bool {
		return key.User == user.Name && key.Account == user.DefaultAccount && !e.associations.has(key)
	})
}

// exceedsParent looks at what has changed, so that what an operator has granted may stay.
func exceedsParent(book *policy.Book, old, now *api.Association) bool {
	lineage := book.Lineage(now)
	if len(lineage) < 2 {
		return true
	}
	parent := book.Inherited(lineage[1])
	for _, limit := range now.Limits {
		if !slices.Contains(old.Limits, limit) && slices.ContainsFunc(parent.Limits, func(above api.Limit) bool {
			return above.Name == limit.Name && above.TRES == limit.TRES && above.Value < limit.Value
		}) {
			return true
		}
	}
	for _, item := range now.QOS {
		if !slices.Contains(old.QOS, item) && item != "" && item[0] != '-' && !slices.Contains(parent.QOS, strings.TrimPrefix(item, "+")) {
			return true
		}
	}
	priority := func(a *api.Association) int64 { return *cmp.Or(a.Priority, new(int64)) }
	return priority(now) > max(priority(old), priority(&parent))
}
