package slurmconf

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// NewPartition returns a partition with no nodes and Slurm's defaults.
func NewPartition(name string) api.Partition {
	partition := api.Partition{Name: name}
	partitionKeys().setDefaults(&target{partition: &partition})
	return partition
}

// ValidName reports whether a partition may have this name.
func ValidName(name string) bool {
	_, err := identifier(name)
	return err == nil && !strings.EqualFold(name, "DEFAULT")
}

func (l *loader) readPartitions(lines [][]pair) {
	defaults := NewPartition("")
	defaults.PreemptMode = setting(l.cfg, "PreemptMode")
	defaults.DisableRootJobs = setting(l.cfg, "DisableRootJobs") == "Yes"
	definedAt := map[string]position{}
	for _, line := range lines {
		partition, at := defaults, line[0].at
		given := l.apply(partitionKeys(), &target{cfg: l.cfg, partition: &partition}, line)
		if isDefault(line) {
			defaults = partition
			continue
		}
		if _, named := given["PartitionName"]; !named {
			continue
		}
		if first, exists := definedAt[partition.Name]; exists {
			l.fail(at, fmt.Errorf("PartitionName: %s is already defined at %s", partition.Name, first))
			continue
		}
		if err := checkPartition(&partition); err != nil {
			l.fail(at, err)
		}
		if defaultTimeTooLong(&partition) {
			partition.DefaultTime = 0
			l.note(at, partitionKeys().section, "DefaultTime", verdict{ClassUnsupported, "It is above MaxTime, so MaxTime is used, as in Slurm"})
		}
		if partition.Default {
			for i := range l.cfg.Partitions {
				l.cfg.Partitions[i].Default = false
			}
		}
		definedAt[partition.Name] = at
		l.cfg.Partitions = append(l.cfg.Partitions, partition)
	}
	for _, partition := range l.cfg.Partitions {
		if _, exists := definedAt[partition.Alternate]; !exists && partition.Alternate != "" {
			l.fail(definedAt[partition.Name], fmt.Errorf("Alternate: there is no partition %.40s", partition.Alternate))
		}
	}
}

func checkPartition(p *api.Partition) error {
	if p.MaxNodes != api.Unlimited && p.MinNodes > p.MaxNodes {
		return fmt.Errorf("MinNodes: %d is above MaxNodes=%d", p.MinNodes, p.MaxNodes)
	}
	return nil
}

func defaultTimeTooLong(p *api.Partition) bool {
	return p.MaxTime != api.Unlimited && (p.DefaultTime > p.MaxTime || p.DefaultTime == api.Unlimited)
}

// SetPartition changes p as "scontrol update" does, or returns an *api.Error and leaves it alone.
// The keys are those of a PartitionName line. A list is added to with a key such as "Nodes+", and
// taken from with "Nodes-". Unlike a file, a request for something unsupported is refused.
// Keeping to one default partition is for the caller.
func SetPartition(cfg *api.Config, p *api.Partition, set map[string]api.Value) error {
	if !ValidName(p.Name) {
		return api.ErrInvalidPartition
	}
	changed := *p
	changed.PreemptMode = cmp.Or(p.PreemptMode, setting(cfg, "PreemptMode"))
	for _, name := range slices.Sorted(maps.Keys(set)) {
		if err := setPartitionKey(&target{cfg: cfg, partition: &changed}, name, string(set[name])); err != nil {
			return refusal(err)
		}
	}
	if changed.Name != p.Name {
		return refusal(errors.New("a partition cannot be renamed"))
	}
	isAlternate := func(other api.Partition) bool { return other.Name == changed.Alternate }
	if changed.Alternate != p.Alternate && changed.Alternate != "" && !slices.ContainsFunc(cfg.Partitions, isAlternate) {
		return api.ErrInvalidPartition.WithDetail("Alternate: there is no partition %.40s", changed.Alternate)
	}
	if err := checkPartition(&changed); err != nil {
		return refusal(err)
	}
	if defaultTimeTooLong(&changed) {
		if changed.DefaultTime != p.DefaultTime {
			return refusal(errors.New("DefaultTime: it is above MaxTime"))
		}
		changed.DefaultTime = changed.MaxTime
	}
	*p = changed
	return nil
}

func refusal(err error) error {
	if already, ok := errors.AsType[*api.Error](err); ok {
		return already
	}
	if unknown, ok := errors.AsType[unknownNodesError](err); ok {
		return api.ErrInvalidNode.WithDetail("%v", unknown)
	}
	return api.Errorf(api.CodeInvalidConfig, "%v", err)
}

func setPartitionKey(into *target, name, value string) error {
	plain := strings.TrimRight(name, "+-")
	k := partitionKeys().find(plain)
	if k == nil {
		return unknownKey(partitionKeys(), plain)
	}
	if operator := name[len(plain):]; operator != "" {
		var err error
		if value, err = editList(into, k.name, operator == "+", value); err != nil {
			return err
		}
	}
	outcomes, err := k.set(into, cmp.Or(value, k.def))
	for _, o := range outcomes {
		if o.class == ClassUnsupported {
			return api.Errorf(api.CodeUnsupported, "%s is not supported", o.name).WithDetail("%s", o.reason)
		}
	}
	return err
}

// editList returns the value of a list after adding items to it, or taking them out.
func editList(into *target, key string, add bool, value string) (string, error) {
	p, items := into.partition, splitList(value)
	current, isList := map[string][]string{
		"AllowGroups": p.AllowGroups, "AllowAccounts": p.AllowAccounts, "DenyAccounts": p.DenyAccounts,
		"AllowQos": p.AllowQOS, "DenyQos": p.DenyQOS,
	}[key]
	if key == "Nodes" {
		var errCurrent, errItems error
		current, errCurrent = hostlist.Expand(p.Nodes)
		items, errItems = resolveNodes(into.cfg, value)
		if err := cmp.Or(errCurrent, errItems); err != nil {
			return "", err
		}
	} else if !isList {
		return "", fmt.Errorf("%s is not a list, so it takes no += or -=", key)
	}
	// The names of accounts and QOS match in any letter case.
	fold := strings.ToLower
	if key == "Nodes" || key == "AllowGroups" {
		fold = func(name string) string { return name }
	}
	named := map[string]bool{}
	for _, item := range items {
		named[fold(item)] = true
	}
	kept := slices.DeleteFunc(slices.Clone(current), func(item string) bool { return named[fold(item)] })
	if add {
		kept = append(kept, items...)
	}
	if len(kept) == 0 && len(current) > 0 && strings.HasPrefix(key, "Allow") {
		return "", fmt.Errorf("%s: an empty list would allow all; set it to ALL if that is meant", key)
	}
	return strings.Join(kept, ","), nil
}
