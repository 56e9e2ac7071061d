package sacctmgr

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/accttable"
	"github.com/sluice-hpc/sluice/internal/policy"
	"github.com/sluice-hpc/sluice/internal/roster"
	"github.com/sluice-hpc/sluice/internal/tres"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// row is a line of a listing. What it is not about is empty.
type row struct {
	cluster     string
	account     api.Account
	user        api.User
	association *api.Association
	qos         *api.QOS
	// coordinated is a user's accounts, or an account's users.
	coordinated []string
	parentID    uint32
	indent      int
	wckey       string
	// tres is the name of one, and id its number.
	tres string
	id   int
}

// listing makes the rows of one command.
type listing struct {
	*words
	filter *roster.Filter
	book   *policy.Book
	reply  *api.AccountsReply
}

func (s *session) show(ctx context.Context, args []string) error {
	w, err := parseWords("", args)
	if err != nil {
		return err
	}
	w.switches["WithAssoc"] = w.switches["WithAssoc"] || s.withAssociations
	fields, err := w.fields()
	if err != nil {
		return err
	}
	reply, err := s.conn.Accounts(ctx)
	if err != nil {
		return err
	}
	if w.switches["WithDeleted"] {
		s.env.Warnf("deleted records are not listed; --at shows them as they were")
	}
	l := listing{words: w, filter: new(roster.Filter(roster.Lowered(w.where))), book: policy.BookOf(&reply.Records), reply: reply}
	if s.data.Wanted() {
		return s.printStructured(ctx, &l)
	}
	table := accttable.New(s.env.Stdout, fields, s.style)
	err = table.Header()
	for _, r := range l.rows() {
		if r.cluster = cmp.Or(r.cluster, reply.Cluster); err == nil && w.concerns(r.cluster) {
			err = table.Row(&r)
		}
	}
	return err
}

func (l *listing) rows() (rows []row) {
	if l.switches["WithSubAccounts"] {
		l.filter.AddSubAccounts(l.book)
	}
	switch l.entity {
	case entityAssociation:
		return l.associations()
	case api.EntityCluster:
		rows = []row{l.describe(l.book.Association(api.AssociationKey{Account: api.RootAccount}), 0)}
		for _, name := range l.reply.Records.Clusters {
			rows = append(rows, row{cluster: name})
		}
		return rows
	case api.EntityAccount:
		return l.accounts()
	case api.EntityQOS:
		all := l.reply.Records.QOS
		slices.SortFunc(all, func(a, b api.QOS) int { return cmp.Compare(a.ID, b.ID) })
		for i := range all {
			if l.filter.QOSRecord(&all[i]) {
				rows = append(rows, row{qos: &all[i]})
			}
		}
		return rows
	case entityTRES:
		return l.resources()
	}
	return l.users()
}

func (l *listing) describe(a *api.Association, depth int) row {
	shown, r := *a, row{}
	switch whole := l.book.Inherited(a); {
	case l.switches["WOLimits"]:
		shown.Limits = nil
	case l.switches["WithRawQOS"]:
		shown, shown.QOS = whole, a.QOS
	case !l.switches["WOPLimits"]:
		shown = whole
	}
	if l.switches["Tree"] {
		r.indent = depth
	}
	if parent := l.book.Association(api.AssociationKey{Account: policy.ParentAccount(a)}); parent != nil {
		r.parentID = parent.ID
	}
	r.association, r.account, r.user = &shown, *l.book.Account(a.Key.Account), *cmp.Or(l.book.User(a.Key.User), &api.User{})
	return r
}

func (l *listing) associations() (rows []row) {
	for a, depth := range l.book.Walk(api.RootAccount) {
		if !l.filter.Association(l.book, a) {
			continue
		}
		if r := l.describe(a, depth); !l.switches["OnlyDefaults"] || r.user.DefaultAccount == a.Key.Account {
			rows = append(rows, r)
		}
	}
	return rows
}

// grouped has the associations that match, by a name of theirs.
func (l *listing) grouped(name func(api.AssociationKey) string) map[string][]row {
	groups := map[string][]row{}
	for _, r := range l.associations() {
		groups[name(r.association.Key)] = append(groups[name(r.association.Key)], r)
	}
	return groups
}

// withOwn gives a record one row, or with WithAssoc one for each association. It gives none if none matches.
func (l *listing) withOwn(rows []row, plain row, own []row) []row {
	if len(own) > 0 && !l.switches["WithAssoc"] {
		return append(rows, plain)
	}
	for _, r := range own {
		r.coordinated = plain.coordinated
		rows = append(rows, r)
	}
	return rows
}

func (l *listing) accounts() (rows []row) {
	groups := l.grouped(func(key api.AssociationKey) string { return key.Account })
	for _, account := range l.reply.Records.Accounts {
		plain := row{account: account}
		for _, above := range l.book.Ancestry(account.Name) {
			if l.switches["WithCoord"] {
				plain.coordinated = append(plain.coordinated, l.book.Account(above).Coordinators...)
			}
		}
		if l.filter.Account(&account) {
			rows = l.withOwn(rows, plain, groups[account.Name])
		}
	}
	return rows
}

// users also lists wckeys and coordinators.
func (l *listing) users() (rows []row) {
	groups, coordinated := l.grouped(func(key api.AssociationKey) string { return key.User }), map[string][]string{}
	for _, account := range l.reply.Records.Accounts {
		for _, user := range account.Coordinators {
			for a := range l.book.Walk(account.Name) {
				coordinated[user] = append(coordinated[user], a.Key.Account)
			}
		}
	}
	for _, user := range l.reply.Records.Users {
		switch plain := (row{user: user, coordinated: coordinated[user.Name]}); {
		case !l.filter.User(&user), l.entity == api.EntityCoordinator && len(plain.coordinated) == 0:
		case l.entity == entityWCKey:
			for _, plain.wckey = range user.WCKeys {
				if len(l.filter.WCKeys) == 0 || slices.Contains(l.filter.WCKeys, plain.wckey) {
					rows = append(rows, plain)
				}
			}
		default:
			rows = l.withOwn(rows, plain, groups[user.Name])
		}
	}
	return rows
}

func (l *listing) resources() (rows []row) {
	for _, name := range l.reply.TRES {
		if _, short, _ := strings.Cut(name, "/"); len(l.filter.Descriptions) == 0 || slices.Contains(l.filter.Descriptions, short) {
			rows = append(rows, row{tres: name, id: tres.ID(name, l.reply.TRES)})
		}
	}
	return rows
}
