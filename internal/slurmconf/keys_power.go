package slurmconf

import (
	"errors"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func powerKeys() []key {
	program := func(name, does string, in func(*api.PowerConfig) *string) key {
		return honoured(name, does, to(programPath, func(t *target, v string) { *in(&t.cfg.Power) = v }))
	}
	times := powerTimeKeys("", func(t *target) *api.PowerTimes { return &t.cfg.Power.Times })
	return []key{
		program("ResumeProgram", "[Powers nodes up](cloud.md). Its argument is a hostlist", func(c *api.PowerConfig) *string { return &c.ResumeProgram }),
		program("SuspendProgram", "Powers nodes down. Both programs are needed", func(c *api.PowerConfig) *string { return &c.SuspendProgram }),
		program("ResumeFailProgram", "Runs for nodes that did not come up, in place of SuspendProgram", func(c *api.PowerConfig) *string { return &c.ResumeFailProgram }),
		times[0].byDefault("INFINITE"), times[1].byDefault("60").in("sec"), times[2].byDefault("30").in("sec"),
		honoured("ResumeRate", "The most nodes powered up in a minute; 0 is any number", to(count, func(t *target, v int) { t.cfg.Power.ResumeRate = v })).byDefault("300").in("nodes/min"),
		honoured("SuspendRate", "The same for powering down", to(count, func(t *target, v int) { t.cfg.Power.SuspendRate = v })).byDefault("60").in("nodes/min"),
		honoured("SuspendExcNodes", "Nodes and node sets that stay up when idle. `n[1-9]:2` keeps two idle ones of those",
			to(excludedNodes, func(t *target, v []api.ExcludedNodes) { t.cfg.Power.ExcludedNodes = v })),
		honoured("SuspendExcParts", "Partitions whose nodes stay up", to(list, func(t *target, v []string) { t.cfg.Power.ExcludedPartitions = v })),
		honoured("SuspendExcStates", "States in which nodes stay up: CLOUD, DOWN, DRAIN, DYNAMIC_NORM, FAIL or NOT_RESPONDING. Reserved nodes always do",
			to(excludedStates, func(t *target, v []string) { t.cfg.Power.ExcludedStates = v })),
	}
}

func powerTimeKeys(note string, in func(*target) *api.PowerTimes) []key {
	return []key{
		honoured("SuspendTime", "Idle seconds after which a node is powered down"+note, to(idleSeconds, func(t *target, v int) { in(t).Idle = v })),
		honoured("ResumeTimeout", "Seconds within which a node must register once ResumeProgram has ended"+note, to(count, func(t *target, v int) { in(t).Resume = v })),
		honoured("SuspendTimeout", "Seconds after SuspendProgram before a node can be used again"+note, to(count, func(t *target, v int) { in(t).Suspend = v })),
	}
}

func idleSeconds(text string) (int, error) {
	if strings.EqualFold(text, "NONE") || isUnlimited(text) {
		return api.Unlimited, nil
	}
	seconds, err := count(text)
	return max(seconds, 1), err
}

func excludedNodes(text string) (all []api.ExcludedNodes, err error) {
	for text != "" && err == nil {
		var next api.ExcludedNodes
		var number string
		next.Nodes, text, _ = strings.Cut(text, ":")
		if number, text, _ = strings.Cut(text, ","); number != "" {
			next.Count, err = positive(number)
		}
		_, bad := hostlist.Expand(next.Nodes)
		all, err = append(all, next), errors.Join(err, bad)
	}
	return all, err
}

// resolveExcludedNodes puts their nodes in place of the node sets in SuspendExcNodes. Other names stay, as they may be of dynamic nodes.
func (l *loader) resolveExcludedNodes() {
	for i, excluded := range l.cfg.Power.ExcludedNodes {
		names, _ := hostlist.Expand(excluded.Nodes) // Its reader has checked it.
		for _, set := range l.cfg.NodeSets {
			if at := slices.Index(names, set.Name); at >= 0 {
				members, _ := resolveNodes(l.cfg, set.Name) // So has that of the set.
				names = withoutRepeats(slices.Replace(names, at, at+1, members...))
				l.cfg.Power.ExcludedNodes[i].Nodes = hostlist.Fold(names)
			}
		}
	}
}

func excludedStates(text string) ([]string, error) {
	states := splitList(strings.ToUpper(text))
	for _, state := range states {
		if _, err := word("CLOUD", "DOWN", "DRAIN", "DYNAMIC_NORM", "FAIL", "NOT_RESPONDING", "MAINTENANCE", "RESERVED")(state); err != nil {
			return nil, err
		}
	}
	return states, nil
}
