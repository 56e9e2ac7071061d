package policy

import (
	"maps"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// The reasons of jobs that a partition's lists keep out.
const (
	AccountNotAllowed = "AccountNotAllowed"
	QOSNotAllowed     = "QOSNotAllowed"
)

// Excluded is why a partition's lists keep out the jobs of an account and a QOS, or "".
func (b *Book) Excluded(partition *placement.Partition, account, qos string) string {
	switch {
	case partition == nil:
	case len(partition.AllowAccounts)+len(partition.DenyAccounts) > 0 && !permits(partition.AllowAccounts, partition.DenyAccounts, b.Ancestry(account)):
		return AccountNotAllowed
	case !permits(partition.AllowQOS, partition.DenyQOS, []string{qos}):
		return QOSNotAllowed
	}
	return ""
}

// permits applies a pair of lists. As in Slurm, an allow list makes the deny list moot.
func permits(allow, deny, names []string) bool {
	listed := func(item string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(item, name) })
	}
	if len(allow) > 0 {
		return slices.ContainsFunc(allow, listed)
	}
	return !slices.ContainsFunc(deny, listed)
}

// Ancestry names an account and those above it. It leaves out the root, which a list that names it
// means for root's own jobs.
func (b *Book) Ancestry(account string) []string {
	names := []string{account}
	for _, above := range b.Lineage(b.Association(api.AssociationKey{Account: account})) {
		if above.Parent != "" && above.Key.Account != account {
			names = append(names, above.Key.Account)
		}
	}
	return names
}

// Rights are what a user may do beyond their own jobs.
type Rights struct {
	User  string
	Level api.AdminLevel
	book  *Book
}

// Rights looks a user up. Those whom the configuration names are administrators, whatever the book says.
func (b *Book) Rights(user string, config *api.Config) Rights {
	rights := Rights{User: user, book: b}
	if slices.Contains(config.Admins, user) {
		rights.Level = api.Administrator
	} else if record := b.User(user); record != nil {
		rights.Level = record.AdminLevel
	}
	return rights
}

// Admin reports whether they may change anything.
func (r Rights) Admin() bool { return r.Level == api.Administrator }

// Operator reports whether they may manage all accounts, jobs and reservations.
func (r Rights) Operator() bool { return r.Level != "" }

// Manages reports whether they are an operator, or coordinate the account or one above it.
func (r Rights) Manages(account string) bool {
	if r.Operator() || r.book == nil {
		return r.Operator()
	}
	return slices.ContainsFunc(r.book.Lineage(r.book.Association(api.AssociationKey{Account: account})), func(a *api.Association) bool {
		record := r.book.Account(a.Key.Account)
		return record != nil && slices.Contains(record.Coordinators, r.User)
	})
}

// Oversees reports whether what a user has in an account is theirs, or under their management.
func (r Rights) Oversees(user, account string) bool { return user == r.User || r.Manages(account) }

// AccountsOf names the accounts that a user belongs to, and those above them.
func (b *Book) AccountsOf(user string) (accounts []string) {
	for key := range b.associations {
		if key.User == user {
			accounts = append(accounts, b.Ancestry(key.Account)...)
		}
	}
	slices.Sort(accounts)
	return slices.Compact(accounts)
}

// Managed names the accounts that they manage.
func (r Rights) Managed() (accounts []string) {
	for _, name := range slices.Sorted(maps.Keys(r.book.accounts)) {
		if r.Manages(name) {
			accounts = append(accounts, name)
		}
	}
	return accounts
}
