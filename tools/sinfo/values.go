package sinfo

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// What Slurm prints for a value that is not there.
const (
	null    = "(null)"
	na      = "N/A"
	unknown = "Unknown"
)

// tally counts nodes or CPUs by what they are doing.
type tally struct{ allocated, idle, other int }

func (t tally) String() string {
	return fmt.Sprintf("%d/%d/%d/%d", t.allocated, t.idle, t.other, t.allocated+t.idle+t.other)
}

func (g *group) tallyNodes() tally {
	var t tally
	for _, n := range g.nodes {
		switch {
		case busy(n):
			t.allocated++
		case n.State == api.NodeIdle && !outOfService(n):
			t.idle++
		default:
			t.other++
		}
	}
	return t
}

func (g *group) tallyCPUs() tally {
	var t tally
	for _, n := range g.nodes {
		t.allocated += n.AllocCPUs
		if rest := n.Config.CPUs - n.AllocCPUs; outOfService(n) || n.State == api.NodeFuture {
			t.other += rest
		} else {
			t.idle += rest
		}
	}
	return t
}

func (g *group) nodeList() string {
	names := make([]string, len(g.nodes))
	for i, n := range g.nodes {
		names[i] = n.Config.Name
	}
	return hostlist.FoldSorted(names)
}

// measure is a number that differs between the nodes of one line.
type measure func(*api.Node) int64

// unmeasured stands for a reading that a node has not reported.
const unmeasured = math.MaxInt64

func (m measure) bounds(g *group) (least, most int64) {
	least = m(g.first())
	most = least
	for _, n := range g.nodes {
		least, most = min(least, m(n)), max(most, m(n))
	}
	return least, most
}

func (m measure) least(g *group) int64 {
	least, _ := m.bounds(g)
	return least
}

// atLeast prints "8", or "8+" if some nodes have more.
func (m measure) atLeast(g *group) string {
	least, most := m.bounds(g)
	if least == most {
		return decimal(least)
	}
	return decimal(least) + "+"
}

// between prints a reading, or the lowest and highest: "0.50-1.25".
func (m measure) between(format func(int64) string) func(*group) string {
	text := func(reading int64) string {
		if reading == unmeasured {
			return na
		}
		return format(reading)
	}
	return func(g *group) string {
		least, most := m.bounds(g)
		if least == most {
			return text(least)
		}
		return text(least) + "-" + text(most)
	}
}

func loadHundredths(n *api.Node) int64 {
	if n.Load == nil {
		return unmeasured
	}
	return int64(math.Round(n.Load.CPULoad * 100))
}

func freeMemory(n *api.Node) int64 {
	if n.Load == nil {
		return unmeasured
	}
	return n.Load.FreeMem
}

func decimal(n int64) string { return strconv.FormatInt(n, 10) }

func hundredths(n int64) string { return fmt.Sprintf("%d.%02d", n/100, n%100) }

// limitless lets api.Unlimited sort last.
func limitless(n int) int64 {
	if n == api.Unlimited {
		return math.MaxInt64
	}
	return int64(n)
}

func timeLimit(minutes int64) string {
	switch minutes {
	case 0:
		return "n/a"
	case math.MaxInt64:
		return "infinite"
	}
	return timespec.Short(minutes * 60)
}

func jobSize(p *api.Partition) string {
	switch least := max(p.MinNodes, 1); p.MaxNodes {
	case api.Unlimited:
		return fmt.Sprintf("%d-infinite", least)
	case least:
		return strconv.Itoa(least)
	default:
		return fmt.Sprintf("%d-%d", least, p.MaxNodes)
	}
}

func choose(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

func joinOr(items []string, none string) string { return cmp.Or(strings.Join(items, ","), none) }

func reasonUserAndID(n *api.Node) string {
	if n.Reason.User == "" {
		return unknown
	}
	return fmt.Sprintf("%s(%d)", n.Reason.User, n.Reason.UID)
}

func agentVersion(n *api.Node) string {
	if n.Machine == nil {
		return na
	}
	return cmp.Or(n.Machine.Version, na)
}
