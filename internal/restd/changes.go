package restd

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/slurmdata"
	"github.com/sluice-hpc/sluice/internal/tres"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func (c *call) change(changes ...api.AccountChange) (*api.ChangeAccountsReply, error) {
	reply, err := c.ChangeAccounts(c.ctx, api.ChangeAccountsRequest{Changes: changes})
	if err == nil {
		c.warnings = append(c.warnings, reply.Warnings...)
	}
	return reply, err
}

// postable is a kind of record that can be posted.
type postable struct {
	part interface {
		slurmdata.AnyPart
		Read(slurmdata.Version, map[string]any) (slurmdata.Posted, error)
	}
	// changes says what one record comes to. Those that are late wait for the other kinds' records.
	changes func(*slurmdata.Posted) (early, late []api.AccountChange)
}

// postables are in the order in which their records need one another.
func postables() []postable {
	return []postable{
		{slurmdata.Clusters, postedCluster}, {slurmdata.QOSList, postedQOS}, {slurmdata.Accounts, postedAccount},
		{slurmdata.Associations, postedAssociation}, {slurmdata.Users, postedUser}, {slurmdata.WCKeys, postedWCKey},
	}
}

// post adds the records that are missing and changes the others, all or none.
func (c *call) post(parts ...slurmdata.AnyPart) error {
	var changes, later []api.AccountChange
	found := false
	for _, kind := range postables() {
		if !slices.Contains(parts, slurmdata.AnyPart(kind.part)) {
			continue
		}
		records, err := c.postedList(kind.part)
		if err != nil {
			return err
		}
		for i, record := range records {
			posted, err := c.readRecord(kind, record)
			if err != nil {
				return unparsable("%s[%d]: %v", kind.part.Name(c.version), i, err)
			}
			early, late := kind.changes(&posted)
			changes, later, found = append(changes, early...), append(later, late...), true
		}
	}
	resources, err := c.postedList(slurmdata.TRES)
	switch {
	case err != nil:
		return err
	case !found && len(resources) == 0:
		return unparsable("The body has no records under %q", parts[0].Name(c.version))
	}
	if err := c.checkTRES(resources); err != nil || !found {
		return err
	}
	_, err = c.change(append(changes, later...)...)
	return err
}

// postedList takes a list under its key in either letter case, since versions differ in that.
func (c *call) postedList(part slurmdata.AnyPart) ([]map[string]any, error) {
	name := strings.ToLower(part.Name(c.version))
	if c.body[name] == nil {
		name = strings.ToUpper(name)
	}
	return objects(c.body, name)
}

func (c *call) readRecord(kind postable, record map[string]any) (slurmdata.Posted, error) {
	posted, err := kind.part.Read(c.version, record)
	for _, name := range posted.Unknown {
		c.ignore(name, true)
	}
	if cluster := posted.Take(slurmdata.KeyCluster); err == nil && cluster != "" {
		err = c.checkClusters(cluster)
	}
	return posted, err
}

func (c *call) checkClusters(list string) error {
	if own := c.Pass.Config.ClusterName; !strings.EqualFold(list, own) {
		return fmt.Errorf("this cluster is %s, and each keeps its own accounts", own)
	}
	return nil
}

// checkTRES accepts the resources that are counted already. The configuration says which those are.
func (c *call) checkTRES(resources []map[string]any) error {
	if len(resources) == 0 {
		return nil
	}
	l, err := c.ledger()
	if err != nil {
		return err
	}
	for _, resource := range resources {
		counted, err := slurmdata.ReadTRES(resource)
		if err != nil {
			return unparsable("TRES: %v", err)
		}
		if name, _, _ := strings.Cut(counted, "="); tres.ID(name, l.TRES) == 0 && name != "vmem" && name != "pages" {
			return api.Errorf(api.CodeUnsupported, "%.60s is not counted: add it to the nodes or to Licenses in slurm.conf, and to AccountingStorageTRES", name)
		}
	}
	return nil
}

func ensure(entity api.Entity, where api.RecordFilter, set []api.Setting) []api.AccountChange {
	return []api.AccountChange{{Verb: api.Ensure, Entity: entity, Where: where, Set: set}}
}

func nameOf(p *slurmdata.Posted) []string { return []string{p.Take(slurmdata.KeyName)} }

func postedCluster(p *slurmdata.Posted) (early, _ []api.AccountChange) {
	return ensure(api.EntityCluster, api.RecordFilter{Clusters: nameOf(p)}, nil), nil
}

func postedQOS(p *slurmdata.Posted) (early, _ []api.AccountChange) {
	where := api.RecordFilter{QOS: nameOf(p)}
	return ensure(api.EntityQOS, where, p.Set), nil
}

func postedAccount(p *slurmdata.Posted) (early, late []api.AccountChange) {
	where := api.RecordFilter{Accounts: nameOf(p)}
	if users := cli.SplitList(p.Take(slurmdata.KeyCoordinators)); len(users) > 0 {
		late = ensure(api.EntityCoordinator, api.RecordFilter{Accounts: where.Accounts, Users: users}, nil)
	}
	return ensure(api.EntityAccount, where, p.Set), late
}

func postedAssociation(p *slurmdata.Posted) (early, _ []api.AccountChange) {
	where := api.RecordFilter{Accounts: []string{p.Take(slurmdata.KeyAccount)}, Users: cli.SplitList(p.Take(slurmdata.KeyUser))}
	where.Partitions = cli.SplitList(p.Take(slurmdata.KeyPartition))
	if isDefault := p.Take(slurmdata.KeyIsDefault) == "true"; len(where.Users) == 0 {
		return ensure(api.EntityAccount, where, p.Set), nil
	} else if isDefault {
		p.Set = append(p.Set, api.Setting{Key: "DefaultAccount", Value: where.Accounts[0]})
	}
	p.Take("Parent")
	return ensure(api.EntityUser, where, p.Set), nil
}

func postedUser(p *slurmdata.Posted) (early, _ []api.AccountChange) {
	where := api.RecordFilter{Users: nameOf(p), Accounts: cli.SplitList(p.Take(slurmdata.KeyAccount))}
	return ensure(api.EntityUser, where, p.Set), nil
}

func postedWCKey(p *slurmdata.Posted) (early, _ []api.AccountChange) {
	where := api.RecordFilter{Users: []string{p.Take(slurmdata.KeyUser)}}
	return ensure(api.EntityUser, where, []api.Setting{{Key: "WCKeys+", Value: p.Take(slurmdata.KeyName)}}), nil
}
