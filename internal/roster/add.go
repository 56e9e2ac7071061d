package roster

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/sluice-hpc/sluice/schemas/api"
)

func checkNames(kind string, names []string) *api.Error {
	if len(names) == 0 {
		return bad("Need name of %s to add.", kind)
	}
	for _, name := range names {
		odd := func(r rune) bool {
			return unicode.IsSpace(r) || unicode.IsControl(r) || strings.ContainsRune(`,|'"=`, r)
		}
		if name == "" || len(name) > maxNameBytes || isShift(name) || strings.ContainsFunc(name, odd) {
			return bad("Invalid %s name %.40q: a name has at most %d bytes, no spaces and none of ,|'\"=, and starts with no sign", kind, name, maxNameBytes)
		}
	}
	return nil
}

// add passes over a record that exists, unless it is to ensure its settings.
func (e *editor) add(entity api.Entity, where api.RecordFilter, set *settings, ensure bool) *api.Error {
	switch entity {
	case api.EntityAccount:
		return e.addAccounts(where.Accounts, set, ensure)
	case api.EntityUser:
		return e.addUsers(where, set, ensure)
	case api.EntityQOS:
		return e.addQOS(where.QOS, set, ensure)
	case api.EntityCluster:
		if ensure {
			return e.modify(entity, where, set)
		}
		return nil // There is always one.
	}
	return cannot(api.Add, entity)
}

// associate adds an association if it is missing. One that a clean load brings back has its old id.
func (e *editor) associate(key api.AssociationKey, set *settings, ensure bool) {
	association, exists := e.associations.now[key]
	if exists && !ensure {
		return
	}
	if old := e.book.Association(key); !exists && old != nil {
		association = api.Association{Key: key, ID: old.ID, Shares: 1}
	} else if !exists {
		e.lastAssociationID++
		association = api.Association{Key: key, ID: e.lastAssociationID, Shares: 1}
	}
	if key.User == "" && key.Account != api.RootAccount {
		association.Parent = cmp.Or(set.parent, association.Parent, api.RootAccount)
	}
	applyAll(&association, set.association)
	e.associations.put(key, association)
}

func (e *editor) checkParent(set *settings) *api.Error {
	if set.parent != "" && !e.accounts.has(set.parent) {
		return api.Errorf(api.CodeInvalidAccount, "Parent account '%.40s' doesn't exist", set.parent)
	}
	return nil
}

func (e *editor) addAccounts(names []string, set *settings, ensure bool) *api.Error {
	if refusal := cmp.Or(checkNames("account", names), e.checkParent(set)); refusal != nil {
		return refusal
	}
	for _, name := range names {
		account, exists := e.accounts.now[name]
		if exists && !ensure {
			continue
		}
		if !exists {
			account = api.Account{Name: name, Description: name, Organization: name}
		}
		if !exists && set.parent != "" && set.parent != api.RootAccount {
			account.Organization = set.parent
		}
		applyAll(&account, set.account)
		e.accounts.put(name, account)
		e.associate(api.AssociationKey{Account: name}, set, ensure)
	}
	return nil
}

func (e *editor) addUsers(where api.RecordFilter, set *settings, ensure bool) *api.Error {
	if refusal := checkNames("user", where.Users); refusal != nil {
		return refusal
	}
	accounts, partitions := where.Accounts, where.Partitions
	if len(accounts) == 0 && set.defaultAccount != "" {
		accounts = []string{set.defaultAccount}
	}
	if len(partitions) == 0 {
		partitions = []string{""}
	} else if refusal := checkNames("partition", partitions); refusal != nil {
		return refusal
	}
	if i := slices.IndexFunc(accounts, func(name string) bool { return !e.accounts.has(name) }); i >= 0 {
		return api.Errorf(api.CodeInvalidAccount, "This account '%.40s' doesn't exist", accounts[i])
	}
	for _, name := range where.Users {
		old, exists := e.users.now[name]
		if len(accounts) == 0 && (!exists || len(set.user) == 0) {
			return bad("Need name of account to add user to.")
		}
		user := old
		if !exists {
			user = api.User{Name: name, DefaultAccount: accounts[0]}
		}
		if applyAll(&user, set.user); !sameRecord(&old, &user) {
			e.users.put(name, user)
		}
		for _, account := range accounts {
			for _, partition := range partitions {
				e.associate(api.AssociationKey{Account: account, User: name, Partition: partition}, set, ensure)
			}
		}
	}
	return nil
}

func (e *editor) addQOS(names []string, set *settings, ensure bool) *api.Error {
	if refusal := checkNames("qos", names); refusal != nil {
		return refusal
	}
	for _, name := range names {
		qos, exists := e.qos.now[name]
		if !exists {
			e.lastQOSID++
			qos = api.QOS{Name: name, ID: e.lastQOSID, Description: name}
		}
		if !exists || ensure {
			applyAll(&qos, set.qos)
			e.qos.put(name, qos)
		}
	}
	return nil
}

// appoint adds coordinators, or removes them. That the users exist is checked at the end, as a dump may name them early.
func (e *editor) appoint(where api.RecordFilter, add bool) *api.Error {
	if add && (len(where.Users) == 0 || len(where.Accounts) == 0) || len(where.Users)+len(where.Accounts) == 0 {
		return bad("A coordinator needs Names= and Account=")
	}
	names := where.Accounts
	if len(names) == 0 {
		names = slices.Sorted(maps.Keys(e.accounts.now))
	}
	for _, name := range names {
		account, exists := e.accounts.now[name]
		before := len(account.Coordinators)
		switch {
		case !exists:
			return api.Errorf(api.CodeInvalidAccount, "This account '%.40s' doesn't exist", name)
		case add:
			account.Coordinators = slices.Compact(slices.Sorted(slices.Values(slices.Concat(account.Coordinators, where.Users))))
		default:
			account.Coordinators = slices.DeleteFunc(slices.Clone(account.Coordinators), func(user string) bool { return allows(where.Users, user) })
		}
		if len(account.Coordinators) != before {
			e.accounts.put(name, account)
		}
	}
	return nil
}

// listClusters adds the names of other clusters, or removes them.
func (e *editor) listClusters(names []string, add bool) *api.Error {
	for _, name := range names {
		switch {
		case name == e.catalog.Cluster() && !add:
			return errOwnCluster
		case name == e.catalog.Cluster():
		case add:
			e.clusters.put(name, name)
		default:
			e.clusters.remove(name)
		}
	}
	return checkNames("cluster", names)
}
