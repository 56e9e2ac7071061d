package sacctmgr

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/keyword"
	"github.com/sluice-hpc/sluice/internal/roster"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// The entities that only show knows.
const (
	entityAssociation api.Entity = "association"
	entityTRES        api.Entity = "tres"
	entityWCKey       api.Entity = "wckey"
)

func parseEntity(args []string) (api.Entity, error) {
	const known = "accounts associations clusters coordinators qos tres users wckeys"
	names := strings.Fields(known + " configuration events federations instances problems reservations resources runawayjobs stats transactions")
	i := keyword.Index(names, strings.Replace(strings.ToLower(cmp.Or(args[:min(len(args), 1)]...)), "acct", "account", 1))
	switch {
	case i < 0:
		return "", cli.Failf("No valid entity in command\nInput line must include one of: %s", strings.ReplaceAll(known, " ", ", "))
	case !strings.Contains(known, names[i]):
		return "", fmt.Errorf("%s are not supported; \"sluice audit log\" lists every change", names[i])
	case names[i] == "qos" || names[i] == "tres":
		return api.Entity(names[i]), nil
	}
	return api.Entity(strings.TrimSuffix(names[i], "s")), nil
}

// words are what follows the entity.
type words struct {
	entity   api.Entity
	where    api.RecordFilter
	clusters []string
	set      []api.Setting
	format   string
	switches map[string]bool
}

var switchNames = []string{"Tree", "WithAssoc", "WithCoord", "WithSubAccounts", "WithDeleted", "WithRawQOS", "WithLimits", "WOPLimits", "WOLimits", "OnlyDefaults"}

// minSwitchLetters keeps a short name from being taken for a switch.
const minSwitchLetters = 4

// parseWords takes for conditions all words of a listing or a deletion, those of a change that come before
// "set", and those of an addition that name records.
func parseWords(verb api.Verb, args []string) (*words, error) {
	entity, err := parseEntity(args)
	if err != nil {
		return nil, err
	}
	w, setting := &words{entity: entity, switches: map[string]bool{}}, false
	for _, arg := range args[1:] {
		key, value, hasValue := strings.Cut(arg, "=")
		value = keyword.Unquoted(value)
		switch flag := keyword.Index(switchNames, arg); {
		case strings.EqualFold(arg, "where"), strings.EqualFold(arg, "set"):
			setting = strings.EqualFold(arg, "set") && verb == api.Modify
		case verb == "" && flag >= 0 && len(arg) >= minSwitchLetters:
			w.switches[switchNames[flag]] = true
		case !hasValue && !setting:
			err = w.condition(verb, "Names", arg)
		case setting || verb == api.Add && !w.names(key):
			w.set = append(w.set, api.Setting{Key: key, Value: value})
		default:
			err = w.condition(verb, key, value)
		}
		if err != nil {
			return nil, err
		}
	}
	if verb == api.Delete && entity == entityWCKey && len(w.where.WCKeys) == 0 {
		return nil, cli.Failf(" Need name of wckey to delete.")
	}
	return w, nil
}

// names reports whether a key of an addition says what to add.
func (w *words) names(key string) bool {
	keys := map[api.Entity]string{api.EntityAccount: "Accounts Acct", api.EntityUser: "Users Accounts Acct Partitions", api.EntityCoordinator: "Users Accounts Acct"}
	return keyword.Index([]string{"Names Clusters " + keys[w.entity]}, key) == 0
}

func (w *words) condition(verb api.Verb, key, value string) error {
	f := &w.where
	type condition struct {
		names string
		list  *[]string
	}
	own := map[api.Entity]*[]string{
		api.EntityAccount: &f.Accounts, api.EntityUser: &f.Users, api.EntityCoordinator: &f.Users, api.EntityQOS: &f.QOS,
		api.EntityCluster: &w.clusters, entityWCKey: &f.WCKeys, entityAssociation: &f.Accounts, entityTRES: &f.Descriptions,
	}
	var formats, levels, ids []string
	conditions := []condition{
		{"Names", own[w.entity]}, {"Accounts Acct", &f.Accounts}, {"Users", &f.Users}, {"Partitions", &f.Partitions}, {"Parent", &f.Parents},
		{"Clusters", &w.clusters}, {"QOS QosLevel", &f.QOS}, {"Descriptions", &f.Descriptions}, {"Organizations", &f.Organizations},
		{"DefaultAccount", &f.DefaultAccounts}, {"WCKeys", &f.WCKeys}, {"AdminLevel", &levels}, {"IDs", &ids}, {"Format", &formats},
	}
	i := keyword.Find(conditions, func(c *condition) string { return c.names }, key)
	if i < 0 || conditions[i].list == &formats && verb != "" {
		return cli.Failf(" Unknown condition: %s=%s\n Use keyword 'set' to modify value", key, value)
	}
	*conditions[i].list = append(*conditions[i].list, strings.Split(value, ",")...)
	w.format = strings.Join(append([]string{w.format}, formats...), ",")
	for _, text := range levels {
		level, ok := roster.ParseAdminLevel(text)
		if f.AdminLevels = append(f.AdminLevels, level); !ok {
			return cli.Failf(" Invalid AdminLevel value: %s", text)
		}
	}
	for _, text := range ids {
		id, err := strconv.ParseUint(text, 10, 32)
		if f.IDs = append(f.IDs, uint32(id)); err != nil {
			return cli.Failf(" Invalid ID value: %s", text)
		}
	}
	return nil
}

// concerns reports whether the words are about this cluster.
func (w *words) concerns(cluster string) bool {
	return len(w.clusters) == 0 || slices.ContainsFunc(w.clusters, func(name string) bool { return strings.EqualFold(name, cluster) })
}
