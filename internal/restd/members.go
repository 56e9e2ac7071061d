package restd

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/sluice-hpc/sluice/internal/slurmdata"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// objects reads a key whose value is an object, or a list of them.
func objects(in map[string]any, key string) (all []map[string]any, err error) {
	items, isList := in[key].([]any)
	if !isList && in[key] != nil {
		items = []any{in[key]}
	}
	for _, item := range items {
		object, isObject := item.(map[string]any)
		if !isObject {
			return nil, unparsable("%s: expected objects", key)
		}
		all = append(all, object)
	}
	return all, nil
}

// member is a key that a posted object may have, and the key under which a command takes it.
type member struct {
	name, key string
	read      slurmdata.Reader
}

// readMembers gives the values that are set. It warns of the other keys that ask for something.
func (c *call) readMembers(object map[string]any, members []member) (map[string]api.Value, error) {
	set := map[string]api.Value{}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		i := slices.IndexFunc(members, func(m member) bool { return m.name == name })
		if i < 0 {
			c.ignore(name, object[name])
			continue
		}
		text, err := members[i].read(object[name])
		if err != nil {
			return nil, unparsable("%s: %v", name, err)
		}
		if text != "" {
			set[members[i].key] = api.Value(text)
		}
	}
	return set, nil
}

func (c *call) ignore(name string, value any) {
	if !asksNothing(value) && !slices.Contains([]string{"meta", "errors", "warnings"}, name) {
		c.warn("%.60q is not supported, and was ignored", name)
	}
}

// asksNothing is true of the values that generated clients fill in for what their user left out.
func asksNothing(value any) bool {
	switch value := value.(type) {
	case []any:
		return !slices.ContainsFunc(value, func(item any) bool { return !asksNothing(item) })
	case map[string]any:
		return value["set"] == false || asksNothing(slices.Collect(maps.Values(value)))
	}
	return value == nil || value == false || value == "" || value == json.Number("0") || value == "NOT_SET"
}

// take removes a value.
func take(set map[string]api.Value, key string) string {
	value := set[key]
	delete(set, key)
	return string(value)
}

// single describes a body with one string.
func single(name string) func() []member {
	return func() []member { return []member{{name, name, slurmdata.ReadText}} }
}

// only reads the one member that a body must have.
func (c *call) only(members []member) (string, error) {
	set, err := c.readMembers(c.body, members)
	if err == nil && len(set) == 0 {
		err = unparsable("%s is missing", members[0].name)
	}
	return string(set[members[0].key]), err
}
