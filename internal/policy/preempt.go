package policy

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// Preemption is how a member's jobs stand in preemption.
type Preemption struct {
	// Mode is empty if they are never preempted.
	Mode api.PreemptMode
	// The times are seconds.
	Grace, Exempt int
	// Rank orders victims: the lowest go first.
	Rank int64
	// Depth is the longest chain of QOS that theirs preempts. Deeper jobs are scheduled first, or one
	// could wait behind the very jobs that it may preempt.
	Depth int
}

// ModeIn finds the mode in the words of a PreemptMode, or "" for none.
func ModeIn(words string) api.PreemptMode {
	for word := range strings.SplitSeq(strings.ToUpper(words), ",") {
		if mode := api.PreemptMode(word); mode == api.PreemptCancel || mode == api.PreemptRequeue || mode == api.PreemptSuspend {
			return mode
		}
	}
	return ""
}

func (l *Ledger) preemptionOf(key Key) (p Preemption) {
	if key.Pilot {
		return Preemption{Mode: api.PreemptCancel, Rank: -1, Depth: -1}
	}
	config, partition, qos := &l.site.Config.Preempt, l.site.Partition(key.Partition), l.book.QOS(key.QOS)
	if p.Exempt = config.ExemptTime; qos != nil && qos.PreemptExemptTime != nil {
		p.Exempt = *qos.PreemptExemptTime
	}
	orClusters := func(words string) api.PreemptMode {
		if strings.EqualFold(words, "OFF") {
			return ""
		}
		return cmp.Or(ModeIn(words), ModeIn(config.Mode))
	}
	switch {
	case config.By == api.PreemptByPartition && partition != nil:
		p.Mode, p.Grace, p.Rank = orClusters(partition.PreemptMode), partition.GraceTime, int64(partition.PriorityTier)
	case config.By == api.PreemptByQOS && qos != nil:
		p.Mode, p.Grace, p.Rank, p.Depth = orClusters(qos.PreemptMode), qos.GraceTime, qos.Priority, l.book.preemptDepth[qos.Name]
	default:
		return Preemption{}
	}
	if p.Mode == api.PreemptSuspend {
		p.Grace, p.Exempt = 0, 0
	}
	return p
}

// MayPreempt reports whether any job could have to make way for the member's.
func (m *Member) MayPreempt() bool {
	if m.Pilot || m.ledger.pilots > 0 {
		return !m.Pilot
	}
	switch l := m.ledger; l.site.Config.Preempt.By {
	case api.PreemptByPartition:
		return slices.ContainsFunc(l.site.Config.Partitions, func(p api.Partition) bool { return int64(p.PriorityTier) < m.Preemption.Rank })
	case api.PreemptByQOS:
		return m.Preemption.Depth > 0 || m.preemptsWithin()
	}
	return false
}

func (m *Member) preemptsWithin() bool {
	qos := m.ledger.book.QOS(m.QOS)
	return qos != nil && strings.Contains(strings.ToUpper(qos.PreemptMode+m.ledger.site.Config.Preempt.Mode), "WITHIN")
}

// Preempts reports whether the member's jobs may take the place of the other's. outranks is asked
// only within one QOS, where the jobs' own priorities decide.
func (m *Member) Preempts(other *Member, outranks func() bool) bool {
	switch qos := m.ledger.book.QOS(m.QOS); {
	case other.Preemption.Mode == "" || m.Pilot:
		return false
	case other.Pilot:
		return true
	case m.ledger.site.Config.Preempt.By == api.PreemptByPartition:
		return m.Preemption.Rank > other.Preemption.Rank
	case m.QOS == other.QOS:
		return m.preemptsWithin() && outranks()
	default:
		return qos != nil && slices.Contains(qos.Preempt, other.QOS)
	}
}

// measurePreemption finds the longest chain beneath each QOS, and one that preempts itself if there is any.
func measurePreemption(all map[string]*api.QOS) (depths map[string]int, loop string) {
	const open = -1
	depths = map[string]int{}
	var visit func(name string) int
	visit = func(name string) int {
		if depth, seen := depths[name]; seen || all[name] == nil {
			if depth == open {
				loop = name
			}
			return max(depth, 0)
		}
		depth := 0
		depths[name] = open
		for _, victim := range all[name].Preempt {
			depth = max(depth, visit(victim)+1)
		}
		depths[name] = depth
		return depth
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		visit(name)
	}
	return depths, loop
}
