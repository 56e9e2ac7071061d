package slurmdata

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/sluice-hpc/sluice/internal/describe"
	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Node is a node of a cluster.
type Node struct {
	*api.Node
	Cluster *api.ClusterReply
	// reservation names the one that holds the node now.
	reservation string
}

// Nodes lists nodes.
var Nodes = &Part[[]Node]{name: "nodes", kind: sync.OnceValue(func() kind[[]Node] { return list(object(append(nodeFacts(), nodeUse()...)...)) })}

// NodesOf lists the nodes that keep accepts.
func NodesOf(cluster *api.ClusterReply, keep func(*api.Node) bool) (nodes []Node) {
	holders := reservationsByNode(cluster)
	for i := range cluster.Nodes {
		if n := &cluster.Nodes[i]; keep(n) {
			nodes = append(nodes, Node{n, cluster, pick(slices.Contains(n.Flags, api.FlagReserved), holders[n.Config.Name], "")})
		}
	}
	return nodes
}

// reservationsByNode names, for each node, the first of its reservations that have begun.
func reservationsByNode(cluster *api.ClusterReply) map[string]string {
	holders := map[string]string{}
	for i := range cluster.Reservations {
		if r := &cluster.Reservations[i]; r.StartTime <= cluster.Time {
			names, _ := hostlist.Expand(r.Nodes) // The cluster has made it.
			for _, name := range names {
				holders[name] = cmp.Or(holders[name], r.Name)
			}
		}
	}
	return holders
}

var noMachine api.Machine

func (n Node) machine() *api.Machine { return cmp.Or(n.Machine, &noMachine) }
func (n Node) hostname() string      { return describe.Hostname(&n.Config) }
func (n Node) address() string       { return describe.Address(&n.Config) }

// load is in hundredths.
func (n Node) load() int64 { return int64(math.Round(cmp.Or(n.Load, &api.Load{}).CPULoad * 100)) }

func (n Node) states() []string { return describe.States(n.Node) }
func (n Node) flags() []string  { return n.states()[1:] }

func nodeFacts() []fields[Node] {
	return []fields[Node]{
		of("name", text(), func(n Node) string { return n.Config.Name }),
		of("hostname", text(), Node.hostname),
		of("address", text(), Node.address),
		of("port", count(), func(n Node) int { return n.Config.Port }),
		of("cluster_name", text(), func(n Node) string { return n.Cluster.Config.ClusterName }).modern(),
		of("architecture", text(), func(n Node) string { return n.machine().Arch }),
		of("operating_system", text(), func(n Node) string { return n.machine().OS }),
		of("version", text(), func(n Node) string { return n.machine().Version }).formerly("slurmd_version"),
		of("boot_time", measure(), func(n Node) int64 { return n.machine().BootTime }),
		of("slurmd_start_time", measure(), func(n Node) int64 { return n.machine().AgentStartTime }),
		of("boards", count(), func(n Node) int { return n.Config.Boards }),
		of("sockets", count(), func(n Node) int { return n.Config.Sockets }),
		of("cores", count(), func(n Node) int { return n.Config.CoresPerSocket }),
		of("threads", count(), func(n Node) int { return n.Config.ThreadsPerCore }),
		of("cpus", count(), func(n Node) int { return n.Config.CPUs }),
		of("effective_cpus", count(), func(n Node) int { return n.Config.CPUs }).modern(),
		of("real_memory", integer(), func(n Node) int64 { return n.Config.RealMemory }),
		of("specialized_memory", integer(), func(n Node) int64 { return n.Config.MemSpecLimit }).modern(),
		of("temporary_disk", integer(), func(n Node) int64 { return n.Config.TmpDisk }),
		of("weight", integer(), func(n Node) int64 { return n.Config.Weight }),
		of("features active_features", csv(), func(n Node) []string { return n.Config.Features }),
		of("gres", text(), func(n Node) string { return orEmpty(describe.Gres(n.Node)) }),
		of("tres", text(), func(n Node) string { return describe.NodeTRES(n.Node, n.Cluster.Config.TrackedGres) }),
		of("partitions", words(), func(n Node) []string { return n.Partitions }).since(V37),
		of("comment", text(), func(n Node) string { return n.Config.Comment }),
		of("extra", text(), func(n Node) string { return n.Config.Extra }).since(V37),

		blank[Node]("burstbuffer_network_address mcs_label", text()),
		blank[Node]("gpu_spec instance_id instance_type specialized_cpus", text()).modern(),
		blank[Node]("topology", text()).since(V43),
		blank[Node]("owner", label()),
		blank[Node]("cpu_binding", integer()),
		blank[Node]("res_cores_per_gpu specialized_cores energy.average_watts energy.base_consumed_energy energy.consumed_energy "+
			"energy.previous_consumed_energy energy.last_collected", integer()).modern(),
		blank[Node]("energy.current_watts", optional()).modern(),
		blank[Node]("resume_after", measure()).modern(),
		blank[Node]("external_sensors power", nothing()).modern(),
		fixed[Node]("next_state_after_reboot", text(), "invalid").old(),
		fixed[Node]("next_state_after_reboot", word(), "INVALID").modern(),
		blank[Node]("next_state_after_reboot_flags", words()).since(V37).old(),
	}
}

