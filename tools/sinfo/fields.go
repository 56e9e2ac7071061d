package sinfo

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/columns"
	"github.com/sluice-hpc/sluice/internal/describe"
	"github.com/sluice-hpc/sluice/internal/listing"
	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/schemas/api"
)

type fields = columns.Fields[*group]

func field(letter byte, names, header, help string) columns.Field[*group] {
	return columns.Named[*group](letter, names, header, help)
}

func allFields() fields {
	return slices.Concat(partitionFields(), nodeFields(), rangeFields(), totalFields())
}

func fieldSections() []cli.Section {
	return []cli.Section{listing.FieldSection("Fields", allFields())}
}

// parseOrder reads the keys of -S, among which "#P" is the order of the configuration.
func parseOrder(keys string) (columns.Order[*group], error) {
	position := field('#', "", "", "").SortsBy(func(g *group) int64 { return int64(g.position) })
	return append(allFields(), position).ParseOrder(strings.NewReplacer("#P", "#", "#R", "#").Replace(keys))
}

func partitionFields() fields {
	text := func(of func(p *api.Partition) string) func(*group) string {
		return func(g *group) string { return of(g.partition) }
	}
	number := func(of func(p *api.Partition) int) func(*group) int64 {
		return func(g *group) int64 { return limitless(of(g.partition)) }
	}
	name := text(func(p *api.Partition) string { return p.Name })
	cpuLimit := func(n int64) string { return choose(n == math.MaxInt64, "UNLIMITED", decimal(n)) }
	return fields{
		field('P', "Partition", "PARTITION", "the partition, with `*` after the default").
			Shows(text(func(p *api.Partition) string { return p.Name + choose(p.Default, "*", "") })),
		field('R', "PartitionName", "PARTITION", "the partition's name alone").Shows(name),
		field('a', "Available", "AVAIL", "the partition's state").Shows(text(func(p *api.Partition) string { return strings.ToLower(string(p.State)) })),
		field('l', "Time", "TIMELIMIT", "the longest time limit").Measures(number(func(p *api.Partition) int { return p.MaxTime }), timeLimit),
		field('L', "DefaultTime", "DEFAULTTIME", "the default time limit").Measures(number(func(p *api.Partition) int { return p.DefaultTime }), timeLimit),
		field('s', "Size", "JOB_SIZE", "the fewest and most nodes of a job").Shows(text(jobSize)).SortsBy(number(func(p *api.Partition) int { return p.MaxNodes })),
		field('B', "MaxCPUsPerNode", "MAX_CPUS_PER_NODE", "the most CPUs that the partition uses on a node").
			Measures(number(func(p *api.Partition) int { return p.MaxCPUsPerNode }), cpuLimit),
		field('g', "Groups", "GROUPS", "the groups that may submit").Shows(text(func(p *api.Partition) string { return joinOr(p.AllowGroups, "all") })),
		field('r', "Root", "ROOT", "whether only root may submit").Shows(text(func(p *api.Partition) string { return choose(p.RootOnly, "yes", "no") })),
		field('h', "OverSubscribe Share", "OVERSUBSCRIBE", "`EXCLUSIVE` where jobs get whole nodes, or else `NO`").
			Shows(text(func(p *api.Partition) string { return choose(p.Exclusive, "EXCLUSIVE", "NO") })),
		field('M', "PreemptMode", "PREEMPT_MODE", "the configured PreemptMode").Shows(text(func(p *api.Partition) string { return cmp.Or(p.PreemptMode, "OFF") })),
		field('p', "PriorityTier Priority", "PRIO_TIER", "the partition's priority tier").Counts(number(func(p *api.Partition) int { return p.PriorityTier })),
		field('I', "PriorityJobFactor", "PRIO_JOB_FACTOR", "the partition's factor in job priority").Counts(number(func(p *api.Partition) int { return p.PriorityJobFactor })),
		field('S', "AllocNodes", "ALLOCNODES", "always `all`").Always("all"),
		field('V', "Cluster", "CLUSTER", "always `N/A`").Always(na),
	}
}

