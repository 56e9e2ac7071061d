package audit

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// maxChanges bounds the changes that one sentence lists.
const maxChanges = 20

func listChanges(changes []string) string {
	if len(changes) == 0 {
		return "no value changed"
	}
	if extra := len(changes) - maxChanges; extra > 0 {
		changes = append(changes[:maxChanges], fmt.Sprintf("and %d more", extra))
	}
	return strings.Join(changes, ", ")
}

// differences compares two structs field by field, under the fields' JSON names. It works by
// reflection, so that a field added later cannot be forgotten.
func differences[T any](before, after *T) []string {
	return fieldChanges(reflect.ValueOf(before).Elem(), reflect.ValueOf(after).Elem())
}

func fieldChanges(before, after reflect.Value) (changes []string) {
	for i := range before.NumField() {
		name, _, _ := strings.Cut(before.Type().Field(i).Tag.Get("json"), ",")
		old, now := before.Field(i), after.Field(i)
		if old.Kind() == reflect.Struct {
			changes = append(changes, fieldChanges(old, now)...)
		} else if from, to := spell(name, old), spell(name, now); from != to || old.Kind() == reflect.String && !old.Equal(now) {
			changes = append(changes, name+" "+from+" -> "+to)
		}
	}
	return changes
}

func spell(name string, value reflect.Value) string {
	switch kind := value.Kind(); {
	case kind == reflect.String:
		return quote(value.String())
	case kind == reflect.Bool:
		return fmt.Sprint(value.Bool())
	case value.IsZero() || kind == reflect.Slice && value.Len() == 0:
		return "none"
	case slices.Contains([]string{"time_limit", "time_min", "max_time", "default_time"}, name):
		return limit(int(value.Int()))
	case name == "begin" || name == "deadline":
		return time.Unix(value.Int(), 0).UTC().Format(time.RFC3339)
	}
	text, _ := json.Marshal(value.Interface()) // The log's types are plain data.
	return string(text)
}

func limit(minutes int) string {
	if minutes == api.Unlimited {
		return "UNLIMITED"
	}
	return timespec.Long(int64(minutes) * 60)
}

// nodeChanges lists each distinct change once, however many nodes it was made to.
func nodeChanges(before *placement.Site, nodes []api.NodeConfig) (changes []string) {
	seen := map[string]bool{}
	for i := range nodes {
		if index, found := before.NodeIndex(nodes[i].Name); found {
			for _, change := range differences(&before.Config.Nodes[index], &nodes[i]) {
				if !seen[change] {
					seen[change], changes = true, append(changes, change)
				}
			}
		}
	}
	return changes
}

func configChanges(before *placement.Site, after *api.Config) []string {
	old := before.Config
	changes := namedChanges("", old.Settings, after.Settings, func(s *api.Setting) string { return s.Key })
	if !slices.Equal(old.Admins, after.Admins) {
		changes = append(changes, fmt.Sprintf("administrators %q -> %q", old.Admins, after.Admins))
	}
	return slices.Concat(changes,
		namedChanges("partition ", old.Partitions, after.Partitions, func(p *api.Partition) string { return p.Name }),
		namedChanges("node ", old.Nodes, after.Nodes, func(n *api.NodeConfig) string { return n.Name }))
}

// namedChanges compares two lists whose members are known by name.
func namedChanges[T any](label string, before, after []T, nameOf func(*T) string) (changes []string) {
	unmatched := make(map[string]*T, len(before))
	for i := range before {
		unmatched[nameOf(&before[i])] = &before[i]
	}
	for i := range after {
		name := nameOf(&after[i])
		if old := unmatched[name]; old == nil {
			changes = append(changes, label+name+" added")
		} else {
			for _, change := range differences(old, &after[i]) {
				changes = append(changes, label+name+" "+change)
			}
		}
		delete(unmatched, name)
	}
	for i := range before {
		if name := nameOf(&before[i]); unmatched[name] != nil {
			changes = append(changes, label+name+" removed")
		}
	}
	return changes
}