func nodeUse() []fields[Node] {
	return []fields[Node]{
		of("state", text(), func(n Node) string { return strings.ToLower(string(n.State)) }).old(),
		of("state_flags", words(), Node.flags).since(V37).old(),
		of("state", words(), Node.states).modern(),
		of("reason", text(), func(n Node) string { return n.Reason.Text }),
		of("reason_changed_at", measure(), func(n Node) int64 { return n.Reason.Time }),
		of("reason_set_by_user", label(), func(n Node) string { return n.Reason.User }),
		of("reservation", text(), func(n Node) string { return n.reservation }).modern(),
		of("last_busy", measure(), func(n Node) int64 { return cmp.Or(n.LastBusy, n.machine().AgentStartTime) }).since(V37),
		of("cpu_load", integer(), Node.load),
		of("free_memory", integer(), func(n Node) int64 { return cmp.Or(n.Load, &api.Load{}).FreeMem }).old(),
		of("free_mem", optional(), func(n Node) amount { return nonZero(cmp.Or(n.Load, &api.Load{}).FreeMem) }).modern(),
		of("alloc_cpus", count(), func(n Node) int { return n.AllocCPUs }).since(V37),
		of("alloc_idle_cpus", count(), func(n Node) int { return n.Config.CPUs - n.AllocCPUs }).since(V37).formerly("idle_cpus"),
		of("alloc_memory", integer(), func(n Node) int64 { return n.AllocMem }).since(V37),
		of("gres_used", text(), func(n Node) string { return orEmpty(describe.GresUsed(n.Node)) }),
		of("gres_drained", text(), func(n Node) string { return describe.GresDrained(n.Node) }),
		of("tres_used", label(), func(n Node) string { return describe.AllocatedTRES(n.Node, n.Cluster.Config.TrackedGres) }).since(V37),
		of("tres_weighted", decimal(), func(n Node) float64 { return float64(n.AllocCPUs) }).since(V37),
	}
}

// NodeGroup is nodes of one partition that are alike, as a line of sinfo is.
type NodeGroup struct {
	Partition Partition
	Nodes     []Node
}

// GroupNodes divides a partition's nodes by all that NodeGroups shows of one alone.
func GroupNodes(partition Partition, nodes []Node) (groups []NodeGroup) {
	places := map[string]int{}
	for _, n := range nodes {
		c := &n.Config
		key := fmt.Sprintf("%q", []any{n.states(), c.Features, describe.Gres(n.Node), describe.GresUsed(n.Node), c.Comment, c.Extra,
			fmt.Sprint(n.Reason, c.Port), n.reservation})
		if _, seen := places[key]; !seen {
			places[key], groups = len(groups), append(groups, NodeGroup{Partition: partition})
		}
		groups[places[key]].Nodes = append(groups[places[key]].Nodes, n)
	}
	return groups
}

// NodeGroups is what sinfo prints in the new versions.
var NodeGroups = &Part[[]NodeGroup]{name: "sinfo", kind: sync.OnceValue(func() kind[[]NodeGroup] { return list(object(groupFields()...)) })}

func ofFirst[T any](path string, k kind[T], get func(Node) T) fields[NodeGroup] {
	return of(path, k, func(g NodeGroup) T { return get(g.Nodes[0]) })
}

func ofEach[T any](g NodeGroup, get func(Node) T) []T {
	values := make([]T, len(g.Nodes))
	for i, n := range g.Nodes {
		values[i] = get(n)
	}
	return values
}

