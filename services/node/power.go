package node

import (
	"cmp"
	"slices"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/internal/writer"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// powerTerms is what the cluster and its partitions say of one node.
type powerTerms struct {
	api.PowerTimes
	capped bool
}

// termsOf takes the longest of the times that a node's partitions give, as Slurm does.
func termsOf(state *cluster.State, now int64) []powerTerms {
	config, terms := &state.Config().Power, make([]powerTerms, len(state.Nodes))
	longer := func(a, b int) int {
		if a == api.Unlimited || b == api.Unlimited {
			return api.Unlimited
		}
		return max(a, b)
	}
	for _, partition := range state.Site.Partitions {
		own, spent := partition.PowerTimes, 0.0
		if slices.Contains(config.ExcludedPartitions, partition.Name) {
			own.Idle = api.Unlimited
		}
		for i := 0; partition.SpendingCap > 0 && i < len(partition.NodeIndexes); i++ {
			spent += state.Spent(partition.NodeIndexes[i], now)
		}
		for _, i := range partition.NodeIndexes {
			t := &terms[i]
			t.PowerTimes = api.PowerTimes{Idle: longer(t.Idle, own.Idle), Resume: max(t.Resume, own.Resume), Suspend: max(t.Suspend, own.Suspend)}
			t.capped = t.capped || partition.SpendingCap > 0 && spent >= partition.SpendingCap
		}
	}
	for i := range terms {
		t := &terms[i]
		t.PowerTimes = api.PowerTimes{Idle: cmp.Or(t.Idle, config.Times.Idle), Resume: cmp.Or(t.Resume, config.Times.Resume), Suspend: cmp.Or(t.Suspend, config.Times.Suspend)}
	}
	return terms
}

// DecidePower logs the changes of power that time has brought.
func DecidePower(state *cluster.State, now int64, round *writer.Round) {
	if !state.Config().Power.Enabled() {
		return
	}
	var leaving, off, late, capped, freed []string
	terms, kept := termsOf(state, now), keptUp(state)
	for i, node := range state.Nodes {
		p, t := &node.Power, terms[i]
		idleLong := t.Idle != api.Unlimited && node.LastBusy != 0 && now-node.LastBusy > int64(t.Idle) && !kept[node.Name]
		reserved, _ := state.Reserved(i)
		switch {
		case p.Owed != "":
		case p.Stage == events.On && node.Idle() && (p.Asked || idleLong && !reserved):
			leaving = append(leaving, node.Name)
		case p.Stage == events.PoweringDown && now-p.Since >= int64(t.Suspend):
			off = append(off, node.Name)
		case p.Stage == events.PoweringUp && now-p.Since > int64(t.Resume):
			late = append(late, node.Name)
		}
		if t.capped && !p.Capped {
			capped = append(capped, node.Name)
		} else if p.Capped && !t.capped {
			freed = append(freed, node.Name)
		}
	}
	add := func(nodes []string, event events.Event) {
		if len(nodes) > 0 {
			round.Add(event)
		}
	}
	add(leaving, &events.NodesPowered{Nodes: leaving, Power: events.PoweringDown})
	add(off, &events.NodesPowered{Nodes: off, Power: events.PoweredDown})
	add(late, &events.NodesPowered{Nodes: late, Power: events.PoweringDown, TimedOut: true})
	add(capped, &events.NodesCapped{Nodes: capped, Capped: true})
	add(freed, &events.NodesCapped{Nodes: freed})
}

// keptUp names the nodes that idleness does not power down.
func keptUp(state *cluster.State) map[string]bool {
	config, kept := &state.Config().Power, map[string]bool{}
	for _, excluded := range config.ExcludedNodes {
		names, _ := hostlist.Expand(excluded.Nodes) // The configuration's reader has made it.
		if excluded.Count > 0 {
			names = slices.DeleteFunc(names, func(name string) bool {
				node := state.Node(name)
				return node == nil || node.Power.Stage != events.On || !node.InService() || !node.Idle()
			})
			names = names[:min(len(names), excluded.Count)]
		}
		for _, name := range names {
			kept[name] = true
		}
	}
	in := func(name string) bool { return slices.Contains(config.ExcludedStates, name) }
	for i, node := range state.Nodes {
		configured := &state.Config().Nodes[i]
		if node.Down && in("DOWN") || node.Drain && in("DRAIN") || node.Fail && in("FAIL") || node.Lost && in("NOT_RESPONDING") ||
			configured.Dynamic && in("DYNAMIC_NORM") || configured.State == string(api.FlagCloud) && in("CLOUD") {
			kept[node.Name] = true
		}
	}
	return kept
}

// powerCall is a program to run for some nodes, within so many seconds.
type powerCall struct {
	program events.PowerProgram
	nodes   []string
	timeout int
}

// pace remembers when nodes were passed to a program in the last minute.
type pace []int64

// allows takes one node's place under a rate, if there is any.
func (p *pace) allows(rate int, now int64) bool {
	for len(*p) > 0 && (*p)[0] <= now-60 {
		*p = (*p)[1:]
	}
	if rate > 0 && len(*p) >= rate {
		return false
	}
	*p = append(*p, now)
	return true
}

// powerCalls groups the nodes that are owed a program and are not busy with one. One that failed waits for SuspendTimeout.
func (c *Core) powerCalls(state *cluster.State, now int64, busy map[string]bool) (calls []powerCall) {
	config := &state.Config().Power
	if !config.Enabled() {
		return nil
	}
	terms := termsOf(state, now)
	for _, program := range []events.PowerProgram{events.ResumeProgram, events.ResumeFailProgram, events.SuspendProgram} {
		call := powerCall{program: program}
		for i, node := range state.Nodes {
			p, timeout, rate, pace := &node.Power, terms[i].Suspend, config.SuspendRate, &c.suspended
			if program == events.ResumeProgram {
				timeout, rate, pace = terms[i].Resume, config.ResumeRate, &c.resumed
			}
			if p.Owed == program && !busy[node.Name] && (p.Failure == "" || now-p.Since > int64(timeout)) && pace.allows(rate, now) {
				call.nodes, call.timeout = append(call.nodes, node.Name), max(call.timeout, timeout)
			}
		}
		if len(call.nodes) > 0 {
			calls = append(calls, call)
		}
	}
	return calls
}
