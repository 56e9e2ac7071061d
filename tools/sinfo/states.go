package sinfo

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/describe"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func has(n *api.Node, flag api.NodeFlag) bool { return slices.Contains(n.Flags, flag) }

func allocated(n *api.Node) bool { return n.State == api.NodeAllocated || n.State == api.NodeMixed }

func busy(n *api.Node) bool { return allocated(n) || has(n, api.FlagCompleting) }

func draining(n *api.Node) bool { return has(n, api.FlagDrain) && busy(n) }

func drained(n *api.Node) bool { return has(n, api.FlagDrain) && !busy(n) }

func outOfService(n *api.Node) bool {
	return n.State == api.NodeDown || has(n, api.FlagDrain) || has(n, api.FlagFail)
}

// stateName is the one word that sums up a node's state, in its long and short forms.
type stateName struct{ long, short string }

func nameState(n *api.Node) stateName {
	name := baseName(n)
	suffix := ""
	switch {
	case has(n, api.FlagMaintenance) && name.short == "idle":
		return stateName{"maint", "maint"}
	case has(n, api.FlagMaintenance):
		suffix = "$"
	case has(n, api.FlagPoweringUp):
		suffix = "#"
	case has(n, api.FlagPoweringDown):
		suffix = "%"
	case has(n, api.FlagPowerDown):
		suffix = "!"
	case has(n, api.FlagPoweredDown):
		suffix = "~"
	case has(n, api.FlagNotResponding):
		suffix = "*"
	case name.short == "alloc" && has(n, api.FlagCompleting):
		suffix = "+"
	case name.short == "mix" && has(n, api.FlagPlanned):
		suffix = "-"
	case name.short == "idle" && has(n, api.FlagReserved):
		return stateName{"reserved", "resv"}
	case name.short == "idle" && has(n, api.FlagPlanned):
		return stateName{"planned", "plnd"}
	}
	return stateName{name.long + suffix, name.short + suffix}
}

func baseName(n *api.Node) stateName {
	switch {
	case draining(n):
		return stateName{"draining", "drng"}
	case drained(n):
		return stateName{"drained", "drain"}
	case has(n, api.FlagFail) && busy(n):
		return stateName{"failing", "failg"}
	case has(n, api.FlagFail):
		return stateName{"fail", "fail"}
	case n.State == api.NodeDown:
		return stateName{"down", "down"}
	case n.State == api.NodeAllocated:
		return stateName{"allocated", "alloc"}
	case has(n, api.FlagCompleting):
		return stateName{"completing", "comp"}
	case n.State == api.NodeIdle:
		return stateName{"idle", "idle"}
	case n.State == api.NodeMixed:
		return stateName{"mixed", "mix"}
	case n.State == api.NodeFuture:
		return stateName{"future", "futr"}
	}
	return stateName{"unknown", "unk"}
}

// completeState spells out the base state and every flag: "idle+drain".
func completeState(n *api.Node) string { return strings.ToLower(strings.Join(describe.States(n), "+")) }

// stateRank is the order of -S t, in which any flag outweighs the base state.
func stateRank(n *api.Node) int64 {
	bases := []api.NodeState{api.NodeUnknown, api.NodeDown, api.NodeIdle, api.NodeAllocated, api.NodeMixed, api.NodeFuture}
	flags := []api.NodeFlag{
		api.FlagReserved, api.FlagCloud, api.FlagDrain, api.FlagCompleting, api.FlagNotResponding, api.FlagPoweredDown, api.FlagFail,
		api.FlagPoweringUp, api.FlagMaintenance, api.FlagPoweringDown, api.FlagPlanned, api.FlagPowerDown,
	}
	rank := slices.Index(bases, n.State)
	for i, flag := range flags {
		if has(n, flag) {
			rank += len(bases) << i
		}
	}
	return int64(rank)
}

// stateTest is a word that -t takes, under each of its names.
type stateTest struct {
	names string
	holds func(*api.Node) bool
}

func stateTests() []stateTest {
	is := func(state api.NodeState) func(*api.Node) bool {
		return func(n *api.Node) bool { return n.State == state }
	}
	flagged := func(flag api.NodeFlag) func(*api.Node) bool {
		return func(n *api.Node) bool { return has(n, flag) }
	}
	never := func(*api.Node) bool { return false }
	return []stateTest{
		{"all", func(*api.Node) bool { return true }},
		{"allocated alloc", allocated},
		{"blocked", never},
		{"cloud", flagged(api.FlagCloud)},
		{"completing comp", flagged(api.FlagCompleting)},
		{"down", is(api.NodeDown)},
		{"drain", flagged(api.FlagDrain)},
		{"drained", drained},
		{"draining drng", draining},
		{"fail", flagged(api.FlagFail)},
		{"failing failg", func(n *api.Node) bool { return has(n, api.FlagFail) && busy(n) }},
		{"future futr", is(api.NodeFuture)},
		{"idle", is(api.NodeIdle)},
		{"invalid_reg inval", never},
		{"maint", flagged(api.FlagMaintenance)},
		{"mixed mix", is(api.NodeMixed)},
		{"no_respond not_responding", flagged(api.FlagNotResponding)},
		{"perfctrs npc", never},
		{"planned plnd", flagged(api.FlagPlanned)},
		{"power_down", flagged(api.FlagPowerDown)},
		{"powered_down", flagged(api.FlagPoweredDown)},
		{"powering_down", flagged(api.FlagPoweringDown)},
		{"powering_up power_up", flagged(api.FlagPoweringUp)},
		{"reboot_issued reboot^", never},
		{"reboot_requested reboot", never},
		{"reserved resv", flagged(api.FlagReserved)},
		{"unknown unk", is(api.NodeUnknown)},
	}
}

func stateNames() string {
	var names []string
	for _, test := range stateTests() {
		names = append(names, strings.Fields(test.names)[0])
	}
	return strings.Join(names, ",")
}

// stateFilter is the argument of -t. A node passes if it meets every test of any one entry.
type stateFilter [][]func(*api.Node) bool

func parseStates(text string) (stateFilter, error) {
	tests := stateTests()
	var filter stateFilter
	for entry := range strings.SplitSeq(text, ",") {
		var all []func(*api.Node) bool
		for word := range strings.SplitSeq(entry, "&") {
			name, negated := strings.CutPrefix(strings.ToLower(word), "~")
			i := slices.IndexFunc(tests, func(t stateTest) bool { return slices.Contains(strings.Fields(t.names), name) })
			if i < 0 {
				return nil, fmt.Errorf("Bad state string: %q\nvalid states: %s", word, stateNames())
			}
			all = append(all, func(n *api.Node) bool { return tests[i].holds(n) != negated })
		}
		filter = append(filter, all)
	}
	return filter, nil
}

func (f stateFilter) passes(n *api.Node) bool {
	for _, all := range f {
		if !slices.ContainsFunc(all, func(holds func(*api.Node) bool) bool { return !holds(n) }) {
			return true
		}
	}
	return len(f) == 0
}