func groupFields() []fields[NodeGroup] {
	names := func(path string, get func(Node) string) fields[NodeGroup] {
		return of(path, words(), func(g NodeGroup) []string { return ofEach(g, get) })
	}
	sum := func(path string, get func(Node) int64) fields[NodeGroup] {
		return of(path, integer(), func(g NodeGroup) (total int64) {
			for _, n := range g.Nodes {
				total += get(n)
			}
			return total
		})
	}
	extremes := func(path string, k kind[int64], get func(Node) int64) fields[NodeGroup] {
		return append(of(path+".minimum", k, func(g NodeGroup) int64 { return slices.Min(ofEach(g, get)) }),
			of(path+".maximum", k, func(g NodeGroup) int64 { return slices.Max(ofEach(g, get)) })...)
	}
	usable := func(n Node) bool {
		return n.State != api.NodeDown && n.State != api.NodeUnknown && !slices.Contains(n.Flags, api.FlagDrain) && !slices.Contains(n.Flags, api.FlagFail)
	}
	spare := func(n Node) int64 { return int64(n.Config.CPUs - n.AllocCPUs) }
	return []fields[NodeGroup]{
		ofFirst("port", count(), func(n Node) int { return n.Config.Port }),
		ofFirst("node.state", words(), Node.states),
		sum("nodes.allocated", func(n Node) int64 { return pick[int64](n.AllocCPUs > 0, 1, 0) }),
		sum("nodes.idle", func(n Node) int64 { return pick[int64](n.AllocCPUs == 0 && usable(n), 1, 0) }),
		sum("nodes.other", func(n Node) int64 { return pick[int64](n.AllocCPUs == 0 && !usable(n), 1, 0) }),
		sum("nodes.total", func(Node) int64 { return 1 }),
		names("nodes.hostnames", Node.hostname), names("nodes.addresses", Node.address), names("nodes.nodes", func(n Node) string { return n.Config.Name }),
		sum("cpus.allocated", func(n Node) int64 { return int64(n.AllocCPUs) }),
		sum("cpus.idle", func(n Node) int64 { return pick(usable(n), spare(n), 0) }),
		sum("cpus.other", func(n Node) int64 { return pick(usable(n), 0, spare(n)) }),
		sum("cpus.total", func(n Node) int64 { return int64(n.Config.CPUs) }),
		extremes("cpus", integer(), func(n Node) int64 { return int64(n.Config.CPUs) }),
		extremes("cpus.load", integer(), Node.load),
		of("cpus.per_node.max", optional(), func(g NodeGroup) amount { return given(g.Partition.MaxCPUsPerNode) }),
		extremes("sockets", integer(), func(n Node) int64 { return int64(n.Config.Sockets) }),
		extremes("cores", integer(), func(n Node) int64 { return int64(n.Config.CoresPerSocket) }),
		extremes("threads", integer(), func(n Node) int64 { return int64(n.Config.ThreadsPerCore) }),
		extremes("disk", integer(), func(n Node) int64 { return n.Config.TmpDisk }),
		extremes("memory", integer(), func(n Node) int64 { return n.Config.RealMemory }),
		extremes("memory.free", measure(), func(n Node) int64 { return cmp.Or(n.Load, &api.Load{}).FreeMem }),
		sum("memory.allocated", func(n Node) int64 { return n.AllocMem }),
		extremes("weight", integer(), func(n Node) int64 { return n.Config.Weight }),
		ofFirst("features.total features.active", joined(), func(n Node) []string { return n.Config.Features }),
		ofFirst("gres.total", text(), func(n Node) string { return orEmpty(describe.Gres(n.Node)) }),
		ofFirst("gres.used", text(), func(n Node) string { return orEmpty(describe.GresUsed(n.Node)) }),
		ofFirst("cluster", text(), func(n Node) string { return n.Cluster.Config.ClusterName }),
		ofFirst("comment", text(), func(n Node) string { return n.Config.Comment }),
		ofFirst("extra", text(), func(n Node) string { return n.Config.Extra }),
		ofFirst("reason.description", text(), func(n Node) string { return n.Reason.Text }),
		ofFirst("reason.time", integer(), func(n Node) int64 { return n.Reason.Time }),
		ofFirst("reason.user", text(), func(n Node) string { return n.Reason.User }),
		ofFirst("reservation", text(), func(n Node) string { return n.reservation }),
		of("partition", partitionKind(), func(g NodeGroup) Partition { return g.Partition }),
	}
}
