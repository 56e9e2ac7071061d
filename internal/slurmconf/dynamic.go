package slurmconf

import (
	"errors"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const maxDynamicKeyBytes = 4096

// DynamicNodes makes nodes that no file lists, from the keys of a NodeName line. Those of found count unless keys gives CPUs or the same key.
func DynamicNodes(cfg *api.Config, names, found, keys string) ([]api.NodeConfig, error) {
	if len(keys) > maxDynamicKeyBytes || strings.ContainsAny(keys, "\r\n") || strings.ContainsAny(names, " \t\r\n\"") {
		return nil, api.Errorf(api.CodeInvalidConfig, "a node's keys are one line of at most %d bytes", maxDynamicKeyBytes)
	}
	l := newLoader()
	lines := newSource(&l.report).readText("the node", "NodeName=DEFAULT "+found+"\nNodeName="+names+" "+keys)
	if len(lines) == 2 && slices.ContainsFunc(lines[1], func(p pair) bool { return p.lowerKey() == "cpus" || p.lowerKey() == "procs" }) {
		lines[0] = slices.DeleteFunc(lines[0], func(p pair) bool { return p.lowerKey() != nodeLine && p.lowerKey() != "realmemory" })
	}
	l.readNodes(lines)
	err := l.err()
	if err == nil && len(l.cfg.Nodes) == 0 {
		err = errors.New("NodeName: the name is missing")
	}
	if i := slices.IndexFunc(l.findings, func(f Finding) bool { return f.Class == ClassUnsupported }); err == nil && i >= 0 {
		err = errors.New(l.findings[i].Key + " is not supported: " + l.findings[i].Reason)
	}
	if err != nil {
		return nil, refusal(err)
	}
	for i := range cfg.Nodes {
		if _, taken := l.nodeIndex[cfg.Nodes[i].Name]; taken {
			return nil, api.Errorf(api.CodeInvalidNode, "%s exists already", cfg.Nodes[i].Name)
		}
	}
	for i := range l.cfg.Nodes {
		l.cfg.Nodes[i].Dynamic = true
	}
	return l.cfg.Nodes, nil
}

// noteDynamicMembers remembers how a partition's list of nodes would take dynamic ones.
func noteDynamicMembers(cfg *api.Config, partition *api.Partition, list string) {
	names, _ := hostlist.Expand(list) // Its reader reports a bad one.
	partition.TakesAll, partition.TakesFeatures = slices.ContainsFunc(names, isAll), nil
	for _, set := range cfg.NodeSets {
		if set.Feature != "" && slices.Contains(names, set.Name) {
			partition.TakesFeatures = append(partition.TakesFeatures, set.Feature)
		}
	}
}
