package roster

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/keyword"
	"github.com/sluice-hpc/sluice/internal/textfile"
	"github.com/sluice-hpc/sluice/internal/tres"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// maxDumpLines is about what one request can carry.
const maxDumpLines = 100_000

// ReadDump reads what "sacctmgr dump" writes. It puts the QOS first and the coordinators last, so that each finds what it names.
func ReadDump(r io.Reader) ([]api.AccountChange, error) {
	var qos, tree, coordinators []api.AccountChange
	parent := api.RootAccount
	err := textfile.EachLine(r, func(number int, line string) error {
		if line[0] == '#' {
			return nil
		}
		kind, name, set, err := splitRecord(line)
		change := api.AccountChange{Verb: api.Ensure, Entity: api.Entity(strings.ToLower(kind)), Line: number}
		partitions, coordinated := takeList(&set, "Partition"), takeList(&set, "Coordinator")
		switch change.Set = set; {
		case err != nil:
			return err
		case len(qos)+len(tree) >= maxDumpLines:
			return fmt.Errorf("a dump may have %d records", maxDumpLines)
		case change.Entity == "parent":
			parent = name
			return nil
		case change.Entity == api.EntityQOS:
			change.Where.QOS = []string{name}
			qos = append(qos, change)
			return nil
		case change.Entity == api.EntityAccount:
			change.Where.Accounts, change.Set = []string{name}, append(change.Set, api.Setting{Key: "Parent", Value: parent})
		case change.Entity == api.EntityUser:
			change.Where = api.RecordFilter{Users: []string{name}, Accounts: []string{parent}, Partitions: partitions}
		case change.Entity != api.EntityCluster:
			return fmt.Errorf("a line starts with QOS, Cluster, Parent, Account or User, and not with %.40q", kind)
		}
		if tree = append(tree, change); len(coordinated) > 0 {
			where := api.RecordFilter{Users: []string{name}, Accounts: coordinated}
			coordinators = append(coordinators, api.AccountChange{Verb: api.Ensure, Entity: api.EntityCoordinator, Where: where, Line: number})
		}
		return nil
	})
	if err == nil && len(qos)+len(tree) == 0 {
		err = errors.New("it has no records")
	}
	return slices.Concat(qos, tree, coordinators), err
}

func takeList(set *[]api.Setting, key string) (items []string) {
	*set = slices.DeleteFunc(*set, func(one api.Setting) bool {
		if strings.EqualFold(one.Key, key) {
			items = append(items, split(one.Value)...)
		}
		return strings.EqualFold(one.Key, key)
	})
	return items
}

// splitRecord reads Kind - 'name':Key=value:...
func splitRecord(line string) (kind, name string, set []api.Setting, err error) {
	kind, rest, found := strings.Cut(line, "-")
	pieces, closed := splitColons(rest)
	if !found || !closed {
		return "", "", nil, errors.New("expected Kind - 'name':Key=value, with every quotation mark closed")
	}
	for _, piece := range pieces[1:] {
		key, value, hasValue := strings.Cut(piece, "=")
		switch last := len(set) - 1; {
		case piece == "":
		case last >= 0 && (!hasValue || awaitsType(set[last].Value)):
			set[last].Value += ":" + piece // Slurm does not quote 1:00:00, or gres/gpu:a100=2.
		case !hasValue:
			return "", "", nil, fmt.Errorf("expected Key=value, and not %.40q", piece)
		default:
			set = append(set, api.Setting{Key: strings.TrimSpace(key), Value: strings.TrimSpace(value)})
		}
	}
	for i := range set {
		set[i].Value = keyword.Unquoted(set[i].Value)
	}
	// Slurm writes this for a user who has lost their default account.
	set = slices.DeleteFunc(set, func(s api.Setting) bool { return s.Value == "(null)" })
	return strings.TrimSpace(kind), keyword.Unquoted(pieces[0]), set, nil
}

func awaitsType(value string) bool {
	last := value[strings.LastIndexByte(value, ',')+1:]
	return strings.HasPrefix(last, tres.GresPrefix) && !strings.ContainsAny(last, `='"`)
}

func splitColons(text string) (pieces []string, closed bool) {
	var quote rune
	start := 0
	for i, r := range text {
		switch {
		case r == quote:
			quote = 0
		case quote != 0:
		case r == '\'' || r == '"':
			quote = r
		case r == ':':
			pieces, start = append(pieces, strings.TrimSpace(text[start:i])), i+1
		}
	}
	return append(pieces, strings.TrimSpace(text[start:])), quote == 0
}
