package slurmconf

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const (
	topologyFile = "topology.conf"
	// maxSwitchLevels also ends a loop of switches.
	maxSwitchLevels = 16
)

// topologyDraft is TopologyPlugin and TopologyParam, and then one line of topology.conf.
type topologyDraft struct {
	api.Topology
	wanted bool

	line       api.Switch
	isBlock    bool
	blockSizes []int
}

func topologyPluginKeys() []key {
	plugin := func(name, does string, wanted, blocks bool) key {
		return honoured(name, does, bare(func(t *target) { t.topology.wanted, t.topology.Blocks = wanted, blocks }))
	}
	return []key{
		oneOf("TopologyPlugin", []key{
			plugin("topology/default", "Placement ignores the network", false, false).formerly("topology/none"),
			plugin("topology/flat", "The same", false, false),
			plugin("topology/tree", "A job goes under the lowest switch that has room", true, false),
			plugin("topology/block", "A job waits for the fewest blocks that can hold it", true, true),
		}, unsupported("Only trees and blocks are known", texts("topology/3d_torus topology/hypercube"))).
			byDefault("topology/default").shownBy(strings.ToLower),
		openListOf("TopologyParam", []key{
			honoured("TopoOptional", "A job may span nodes that no switch joins", bare(func(t *target) { t.topology.Optional = true })),
		}, notNeeded("Messages go over the bus", texts("RoutePart RouteTree")),
			unsupported("Nodes keep the order of their names, and jobs are packed", texts("Dragonfly SwitchAsNodeRank BlockAsNodeRank"))),
	}
}

var topologyKeys = sync.OnceValue(func() *table {
	return newTable(topologyFile, []key{
		honoured("SwitchName", "A switch", to(identifier, func(t *target, v string) { t.topology.line.Name = v })),
		honoured("BlockName", "A block", to(identifier, func(t *target, v string) { t.topology.line.Name, t.topology.isBlock = v, true })),
		honoured("Nodes", "The nodes of a leaf switch or a block", to(anyText, func(t *target, v string) { t.topology.line.Nodes = v })),
		honoured("Switches", "The switches beneath this one", to(anyText, func(t *target, v string) { t.topology.line.Switches = v })),
		honoured("BlockSizes", "The nodes in a block, and in each larger group of blocks; by default groups double",
			to(blockSizes, func(t *target, v []int) { t.topology.blockSizes = v })),
	}, notNeeded("Slurm does not use it either", texts("LinkSpeed")))
})

func blockSizes(text string) (sizes []int, err error) {
	for i, item := range splitList(text) {
		size, err := positive(item)
		if err != nil {
			return nil, err
		}
		if i > 0 && (size <= sizes[i-1] || size%sizes[0] != 0) {
			return nil, errors.New("each size is a larger multiple of the first")
		}
		sizes = append(sizes, size)
	}
	return sizes, nil
}

// switchLine is a switch on its way to knowing its level and all of its nodes.
type switchLine struct {
	api.Switch
	at    position
	nodes []string
	done  bool
}

func (l *loader) readTopology(slurmConf string) {
	draft, before := &l.topology, len(l.problems)
	if !draft.wanted {
		return
	}
	var switches []*switchLine
	byName := map[string]*switchLine{}
	for _, line := range l.linesBeside(slurmConf, topologyFile) {
		draft.line, draft.isBlock = api.Switch{}, false
		given := l.apply(topologyKeys(), &target{topology: draft}, line)
		s := &switchLine{Switch: draft.line, at: line[0].at}
		if s.Name == "" && given["BlockSizes"] != "" {
			continue
		}
		if err := l.checkSwitch(s, byName[s.Name]); err != nil {
			l.fail(s.at, err)
			continue
		}
		switches, byName[s.Name] = append(switches, s), s
	}
	if len(switches) == 0 && len(l.problems) == before {
		l.fail(l.at(slurmConf, 0), errors.New("TopologyPlugin needs switches or blocks in "+topologyFile))
	}
	for _, s := range switches {
		if err := s.resolve(byName, 0); err != nil {
			l.fail(s.at, err)
			return
		}
	}
	if draft.Blocks {
		switches = append(switches, groupsOf(switches, draft.blockSizes)...)
	}
	slices.SortStableFunc(switches, func(a, b *switchLine) int { return a.Level - b.Level })
	for _, s := range switches {
		s.Nodes = hostlist.Fold(s.nodes)
		draft.Switches = append(draft.Switches, s.Switch)
	}
	l.cfg.Topology = &draft.Topology
}

func (l *loader) checkSwitch(s, namesake *switchLine) (err error) {
	switch {
	case s.Name == "":
		return errors.New("a line starts with SwitchName, BlockName or BlockSizes")
	case namesake != nil:
		return fmt.Errorf("%s is already defined at %s", s.Name, namesake.at)
	case l.topology.isBlock != l.topology.Blocks:
		return errors.New("BlockName goes with topology/block, and SwitchName with topology/tree")
	case s.Nodes != "" && s.Switches != "", l.topology.isBlock && s.Switches != "":
		return errors.New("a switch has either Nodes or Switches, and a block has Nodes")
	case s.Nodes == "":
		return nil
	}
	// As in Slurm, the file may describe more nodes than the cluster has.
	if s.nodes, err = hostlist.Expand(s.Nodes); err != nil {
		return fmt.Errorf("Nodes: %w", err)
	}
	s.nodes = slices.DeleteFunc(s.nodes, func(name string) bool { _, known := l.nodeIndex[name]; return !known })
	return nil
}

func (s *switchLine) resolve(byName map[string]*switchLine, depth int) error {
	if s.done || s.Switches == "" {
		return nil
	}
	if depth > maxSwitchLevels {
		return fmt.Errorf("Switches: they form a loop, or have more than %d levels", maxSwitchLevels)
	}
	names, err := hostlist.Expand(s.Switches)
	if err != nil {
		return fmt.Errorf("Switches: %w", err)
	}
	for _, name := range names {
		child := byName[name]
		if child == nil {
			return fmt.Errorf("Switches: there is no switch %.40s", name)
		}
		if err := child.resolve(byName, depth+1); err != nil {
			return err
		}
		s.Level, s.nodes = max(s.Level, child.Level+1), append(s.nodes, child.nodes...)
	}
	s.nodes, s.done = withoutRepeats(s.nodes), true
	return nil
}

func withoutRepeats(names []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(names, func(name string) bool {
		repeat := seen[name]
		seen[name] = true
		return repeat
	})
}

// groupsOf joins neighbouring blocks, level by level, until one group has them all.
func groupsOf(blocks []*switchLine, sizes []int) (groups []*switchLine) {
	for level, width := 1, 1; width < len(blocks); level++ {
		switch {
		case len(sizes) == 0:
			width *= 2
		case level < len(sizes):
			width = sizes[level] / sizes[0]
		default:
			width = len(blocks)
		}
		for some := range slices.Chunk(blocks, width) {
			group := &switchLine{Switch: api.Switch{Level: level}}
			var names []string
			for _, block := range some {
				names, group.nodes = append(names, block.Name), append(group.nodes, block.nodes...)
			}
			group.Switches = hostlist.Fold(names)
			group.Name, groups = group.Switches, append(groups, group)
		}
	}
	return groups
}
