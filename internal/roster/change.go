package roster

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/policy"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// selection is what a filter finds, each kind in order.
type selection struct {
	accounts, users, qos []string
	associations         []api.AssociationKey
}

// current is the records so far, as a book.
func (e *editor) current() *policy.Book { return e.outcome().Book }

func (e *editor) find(entity api.Entity, filter *Filter) (found selection) {
	book := e.current()
	for _, qos := range book.Records().QOS {
		if entity == api.EntityQOS && filter.QOSRecord(&qos) {
			found.qos = append(found.qos, qos.Name)
		}
	}
	users := map[string]bool{}
	for a := range book.Walk(api.RootAccount) {
		switch key := a.Key; {
		case entity == api.EntityCluster && key == api.AssociationKey{Account: api.RootAccount}:
		case entity == api.EntityAccount && key.User == "" && filter.Account(book.Account(key.Account)) && filter.Association(book, a):
			found.accounts = append(found.accounts, key.Account)
		case entity == api.EntityUser && key.User != "" && filter.User(book.User(key.User)) && filter.Association(book, a):
			users[key.User] = true
		default:
			continue
		}
		found.associations = append(found.associations, a.Key)
	}
	found.users = slices.Sorted(maps.Keys(users))
	return found
}

func editAll[K comparable, R any](t *table[K, R], keys []K, edits []func(*R)) {
	for i := 0; i < len(keys) && len(edits) > 0; i++ {
		record := t.now[keys[i]]
		applyAll(&record, edits)
		t.put(keys[i], record)
	}
}

func (e *editor) modify(entity api.Entity, where api.RecordFilter, set *settings) *api.Error {
	if refusal := e.checkParent(set); refusal != nil {
		return refusal
	}
	found := e.find(entity, (*Filter)(&where))
	if set.parent != "" {
		set.association = append(set.association, func(a *api.Association) { a.Parent = set.parent })
	}
	if set.resetUsage {
		e.reset.Associations, e.reset.QOS = append(e.reset.Associations, found.associations...), append(e.reset.QOS, found.qos...)
		set.association, set.qos = append(set.association, func(*api.Association) {}), append(set.qos, func(*api.QOS) {})
	}
	editAll(e.accounts, found.accounts, set.account)
	editAll(e.users, found.users, set.user)
	editAll(e.associations, found.associations, set.association)
	editAll(e.qos, found.qos, set.qos)
	if len(set.qosShift) > 0 && entity != api.EntityUser {
		e.shiftBeneath(found.associations, set.qosShift)
	}
	return nil
}

// shiftBeneath takes an added or removed QOS to the associations that do not inherit their list, as Slurm does.
func (e *editor) shiftBeneath(tops []api.AssociationKey, items []string) {
	book := e.current()
	for _, top := range tops {
		for a := range book.Walk(top.Account) {
			if own := e.associations.now[a.Key]; replaces(own.QOS) {
				own.QOS = shifted(own.QOS, items)
				e.associations.put(a.Key, own)
			}
		}
	}
}

var errOwnCluster = &api.Error{Code: api.CodeUnsupported, Message: "The cluster cannot be deleted"}

func (e *editor) delete(entity api.Entity, where api.RecordFilter) *api.Error {
	filter := (*Filter)(&where)
	if entity == api.EntityCluster {
		return errOwnCluster
	} else if filter.empty() {
		return bad("No conditions given to remove, not executing.")
	}
	found, book := e.find(entity, filter), e.current()
	for _, key := range found.associations {
		if key.User == "" {
			for a := range book.Walk(key.Account) {
				e.dissociate(a.Key)
			}
		} else if len(where.WCKeys) == 0 {
			e.dissociate(key)
		}
	}
	if len(where.WCKeys) > 0 {
		set, _ := e.parse(api.EntityUser, []api.Setting{{Key: "WCKeys-", Value: strings.Join(where.WCKeys, ",")}})
		if set != nil {
			editAll(e.users, found.users, set.user)
		}
	}
	for _, name := range found.qos {
		e.dropQOS(name, book)
	}
	e.dropUsersWithoutAssociations()
	e.mendDefaults()
	return nil
}

func (e *editor) dissociate(key api.AssociationKey) {
	if e.associations.remove(key); key.User == "" {
		e.accounts.remove(key.Account)
	}
}

func (e *editor) dropUsersWithoutAssociations() {
	kept := map[string]bool{}
	for key := range e.associations.now {
		kept[key.User] = true
	}
	for _, name := range slices.Sorted(maps.Keys(e.users.now)) {
		if !kept[name] {
			e.users.remove(name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(e.accounts.now)) {
		if account := e.accounts.now[name]; slices.ContainsFunc(account.Coordinators, func(user string) bool { return !kept[user] }) {
			account.Coordinators = slices.DeleteFunc(slices.Clone(account.Coordinators), func(user string) bool { return !kept[user] })
			e.accounts.put(name, account)
		}
	}
}

// mendDefaults gives a user whose default account has gone the first of their others.
func (e *editor) mendDefaults() {
	accounts := map[string][]string{}
	for key := range e.associations.now {
		accounts[key.User] = append(accounts[key.User], key.Account)
	}
	for _, name := range slices.Sorted(maps.Keys(e.users.now)) {
		if user := e.users.now[name]; !slices.Contains(accounts[name], user.DefaultAccount) {
			user.DefaultAccount = slices.Min(accounts[name])
			e.users.put(name, user)
			e.warnings = append(e.warnings, fmt.Sprintf("The default account of %s is now %s", name, user.DefaultAccount))
		}
	}
}

func (e *editor) dropQOS(name string, book *policy.Book) {
	e.qos.remove(name)
	for a := range book.Walk(api.RootAccount) {
		own := e.associations.now[a.Key]
		if rest := edited(own.QOS, "-", []string{name, "+" + name, "-" + name}); len(rest) < len(own.QOS) {
			if len(rest) == 0 && replaces(own.QOS) {
				rest = []string{""} // It must not gain its parent's by losing its own.
			}
			own.QOS = rest
			e.associations.put(a.Key, own)
		}
	}
	for _, other := range slices.Sorted(maps.Keys(e.qos.now)) {
		if qos := e.qos.now[other]; slices.Contains(qos.Preempt, name) {
			qos.Preempt = edited(qos.Preempt, "-", []string{name})
			e.qos.put(other, qos)
		}
	}
}

// clean leaves the QOS, and what a new cluster has.
func (e *editor) clean(records *api.Records) {
	fresh := policy.NewBook()
	for _, a := range records.Associations {
		if plain := fresh.Association(a.Key); plain != nil {
			e.associations.put(a.Key, *plain)
		} else {
			e.dissociate(a.Key)
		}
	}
	e.users.put(api.RootUser, *fresh.User(api.RootUser))
	e.dropUsersWithoutAssociations()
}
