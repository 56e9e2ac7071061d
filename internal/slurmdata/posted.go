package slurmdata

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// Records is a part that clients may also post.
type Records[R any] struct {
	Part[[]R]
	shape func() *shape[R]
}

func newRecords[R any](name, oldName string, build func() *shape[R]) *Records[R] {
	r := &Records[R]{shape: sync.OnceValue(build)}
	r.Part = Part[[]R]{name: name, oldName: oldName, kind: func() kind[[]R] { return list(r.shape().kind()) }}
	return r
}

// Read reads one record of the list.
func (r *Records[R]) Read(v Version, record map[string]any) (posted Posted, err error) {
	err = r.shape()[v].settings(record, "", &posted)
	return posted, err
}

// The keys of a Posted that name records, where the others are sacctmgr's settings.
const (
	KeyName         = "name"
	KeyAccount      = "account"
	KeyUser         = "user"
	KeyPartition    = "partition"
	KeyCluster      = "cluster"
	KeyCoordinators = "coordinators"
	KeyIsDefault    = "is_default"
)

// Posted is a record that a client has sent.
type Posted struct {
	// Set is keyed as in sacctmgr, with the record's names among them. An empty value is left out.
	Set     []api.Setting
	Unknown []string
}

// Take removes a setting, and returns its value.
func (p *Posted) Take(key string) (value string) {
	if i := slices.IndexFunc(p.Set, func(s api.Setting) bool { return s.Key == key }); i >= 0 {
		value = p.Set[i].Value
		p.Set = slices.Delete(p.Set, i, i+1)
	}
	return value
}

// settings gathers what a posted object sets, and names the keys that the version does not have.
func (b *branch[R]) settings(posted map[string]any, prefix string, into *Posted) error {
	for _, name := range slices.Sorted(maps.Keys(posted)) {
		child, path := b.find(name), prefix+name
		inner, isObject := posted[name].(map[string]any)
		switch {
		case child == nil:
			into.Unknown = append(into.Unknown, path)
		case posted[name] == nil:
		case child.field == nil && !isObject:
			return fmt.Errorf("%s: expected an object", path)
		case child.field == nil:
			if err := child.settings(inner, path+".", into); err != nil {
				return err
			}
		case child.field.setting != "":
			if text, err := child.field.read(posted[name]); err != nil {
				return fmt.Errorf("%s: %w", path, err)
			} else if text != "" {
				into.Set = append(into.Set, api.Setting{Key: child.field.setting, Value: text})
			}
		}
	}
	return nil
}
