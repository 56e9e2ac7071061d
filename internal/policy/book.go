// Package policy is a shared site's rules: who may use which account and QOS, the limits on them,
// and the priority of jobs. It is pure and deterministic.
//
// A Book holds the records that sacctmgr keeps. A Ledger holds what jobs use under them.
package policy

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// Book is accounts, users, associations and QOS. It never changes, so goroutines may share it, and
// must not change the records that it returns.
type Book struct {
	accounts     map[string]*api.Account
	users        map[string]*api.User
	associations map[api.AssociationKey]*api.Association
	qos          map[string]*api.QOS
	clusters     map[string]*string
	// children has the associations directly beneath each account: users first, each kind by name.
	children map[string][]*api.Association

	// LastAssociationID and LastQOSID are the highest that were ever given out.
	LastAssociationID, LastQOSID uint32
	// The priorities that others are measured against.
	topAssociationPriority, topQOSPriority int64
	preemptDepth                           map[string]int
	// PreemptLoop names a QOS that, through others, preempts itself. Accounting refuses such records.
	PreemptLoop string
}

// NewBook returns the records of a new cluster.
func NewBook() *Book {
	return BookOf(&api.Records{
		Accounts: []api.Account{{Name: api.RootAccount, Description: "default root account", Organization: api.RootAccount}},
		Users:    []api.User{{Name: api.RootUser, DefaultAccount: api.RootAccount, AdminLevel: api.Administrator}},
		Associations: []api.Association{
			{Key: api.AssociationKey{Account: api.RootAccount}, ID: 1, Shares: 1, QOS: []string{api.NormalQOS}},
			{Key: api.AssociationKey{Account: api.RootAccount, User: api.RootUser}, ID: 2, Shares: 1},
		},
		QOS: []api.QOS{{Name: api.NormalQOS, ID: 1, Description: "Normal QOS default"}},
	})
}

// BookOf returns a book with just these records.
func BookOf(records *api.Records) *Book { return new(Book).With(records, &api.Records{}) }

// With returns a book without the records that remove names, and with those of put.
func (b *Book) With(put, remove *api.Records) *Book {
	next := &Book{
		accounts:     changed(b.accounts, put.Accounts, remove.Accounts, func(a *api.Account) string { return a.Name }),
		users:        changed(b.users, put.Users, remove.Users, func(u *api.User) string { return u.Name }),
		associations: changed(b.associations, put.Associations, remove.Associations, func(a *api.Association) api.AssociationKey { return a.Key }),
		qos:          changed(b.qos, put.QOS, remove.QOS, func(q *api.QOS) string { return q.Name }),
		clusters:     changed(b.clusters, put.Clusters, remove.Clusters, func(name *string) string { return *name }),
		children:     map[string][]*api.Association{},

		LastAssociationID: b.LastAssociationID, LastQOSID: b.LastQOSID,
	}
	for _, association := range next.associations {
		if parent := ParentAccount(association); parent != "" {
			next.children[parent] = append(next.children[parent], association)
		}
		if association.Priority != nil {
			next.topAssociationPriority = max(next.topAssociationPriority, *association.Priority)
		}
		next.LastAssociationID = max(next.LastAssociationID, association.ID)
	}
	for _, children := range next.children {
		slices.SortFunc(children, func(a, b *api.Association) int {
			return cmp.Or(strings.Compare(a.Parent, b.Parent), compareKeys(a.Key, b.Key))
		})
	}
	for _, qos := range next.qos {
		next.topQOSPriority, next.LastQOSID = max(next.topQOSPriority, qos.Priority), max(next.LastQOSID, qos.ID)
	}
	next.preemptDepth, next.PreemptLoop = measurePreemption(next.qos)
	return next
}

func changed[K comparable, R any](old map[K]*R, put, remove []R, key func(*R) K) map[K]*R {
	if len(put)+len(remove) == 0 {
		return old
	}
	records := make(map[K]*R, len(old)+len(put))
	maps.Copy(records, old)
	for i := range remove {
		delete(records, key(&remove[i]))
	}
	for _, record := range put {
		records[key(&record)] = &record
	}
	return records
}

func compareKeys(a, b api.AssociationKey) int {
	return cmp.Or(strings.Compare(a.Account, b.Account), strings.Compare(a.User, b.User), strings.Compare(a.Partition, b.Partition))
}

// Records lists all, each kind in order of name.
func (b *Book) Records() api.Records {
	return api.Records{
		Accounts: sorted(b.accounts, strings.Compare), Users: sorted(b.users, strings.Compare),
		Associations: sorted(b.associations, compareKeys), QOS: sorted(b.qos, strings.Compare),
		Clusters: sorted(b.clusters, strings.Compare),
	}
}

func sorted[K comparable, R any](records map[K]*R, compare func(a, b K) int) []R {
	list := make([]R, 0, len(records))
	for _, key := range slices.SortedFunc(maps.Keys(records), compare) {
		list = append(list, *records[key])
	}
	return list
}

// Account returns nil if there is none of that name. So do the next three.
func (b *Book) Account(name string) *api.Account { return b.accounts[name] }

// User looks up a user.
func (b *Book) User(name string) *api.User { return b.users[name] }

// QOS looks up a QOS.
func (b *Book) QOS(name string) *api.QOS { return b.qos[name] }

// Cluster looks up another cluster of the site.
func (b *Book) Cluster(name string) *string { return b.clusters[name] }

// Association looks up an association by its exact key.
func (b *Book) Association(key api.AssociationKey) *api.Association { return b.associations[key] }

// AssociationFor is the one that a job runs under: the user's for that partition, or else for any.
func (b *Book) AssociationFor(user, account, partition string) *api.Association {
	return cmp.Or(
		b.associations[api.AssociationKey{Account: account, User: user, Partition: partition}],
		b.associations[api.AssociationKey{Account: account, User: user}])
}

// Children lists the associations directly beneath an account: its users, and then its accounts.
func (b *Book) Children(account string) []*api.Association { return b.children[account] }
