package slurmdata

import (
	"cmp"
	"hash/crc32"
	"slices"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// coordinator is a user who manages an account, or the account that a user manages.
type coordinator struct {
	name   string
	direct bool
}

func coordinators() kind[[]coordinator] {
	k := list(object(
		of("name", text(), func(c coordinator) string { return c.name }),
		of("direct", bit(), func(c coordinator) bool { return c.direct }),
	))
	k.read = ListOf(func(value any) (string, error) {
		if parts, _ := value.(map[string]any); parts["direct"] == false {
			return "", nil
		}
		return readMember("name")(value)
	})
	return k
}

// grouped has all associations by one of their names.
func (l *Ledger) grouped(name func(api.AssociationKey) string) map[string][]Association {
	groups := map[string][]Association{}
	for a := range l.Book.Walk(api.RootAccount) {
		groups[name(a.Key)] = append(groups[name(a.Key)], Association{a, l})
	}
	return groups
}

// Account is an account with its associations.
type Account struct {
	*api.Account
	associations []Association
	coordinators []coordinator
}

// AccountsOf lists those that keep accepts.
func (l *Ledger) AccountsOf(keep func(*api.Account) bool) (all []Account) {
	groups := l.grouped(func(key api.AssociationKey) string { return key.Account })
	for i := range l.Records.Accounts {
		account := Account{Account: &l.Records.Accounts[i]}
		for _, above := range l.Book.Ancestry(account.Name) {
			for _, user := range l.Book.Account(above).Coordinators {
				account.coordinators = append(account.coordinators, coordinator{user, above == account.Name})
			}
		}
		if account.associations = groups[account.Name]; keep(account.Account) {
			all = append(all, account)
		}
	}
	return all
}

// Accounts lists accounts.
var Accounts = newRecords("accounts", "", func() *shape[Account] {
	return newShape(
		of("name", text(), func(a Account) string { return a.Name }).sets(KeyName),
		of("description", text(), func(a Account) string { return a.Description }).sets("Description"),
		of("organization", text(), func(a Account) string { return a.Organization }).sets("Organization"),
		of("associations", list(associationKey()), func(a Account) []Association { return a.associations }),
		of("coordinators", coordinators(), func(a Account) []coordinator { return a.coordinators }).sets(KeyCoordinators),
		blank[Account]("flags", words()),
	)
})

// User is a user with their associations.
type User struct {
	*api.User
	cluster      string
	associations []Association
	coordinated  []coordinator
}

// UsersOf lists those that keep accepts.
func (l *Ledger) UsersOf(keep func(*api.User) bool) (all []User) {
	groups, coordinated := l.grouped(func(key api.AssociationKey) string { return key.User }), map[string][]coordinator{}
	for _, account := range l.Records.Accounts {
		for _, user := range account.Coordinators {
			coordinated[user] = append(coordinated[user], coordinator{account.Name, true})
		}
	}
	for i := range l.Records.Users {
		if user := &l.Records.Users[i]; keep(user) {
			all = append(all, User{user, l.Cluster, groups[user.Name], coordinated[user.Name]})
		}
	}
	return all
}

// Users lists users.
var Users = newRecords("users", "", func() *shape[User] {
	level, memberships, keys := word(), list(associationKey()), list(wckeyShape().kind())
	level.read = ReadWords(map[string]string{"NOT SET": ""})
	keys.read = ListOf(readMember("name"))
	memberships.read = ListOf(func(value any) (string, error) {
		// The associations of single partitions have their own route.
		if partition, _ := readMember("partition")(value); partition != "" {
			return "", nil
		}
		return readMember("account")(value)
	})
	return newShape(
		of("name", text(), func(u User) string { return u.Name }).sets(KeyName),
		of("administrator_level", level, func(u User) string { return cmp.Or(string(u.AdminLevel), "None") }).sets("AdminLevel"),
		of("default.account", text(), func(u User) string { return u.DefaultAccount }).sets("DefaultAccount"),
		of("default.wckey", label(), func(u User) string { return u.DefaultWCKey }).sets("DefaultWCKey"),
		of("associations", memberships, func(u User) []Association { return u.associations }).sets(KeyAccount),
		of("coordinators", coordinators(), func(u User) []coordinator { return u.coordinated }),
		of("wckeys", keys, func(u User) []WCKey { return wckeysOf(u.User, u.cluster) }).modern().sets("WCKeys"),
		blank[User]("old_name", text()).modern().sets("NewName"),
		blank[User]("flags", words()).since(V38),
	)
})

// WCKey is one that a user may give their jobs.
type WCKey struct {
	Name, User, cluster string
	Default             bool
}

// ID follows from the names, since wckeys have no numbers of their own.
func (k WCKey) ID() int64 { return int64(crc32.ChecksumIEEE([]byte(k.User+"/"+k.Name)) >> 1) }

func wckeysOf(user *api.User, cluster string) (all []WCKey) {
	for _, name := range user.WCKeys {
		all = append(all, WCKey{name, user.Name, cluster, name == user.DefaultWCKey})
	}
	return all
}

// WCKeysOf lists those that keep accepts.
func (l *Ledger) WCKeysOf(keep func(WCKey) bool) (all []WCKey) {
	for i := range l.Records.Users {
		all = append(all, wckeysOf(&l.Records.Users[i], l.Cluster)...)
	}
	return slices.DeleteFunc(all, func(k WCKey) bool { return !keep(k) })
}

// WCKeys lists wckeys.
var WCKeys = newRecords("wckeys", "", wckeyShape)

func wckeyShape() *shape[WCKey] {
	return newShape(
		of("name", text(), func(k WCKey) string { return k.Name }).sets(KeyName),
		of("user", text(), func(k WCKey) string { return k.User }).sets(KeyUser),
		of("cluster", text(), func(k WCKey) string { return k.cluster }).sets(KeyCluster),
		of("id", integer(), WCKey.ID),
		of("flags", words(), func(k WCKey) []string { return flags(flag{"DEFAULT", k.Default}) }).old(),
		blank[WCKey]("flags", words()).modern(),
		blank[WCKey]("accounting", list(nothing())).formerly("accounts"),
	)
}
