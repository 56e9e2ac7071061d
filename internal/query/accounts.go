package query

import (
	"math"
	"slices"

	"github.com/sluice-hpc/sluice/internal/policy"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Accounts returns the records that the viewer may see.
func (v View) Accounts() *api.AccountsReply {
	records, config := v.State.Book().Records(), v.State.Config()
	seesAccount, colleagues := v.accountSeer(), map[string]bool{v.User: true}
	records.Associations = slices.DeleteFunc(records.Associations, func(a api.Association) bool {
		if a.Key.User == "" {
			return !seesAccount(a.Key.Account)
		}
		sees := seesAccount(a.Key.Account) && (!v.Private.Users || v.Oversees(a.Key.User, a.Key.Account))
		colleagues[a.Key.User] = colleagues[a.Key.User] || sees
		return !sees
	})
	records.Accounts = slices.DeleteFunc(records.Accounts, func(a api.Account) bool { return !seesAccount(a.Name) })
	records.Users = slices.DeleteFunc(records.Users, func(u api.User) bool { return !colleagues[u.Name] })
	for i := range records.Accounts {
		account := &records.Accounts[i]
		account.Coordinators = slices.DeleteFunc(slices.Clone(account.Coordinators), func(user string) bool { return !colleagues[user] })
	}
	for i := range records.Users {
		if user := &records.Users[i]; !seesAccount(user.DefaultAccount) {
			user.DefaultAccount = ""
		}
	}
	return &api.AccountsReply{Cluster: config.ClusterName, Records: records, TRES: v.State.Ledger().Catalog.Tracked()}
}

// accountSeer allows, of private accounts, the viewer's own, those that they coordinate, and those above either,
// whose limits apply to them.
func (v View) accountSeer() func(account string) bool {
	if !v.hides(v.Private.Accounts) {
		return func(string) bool { return true }
	}
	book := v.State.Book()
	visible := map[string]bool{api.RootAccount: true}
	for a := range book.Walk(api.RootAccount) {
		if v.Oversees(a.Key.User, a.Key.Account) {
			for _, account := range book.Ancestry(a.Key.Account) {
				visible[account] = true
			}
		}
	}
	return func(account string) bool { return visible[account] }
}

// Shares ranks the tree as of the view's moment.
func (v View) Shares(request *api.SharesRequest) *api.SharesReply {
	ledger, seesAccount := v.State.Ledger(), v.accountSeer()
	reply, tree := &api.SharesReply{Cluster: v.State.Config().ClusterName, Shares: []api.FairShare{}}, ledger.FairTree(v.Now)
	if request.TRES {
		reply.TRES = ledger.Catalog.Tracked()
	}
	var own []string
	if v.hides(v.Private.Usage) {
		own = v.State.Book().AccountsOf(v.User)
	}
	for a, depth := range ledger.Book().Walk(api.RootAccount) {
		key := a.Key
		switch {
		case len(request.Accounts) > 0 && !slices.Contains(request.Accounts, key.Account), !seesAccount(key.Account):
		case key.User != "" && !request.AllUsers && !slices.Contains(request.Users, key.User):
		case key.User != "" && (v.Private.Usage || v.Private.Users) && !v.Oversees(key.User, key.Account):
		case key.User == "" && v.Private.Usage && !v.Manages(key.Account) && !slices.Contains(own, key.Account):
		default:
			reply.Shares = append(reply.Shares, v.describeShare(tree[key], depth, tree[api.AssociationKey{Account: api.RootAccount}].Usage, reply.TRES))
		}
	}
	return reply
}

func (v View) describeShare(s *policy.Share, depth int, total float64, names []string) api.FairShare {
	a, ledger := s.Association, v.State.Ledger()
	share := api.FairShare{
		Key: a.Key, ID: a.ID, Depth: depth, Shares: a.Shares, NormShares: s.NormShares,
		Usage: s.Usage, EffectiveUsage: s.EffectiveUsage, Factor: s.FairShare,
		MinuteLimits: slices.DeleteFunc(slices.Clone(a.Limits), func(l api.Limit) bool { return l.Name != api.GrpTRESMins }),
	}
	if total > 0 {
		share.NormUsage = s.Usage / total
	}
	if !math.IsInf(s.Level, 0) {
		share.Level = new(s.Level)
	}
	holder := ledger.Holder(policy.HolderID{AssociationKey: a.Key})
	for _, name := range names {
		i, _ := ledger.Catalog.Index(name)
		share.UsedMinutes = append(share.UsedMinutes, int64(holder.Used(i, v.Now)/60))
		share.RunMinutes = append(share.RunMinutes, holder.RunSeconds(i, v.Now)/60)
	}
	return share
}