// nodeFields are the same for every node of a line.
func nodeFields() fields {
	text := func(of func(n *api.Node) string) func(*group) string {
		return func(g *group) string { return of(g.first()) }
	}
	state := func(letter byte, names, header, help string, of func(n *api.Node) string) columns.Field[*group] {
		return field(letter, names, header, help).SortsBy(func(g *group) int64 { return stateRank(g.first()) }).
			Shows(func(g *group) string { return choose(len(g.nodes) == 0, "n/a", of(g.first())) })
	}
	features := text(func(n *api.Node) string { return joinOr(n.Config.Features, null) })
	host := text(func(n *api.Node) string { return describe.Hostname(&n.Config) })
	addr := text(func(n *api.Node) string { return describe.Address(&n.Config) })
	return fields{
		state('t', "StateCompact", "STATE", "the state, in short", func(n *api.Node) string { return nameState(n).short }),
		state('T', "StateLong", "STATE", "the state", func(n *api.Node) string { return nameState(n).long }),
		state(0, "StateComplete", "STATECOMPLETE", "the base state and every flag", completeState),
		field('E', "Reason", "REASON", "why the node is out of service").Shows(text(func(n *api.Node) string { return cmp.Or(n.Reason.Text, "none") })),
		field('H', "TimeStamp", "TIMESTAMP", "when the reason was given").Measures(func(g *group) int64 { return g.first().Reason.Time }, timespec.Stamp),
		field('u', "User", "USER", "who gave the reason").Shows(text(func(n *api.Node) string { return cmp.Or(n.Reason.User, unknown) })),
		field('U', "UserLong", "USER", "the same, with the uid").Shows(text(reasonUserAndID)),
		field('n', "NodeHost", "HOSTNAMES", "the host name").Shows(host).SortsByHost(host),
		field('o', "NodeAddr", "NODE_ADDR", "the address").Shows(addr).SortsByHost(addr),
		field(0, "Port", "PORT", "the configured port").Counts(func(g *group) int64 { return int64(g.first().Config.Port) }),
		field('f', "Features", "AVAIL_FEATURES", "the features").Shows(features),
		field('b', "features_act", "ACTIVE_FEATURES", "the same as Features").Shows(features),
		field('G', "Gres", "GRES", "the generic resources").Shows(text(describe.Gres)),
		field(0, "GresUsed", "GRES_USED", "those that jobs hold").Shows(text(describe.GresUsed)),
		field(0, "AllocMem", "ALLOCMEM", "the allocated memory, in MiB").Counts(func(g *group) int64 { return g.first().AllocMem }),
		field(0, "Comment", "COMMENT", "the node's comment").Shows(text(func(n *api.Node) string { return cmp.Or(n.Config.Comment, null) })),
		field(0, "Extra", "EXTRA", "the node's extra text").Shows(text(func(n *api.Node) string { return cmp.Or(n.Config.Extra, null) })),
		field('v', "Version", "VERSION", "the agent's version").Shows(text(agentVersion)),
		field('i', "Reservation", "RESERVATION", "always empty").Always(""),
	}
}

// rangeFields may differ within a line, unless --exact is given.
func rangeFields() fields {
	size := func(letter byte, names, header, help string, m measure) columns.Field[*group] {
		return field(letter, names, header, help).Shows(m.atLeast).SortsBy(m.least)
	}
	var (
		sockets measure = func(n *api.Node) int64 { return int64(n.Config.Sockets) }
		cores   measure = func(n *api.Node) int64 { return int64(n.Config.CoresPerSocket) }
		threads measure = func(n *api.Node) int64 { return int64(n.Config.ThreadsPerCore) }
	)
	shape := func(g *group) string { return sockets.atLeast(g) + ":" + cores.atLeast(g) + ":" + threads.atLeast(g) }
	return fields{
		size('c', "CPUs", "CPUS", "CPUs on each node", func(n *api.Node) int64 { return int64(n.Config.CPUs) }),
		size('m', "Memory", "MEMORY", "memory on each node, in MiB", func(n *api.Node) int64 { return n.Config.RealMemory }),
		size('d', "Disk", "TMP_DISK", "scratch disk on each node, in MiB", func(n *api.Node) int64 { return n.Config.TmpDisk }),
		size('w', "Weight", "WEIGHT", "the scheduling weight", func(n *api.Node) int64 { return n.Config.Weight }),
		size('X', "Sockets", "SOCKETS", "sockets on each node", sockets),
		size('Y', "Cores", "CORES", "cores on each socket", cores),
		size('Z', "Threads", "THREADS", "threads on each core", threads),
		field('z', "SocketCoreThread", "S:C:T", "sockets, cores and threads").Shows(shape).SortsBy(sockets.least),
		field('O', "CPUsLoad", "CPU_LOAD", "the load average").Shows(measure(loadHundredths).between(hundredths)).SortsBy(measure(loadHundredths).least),
		field('e', "FreeMem", "FREE_MEM", "the machine's free memory, in MiB").Shows(measure(freeMemory).between(decimal)).SortsBy(measure(freeMemory).least),
	}
}

// totalFields sum up the nodes of a line.
func totalFields() fields {
	allocatedNodes := func(g *group) int64 { return int64(g.tallyNodes().allocated) }
	inUse := func(g *group) string {
		t := g.tallyNodes()
		return fmt.Sprintf("%d/%d", t.allocated, t.idle)
	}
	return fields{
		field('N', "NodeList", "NODELIST", "the nodes").Shows((*group).nodeList).
			SortsByHost(func(g *group) string { return g.first().Config.Name }).WithWholeHeader(),
		field('D', "Nodes", "NODES", "the number of nodes").Counts(func(g *group) int64 { return int64(len(g.nodes)) }),
		field('A', "NodeAI", "NODES(A/I)", "nodes as `allocated/idle`").Shows(inUse).SortsBy(allocatedNodes),
		field('F', "NodeAIOT", "NODES(A/I/O/T)", "nodes as `allocated/idle/other/total`").
			Shows(func(g *group) string { return g.tallyNodes().String() }).SortsBy(allocatedNodes),
		field('C', "CPUsState", "CPUS(A/I/O/T)", "CPUs as `allocated/idle/other/total`").
			Shows(func(g *group) string { return g.tallyCPUs().String() }).SortsBy(func(g *group) int64 { return int64(g.tallyCPUs().allocated) }),
	}
}
