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

// maxPlainBytes bounds the request of a user who manages nothing.
const maxPlainBytes = 4096

// checkPlainUser comes before any work, which holds up the log's other readers: not everybody may ask for much of it.
func checkPlainUser(rights policy.Rights, accounts []api.Account, request *api.ChangeAccountsRequest) *api.Error {
	if rights.Operator() || slices.ContainsFunc(accounts, func(a api.Account) bool { return slices.Contains(a.Coordinators, rights.User) }) {
		return nil
	}
	if request.Clean || request.Msgsize() > maxPlainBytes || slices.ContainsFunc(request.Changes, func(change api.AccountChange) bool {
		return change.Entity != api.EntityUser || !slices.Equal(change.Where.Users, []string{rights.User})
	}) {
		return denied("you coordinate no account, and may only change the defaults of user %s", rights.User)
	}
	return nil
}

// errNotCoordinator names no record, since PrivateData may hide it.
var errNotCoordinator = denied("it would change an account that you do not coordinate, or an association that is beneath none that you do")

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
			return errNotCoordinator
		}
	}
	for _, key := range e.associations.touched {
		old, now := e.book.Association(key), after.Association(key)
		if old != nil && !rights.Manages(policy.ParentAccount(old)) || now != nil && !manages(policy.ParentAccount(now)) {
			return errNotCoordinator
		}
		if over := overreach(after, old, now); over != nil {
			return denied("a coordinator cannot give %s more than the account above it has", Name(over.Key))
		}
	}
	return nil
}

// overreach finds an association that a change gives more than its parent has. An account that moves takes
// all beneath it along, and what they were granted in the old place counts as new.
func overreach(book *policy.Book, old, now *api.Association) *api.Association {
	switch {
	case now == nil:
	case old != nil && old.Parent != now.Parent:
		for a := range book.Walk(now.Key.Account) {
			if exceedsParent(book, &api.Association{}, a) {
				return a
			}
		}
	case exceedsParent(book, cmp.Or(old, &api.Association{}), now):
		return now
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
