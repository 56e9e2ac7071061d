package roster

import (
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/policy"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Lowered returns a filter as records spell their values: in lower case, but for users and partitions.
func Lowered(f api.RecordFilter) api.RecordFilter {
	for _, list := range []*[]string{&f.Accounts, &f.QOS, &f.Parents, &f.Descriptions, &f.Organizations, &f.DefaultAccounts, &f.WCKeys, &f.Clusters} {
		lowered := make([]string, len(*list))
		for i, text := range *list {
			lowered[i] = strings.ToLower(text)
		}
		*list = lowered
	}
	return f
}

func allows[T comparable](wanted []T, value T) bool {
	return len(wanted) == 0 || slices.Contains(wanted, value)
}

func allowsAny(wanted, values []string) bool {
	return len(wanted) == 0 || slices.ContainsFunc(values, func(value string) bool { return slices.Contains(wanted, value) })
}

// Filter is a lowered api.RecordFilter.
type Filter api.RecordFilter

// Account reports whether an account's own fields match. So do User and QOSRecord.
func (f *Filter) Account(a *api.Account) bool {
	return allows(f.Accounts, a.Name) && allows(f.Descriptions, a.Description) && allows(f.Organizations, a.Organization)
}

// User reports whether a user matches.
func (f *Filter) User(u *api.User) bool {
	return allows(f.Users, u.Name) && allows(f.DefaultAccounts, u.DefaultAccount) && allows(f.AdminLevels, u.AdminLevel) && allowsAny(f.WCKeys, u.WCKeys)
}

// QOSRecord reports whether a QOS matches.
func (f *Filter) QOSRecord(q *api.QOS) bool {
	return allows(f.QOS, q.Name) && allows(f.Descriptions, q.Description) && allows(f.IDs, q.ID)
}

// Association reports whether an association matches. Its QOS are looked up in the book.
func (f *Filter) Association(book *policy.Book, a *api.Association) bool {
	return allows(f.Accounts, a.Key.Account) && allows(f.Users, a.Key.User) && allows(f.Partitions, a.Key.Partition) &&
		allows(f.Parents, a.Parent) && allows(f.IDs, a.ID) && (len(f.QOS) == 0 || allowsAny(f.QOS, book.Inherited(a).QOS))
}

// AddSubAccounts widens it to the accounts beneath those that it names.
func (f *Filter) AddSubAccounts(book *policy.Book) {
	for _, top := range f.Accounts {
		for a := range book.Walk(top) {
			if a.Key.User == "" {
				f.Accounts = append(f.Accounts, a.Key.Account)
			}
		}
	}
}

// NarrowsUsers reports whether it selects only some of a user's associations.
func (f *Filter) NarrowsUsers() bool {
	return len(f.Accounts)+len(f.Partitions)+len(f.QOS)+len(f.IDs) > 0
}

// strays reports whether it has a condition that a search for an entity would pass over, and so find too much.
func (f *Filter) strays(entity api.Entity) bool {
	rest := *f
	switch entity {
	case api.EntityUser:
		return len(f.Descriptions)+len(f.Organizations) > 0
	case api.EntityAccount:
		return len(f.DefaultAccounts)+len(f.AdminLevels)+len(f.WCKeys) > 0
	case api.EntityQOS:
		rest.QOS, rest.Descriptions, rest.IDs = nil, nil, nil
	case api.EntityCoordinator:
		rest.Users, rest.Accounts = nil, nil
	case api.EntityCluster:
	default:
		return false
	}
	return !rest.empty()
}

func (f *Filter) empty() bool {
	return !f.NarrowsUsers() &&
		len(f.Users)+len(f.Parents)+len(f.Descriptions)+len(f.Organizations)+len(f.DefaultAccounts)+len(f.AdminLevels)+len(f.WCKeys) == 0
}
