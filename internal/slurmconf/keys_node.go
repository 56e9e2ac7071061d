package slurmconf

import (
	"sync"

	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/schemas/api"
)

var nodeKeys = sync.OnceValue(func() *table {
	size := between(1, maxNodeCPUs)
	return newTable("NodeName",
		[]key{
			honoured("NodeName", "A hostlist of the nodes' names, or DEFAULT",
				to(hostlist.Expand, func(t *target, v []string) { t.node.names = v })),
			honoured("NodeHostname", "The machines' names: one, or one for each node. NodeName unless given",
				to(hostlist.Expand, func(t *target, v []string) { t.node.hostnames = v })),
			honoured("NodeAddr", "The machines' addresses: one, or one for each node. NodeHostname unless given",
				to(hostlist.Expand, func(t *target, v []string) { t.node.addrs = v })),
			honoured("Port", "Shown by `scontrol`. Agents listen on no port",
				to(ports, func(t *target, v []int) { t.node.ports = v })),
			honoured("CPUs", "The CPUs to hand out; all threads unless given",
				to(size, func(t *target, v int) { t.node.CPUs = v })).formerly("Procs"),
			honoured("Boards", "Baseboards", to(size, func(t *target, v int) { t.node.Boards = v })).byDefault("1"),
			honoured("Sockets", "Sockets on all boards; worked out from CPUs unless given",
				to(size, func(t *target, v int) { t.node.Sockets, t.node.socketsPerBoard = v, 0 })).yieldsTo("SocketsPerBoard"),
			honoured("SocketsPerBoard", "Sockets on each board", to(size, func(t *target, v int) { t.node.socketsPerBoard = v })),
			honoured("CoresPerSocket", "Cores in each socket",
				to(size, func(t *target, v int) { t.node.CoresPerSocket = v })).byDefault("1"),
			honoured("ThreadsPerCore", "Threads in each core",
				to(size, func(t *target, v int) { t.node.ThreadsPerCore = v })).byDefault("1"),
			honoured("RealMemory", "Megabytes of memory",
				to(megabytes, func(t *target, v int64) { t.node.RealMemory = v })).byDefault("1"),
			honoured("MemSpecLimit", "Megabytes kept back from jobs",
				to(megabytes, func(t *target, v int64) { t.node.MemSpecLimit = v })).byDefault("0"),
			honoured("TmpDisk", "Megabytes of temporary disk, for `--tmp`",
				to(megabytes, func(t *target, v int64) { t.node.TmpDisk = v })).byDefault("0"),
			honoured("Weight", "Lighter nodes are used first", to(weight, func(t *target, v int64) { t.node.Weight = v })).byDefault("1"),
			honoured("Features", "Words for `--constraint` and NodeSet to match",
				to(list, func(t *target, v []string) { t.node.Features = v })).formerly("Feature"),
			nodeState("How the node starts out: UNKNOWN, CLOUD, FUTURE, DOWN, DRAIN or FAIL").byDefault("UNKNOWN"),
			nodeReason(),
			honoured("Price", "Sluice's own: what an hour of it [costs](cloud.md#cost)", to(money, func(t *target, v float64) { t.node.Price = v })),
			honoured("Comment", "Shown by `scontrol` and `sinfo`", to(anyText, func(t *target, v string) { t.node.Comment = v })),
			honoured("Extra", "Shown by `scontrol` and `sinfo`", to(anyText, func(t *target, v string) { t.node.Extra = v })),
		},
		[]key{honoured("Gres", "[Generic resources](gpus.md), as NAME[:TYPE][:no_consume][:COUNT]",
			to(nodeGres, func(t *target, v []api.Gres) { t.node.Gres = v }))},
		unsupported("Jobs without GPUs take the cores beside free GPUs last, but may take them", numbers("RestrictedCoresPerGPU")),
		unsupported(noBinding, texts("CpuBind CpuSpecList"), numbers("CoreSpecCount")),
		notNeeded(ownAddresses, texts("BcastAddr")),
		unsupported("Set TRESBillingWeights on the partition", texts("TRESWeights")),
	)
})

func nodeState(does string) key {
	states := word("UNKNOWN", "IDLE", "CLOUD", "FUTURE", "DOWN", "DRAIN", "DRAINED", "FAIL", "FAILING")
	return honoured("State", does, to(states, func(t *target, state string) {
		switch state {
		case "UNKNOWN", "IDLE":
			state = ""
		case "DRAINED":
			state = "DRAIN"
		case "FAILING":
			state = "FAIL"
		}
		t.node.State = state
	}))
}

func nodeReason() key {
	return honoured("Reason", "Why the node is out of service", to(anyText, func(t *target, v string) { t.node.Reason = v }))
}

var nodeSetKeys = sync.OnceValue(func() *table {
	return newTable("NodeSet", []key{
		honoured("NodeSet", "A name that a partition's Nodes can use", to(identifier, func(t *target, v string) { t.nodeSet.Name = v })),
		honoured("Nodes", "A hostlist of its nodes, or ALL", to(anyText, func(t *target, v string) { t.nodeSet.Nodes = v })),
		honoured("Feature", "Adds every node that has this feature", to(anyText, func(t *target, v string) { t.nodeSet.Feature = v })),
	})
})

var downNodesKeys = sync.OnceValue(func() *table {
	return newTable("DownNodes", []key{
		honoured("DownNodes", "A hostlist of nodes that start out of service", nil),
		nodeState("DOWN, DRAIN, FAIL or FUTURE").byDefault("DOWN"),
		nodeReason().byDefault("Set in slurm.conf"),
	})
})

var frontendKeys = sync.OnceValue(func() *table {
	return newTable("FrontendName", unsupported("Scripts run on the job's own nodes",
		texts("FrontendName FrontendAddr AllowGroups AllowUsers DenyGroups DenyUsers Port Reason State")))
})
