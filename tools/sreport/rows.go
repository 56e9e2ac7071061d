package sreport

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// label is what a row is about.
type label struct{ account, user, wckey string }

// row sums up some jobs.
type row struct {
	label
	indent int
	// seconds has an entry for each TRES, and bySize is of the first.
	seconds []int64
	joules  int64
	bySize  map[int64]int64
}

func (r *report) add(into *row, u *api.UsageRow) {
	if into.seconds == nil {
		into.seconds, into.bySize = make([]int64, len(u.Seconds)), map[int64]int64{}
	}
	for i, seconds := range u.Seconds {
		into.seconds[i] += seconds
	}
	if into.joules += u.Joules; r.countJobs {
		into.bySize[u.Size] += int64(u.Jobs)
	} else {
		into.bySize[u.Size] += u.Seconds[0]
	}
}

// sum adds each of the cluster's rows under every label that it is given, and sorts by label.
func (r *report) sum(labels func(*api.UsageRow) []label) []row {
	sums := map[label]*row{}
	for i := range r.usage.Rows {
		for _, l := range labels(&r.usage.Rows[i]) {
			if sums[l] == nil {
				sums[l] = &row{label: l}
			}
			r.add(sums[l], &r.usage.Rows[i])
		}
	}
	rows := make([]row, 0, len(sums))
	for _, sum := range sums {
		rows = append(rows, *sum)
	}
	slices.SortFunc(rows, func(a, b row) int {
		return cmp.Or(strings.Compare(a.account, b.account), strings.Compare(a.wckey, b.wckey), strings.Compare(a.user, b.user))
	})
	return rows
}

func largestFirst(rows []row) []row {
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(b.seconds[0], a.seconds[0]) })
	return rows
}

func (r *report) cluster() []row {
	if !slices.ContainsFunc(slices.Concat(r.usage.Capacity, r.usage.Allocated), func(n int64) bool { return n > 0 }) {
		return nil
	}
	return []row{{seconds: r.usage.Allocated}}
}

// path leads from the root to an account. One that has been deleted, or was never added, hangs from the root.
func (r *report) path(account string) []string {
	path := r.book.Ancestry(account)
	if account != api.RootAccount {
		path = append(path, api.RootAccount)
	}
	slices.Reverse(path)
	return path
}

// accountTree has each account's total, with those beneath it, and then its users.
func (r *report) accountTree() []row {
	paths := map[string][]string{}
	rows := r.sum(func(u *api.UsageRow) []label {
		labels, path := []label{{account: u.Account, user: u.User}}, r.path(u.Account)
		for i, account := range path {
			paths[account] = path[:i+1]
			if len(r.request.Filter.Users) == 0 && (len(r.accounts) == 0 || slices.Contains(r.request.Filter.Accounts, account)) {
				labels = append(labels, label{account: account})
			}
		}
		return labels
	})
	slices.SortStableFunc(rows, func(a, b row) int { return slices.Compare(paths[a.account], paths[b.account]) })
	for i := 0; r.tree && i < len(rows); i++ {
		rows[i].indent = len(paths[rows[i].account]) - 1 + min(len(rows[i].user), 1)
	}
	return rows
}

func (r *report) usersByAccount() []row {
	return largestFirst(r.sum(func(u *api.UsageRow) []label { return []label{{account: u.Account, user: u.User}} }))
}

func (r *report) usersByWCKey() []row {
	return largestFirst(r.sum(func(u *api.UsageRow) []label { return []label{{wckey: u.WCKey, user: u.User}} }))
}

func (r *report) wckeys() []row {
	return r.sum(func(u *api.UsageRow) []label { return []label{{wckey: u.WCKey}, {wckey: u.WCKey, user: u.User}} })
}

func (r *report) topUsers() []row {
	rows := r.usersByAccount()
	if r.group {
		accounts := map[string][]string{}
		for _, one := range rows {
			accounts[one.user] = append(accounts[one.user], one.account)
		}
		rows = largestFirst(r.sum(func(u *api.UsageRow) []label {
			return []label{{account: strings.Join(accounts[u.User], ", "), user: u.User}}
		}))
	}
	return rows[:max(min(len(rows), r.top), 0)]
}

// heading is the account under which one's job sizes are listed: by default the one just beneath the root.
func (r *report) heading(account string) string {
	path, at := r.path(account), 1
	if named := slices.IndexFunc(path, func(above string) bool { return slices.Contains(r.accounts, above) }); named >= 0 {
		if at = named; r.asParent {
			at++
		}
	}
	if r.flat {
		return account
	}
	return path[min(at, len(path)-1)]
}

func (r *report) sizesByAccount() []row {
	return r.sum(func(u *api.UsageRow) []label { return []label{{account: r.heading(u.Account)}} })
}

func (r *report) sizesByAccountAndWCKey() []row {
	return r.sum(func(u *api.UsageRow) []label { return []label{{account: r.heading(u.Account) + ":" + u.WCKey}} })
}

func (r *report) sizesByWCKey() []row {
	return r.sum(func(u *api.UsageRow) []label { return []label{{wckey: u.WCKey}} })
}
