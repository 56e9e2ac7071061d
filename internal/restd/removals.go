package restd

import (
	"net/http"

	"github.com/sluice-hpc/sluice/internal/roster"
	"github.com/sluice-hpc/sluice/internal/slurmdata"
	"github.com/sluice-hpc/sluice/schemas/api"
)

var (
	removedAccounts     = slurmdata.Names("removed_accounts", "removed_associations")
	removedAssociations = slurmdata.Names("removed_associations", "")
	removedQOS          = slurmdata.Names("removed_qos", "")
	removedWCKeys       = slurmdata.Names("deleted_wckeys", "")
	removedClusters     = slurmdata.Names("deleted_clusters", "")
)

// remove deletes records, and names them. That there were none is no failure in the new versions, and has the status 200 in the old.
func (c *call) remove(changes ...api.AccountChange) (*api.RecordNames, error) {
	reply := new(api.ChangeAccountsReply)
	if len(changes) > 0 {
		var err error
		if reply, err = c.change(changes...); err != nil {
			return new(api.RecordNames), err
		}
	}
	if reply.Deleted.Len()+reply.Modified.Len() == 0 {
		return &reply.Deleted, c.nothingFound(http.StatusOK)
	}
	return &reply.Deleted, nil
}

func deletion(entity api.Entity, where api.RecordFilter) api.AccountChange {
	return api.AccountChange{Verb: api.Delete, Entity: entity, Where: where}
}

func (c *call) deleteAccount() (values, error) {
	gone, err := c.remove(deletion(api.EntityAccount, api.RecordFilter{Accounts: []string{c.name}}))
	return values{removedAccounts.Is(gone.Accounts)}, err
}

func (c *call) deleteUser() (values, error) {
	_, err := c.remove(deletion(api.EntityUser, api.RecordFilter{Users: []string{c.name}}))
	return nil, err
}

func (c *call) deleteQOS() (values, error) {
	gone, err := c.remove(deletion(api.EntityQOS, api.RecordFilter{QOS: []string{c.name}}))
	return values{removedQOS.Is(gone.QOS)}, err
}

func (c *call) deleteCluster() (values, error) {
	gone, err := c.remove(deletion(api.EntityCluster, api.RecordFilter{Clusters: []string{c.name}}))
	return values{removedClusters.Is(gone.Clusters)}, err
}

func (c *call) deleteWCKeys(l *ledger) (values, error) {
	var where api.RecordFilter
	var names []string
	for _, k := range c.matchingWCKeys(l) {
		where.Users, where.WCKeys, names = append(where.Users, k.User), []string{k.Name}, append(names, k.User+"/"+k.Name)
	}
	if len(names) == 0 {
		return nil, c.nothingFound(http.StatusOK)
	}
	_, err := c.remove(deletion(api.EntityUser, where))
	return values{removedWCKeys.Is(names)}, err
}

func (c *call) deleteAssociations(l *ledger) (values, error) {
	if f := &c.records; len(f.IDs)+len(f.Users)+len(f.Accounts)+len(f.Partitions)+len(f.Parents) == 0 {
		return nil, badQuery(http.StatusBadRequest, "Name the associations by id, user, account, partition or parent_account")
	}
	found := c.matchingAssociations(l)
	if c.route.path == "association/" && len(found) > 1 {
		return nil, badQuery(http.StatusBadRequest, "%d associations match, and this path deletes one", len(found))
	}
	var changes []api.AccountChange
	for _, entity := range []api.Entity{api.EntityUser, api.EntityAccount} {
		var ids []uint32
		for _, a := range found {
			if (a.Key.User != "") == (entity == api.EntityUser) {
				ids = append(ids, a.ID)
			}
		}
		if len(ids) > 0 {
			changes = append(changes, deletion(entity, api.RecordFilter{IDs: ids}))
		}
	}
	gone, err := c.remove(changes...)
	return values{removedAssociations.Is(associationNames(gone.Associations))}, err
}

func associationNames(keys []api.AssociationKey) (names []string) {
	for _, key := range keys {
		names = append(names, roster.Name(key))
	}
	return names
}
