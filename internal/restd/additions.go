package restd

import (
	"maps"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/slurmdata"
	"github.com/sluice-hpc/sluice/schemas/api"
)

var (
	addedAccounts = slurmdata.Text("added_accounts")
	addedUsers    = slurmdata.Text("added_users")
)

// additionMembers are the keys of all three objects in a request to add users or accounts.
func additionMembers() (members []member) {
	add := func(read slurmdata.Reader, names string) {
		for name := range strings.FieldsSeq(names) {
			members = append(members, member{name, name, read})
		}
	}
	add(slurmdata.ReadList, "accounts users clusters partitions wckeys qoslevel adminlevel")
	add(slurmdata.ReadText, "description organization defaultaccount defaultwckey comment defaultqos parent")
	add(slurmdata.ReadNumber, "fairshare priority grpjobs grpjobsaccrue grpsubmitjobs grpwall maxjobs maxjobsaccrue maxsubmitjobs maxwalldurationperjob minpriothresh")
	add(slurmdata.ReadTRES, "grptres grptresmins grptresrunmins maxtresminsperjob maxtresperjob maxtrespernode")
	return members
}

func additionSchema(entity string) func(slurmdata.Version) schema {
	return func(v slurmdata.Version) schema {
		settings, condition := schemaOf(additionMembers)(v), schemaOf(additionMembers)(v)
		condition["properties"].(schema)["association"] = settings
		return objectOf(schema{"association_condition": condition, entity: settings})
	}
}

func (c *call) add(entity api.Entity) (*api.RecordNames, error) {
	condition, _ := c.body["association_condition"].(map[string]any)
	association, _ := condition["association"].(map[string]any)
	record, _ := c.body[string(entity)].(map[string]any)
	all := map[string]any{}
	for _, object := range []map[string]any{condition, association, record} {
		maps.Copy(all, object)
	}
	delete(all, "association")
	set, err := c.readMembers(all, additionMembers())
	if err != nil {
		return nil, err
	}
	if clusters := take(set, "clusters"); clusters != "" {
		if err := c.checkClusters(clusters); err != nil {
			return nil, unparsable("clusters: %v", err)
		}
	}
	change := api.AccountChange{Verb: api.Add, Entity: entity, Where: api.RecordFilter{
		Accounts: cli.SplitList(take(set, "accounts")), Users: cli.SplitList(take(set, "users")), Partitions: cli.SplitList(take(set, "partitions")),
	}}
	for _, key := range slices.Sorted(maps.Keys(set)) {
		if set[key] != "Not Set" {
			change.Set = append(change.Set, api.Setting{Key: key, Value: string(set[key])})
		}
	}
	reply, err := c.change(change)
	if err != nil {
		return nil, err
	}
	return &reply.Added, nil
}

func (c *call) addAccounts() (values, error) {
	added, err := c.add(api.EntityAccount)
	if err != nil {
		return nil, err
	}
	return values{addedAccounts.Is(strings.Join(added.Accounts, "\n"))}, nil
}

func (c *call) addUsers() (values, error) {
	added, err := c.add(api.EntityUser)
	if err != nil {
		return nil, err
	}
	return values{addedUsers.Is(strings.Join(associationNames(added.Associations), "\n"))}, nil
}
