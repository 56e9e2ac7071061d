package sacctmgr

import (
	"context"

	"github.com/sluice-hpc/sluice/internal/slurmdata"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// printStructured prints the records that have a row in the listing.
func (s *session) printStructured(ctx context.Context, l *listing) error {
	type wckey struct{ user, name string }
	listed := map[any]bool{}
	for _, r := range l.rows() {
		if !l.concerns(l.reply.Cluster) {
			break
		}
		switch l.entity {
		case entityAssociation:
			listed[r.association.ID] = true
		case api.EntityAccount:
			listed[r.account.Name] = true
		case api.EntityQOS:
			listed[r.qos.Name] = true
		case entityWCKey:
			listed[wckey{r.user.Name, r.wckey}] = true
		default:
			listed[r.user.Name+r.tres] = true
		}
	}
	ledger := slurmdata.NewLedger(l.reply)
	var value slurmdata.Value
	switch l.entity {
	case entityAssociation:
		value = slurmdata.Associations.Is(ledger.AssociationsOf(func(a *api.Association) bool { return listed[a.ID] }))
	case api.EntityAccount:
		value = slurmdata.Accounts.Is(ledger.AccountsOf(func(a *api.Account) bool { return listed[a.Name] }))
	case api.EntityQOS:
		value = slurmdata.QOSList.Is(ledger.QOSOf(func(q *api.QOS) bool { return listed[q.Name] }))
	case entityWCKey:
		value = slurmdata.WCKeys.Is(ledger.WCKeysOf(func(k slurmdata.WCKey) bool { return listed[wckey{k.User, k.Name}] }))
	case entityTRES:
		value = slurmdata.TRES.Is(ledger.Resources(func(name string) bool { return listed[name] }))
	case api.EntityCluster:
		clusters, err := ledger.AskClusters(ctx, s.conn, l.concerns)
		if err != nil {
			return err
		}
		value = slurmdata.Clusters.Is(clusters)
	default:
		value = slurmdata.Users.Is(ledger.UsersOf(func(u *api.User) bool { return listed[u.Name] }))
	}
	return s.data.PrintAccounting(s.env, l.reply.Cluster, value)
}
