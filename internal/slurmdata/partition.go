package slurmdata

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/sluice-hpc/sluice/internal/describe"
	"github.com/sluice-hpc/sluice/internal/memsize"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Partition is a partition with the sum of its nodes.
type Partition struct {
	*api.Partition
	config *api.Config
	total  describe.TRES
}

// Partitions lists partitions.
var Partitions = &Part[[]Partition]{name: "partitions", kind: sync.OnceValue(func() kind[[]Partition] { return list(partitionKind()) })}

// PartitionsOf lists those that keep accepts. The reply must have the nodes.
func PartitionsOf(cluster *api.ClusterReply, keep func(*api.Partition) bool) (partitions []Partition) {
	for i := range cluster.Config.Partitions {
		if p := &cluster.Config.Partitions[i]; keep(p) {
			partitions = append(partitions, Partition{p, &cluster.Config, describe.Total(cluster, p.Name)})
		}
	}
	return partitions
}

func partitionKind() kind[Partition] {
	return object(append([]fields[Partition]{
		of("name", text(), func(p Partition) string { return p.Name }),
		of("cluster", text(), func(p Partition) string { return p.config.ClusterName }).modern(),
		of("partition.state", word(), func(p Partition) string { return string(p.State) }).since(V37).formerly("state"),
		of("nodes_online", count(), func(p Partition) int {
			return slices.Index([]api.PartitionState{api.PartitionInactive, api.PartitionDown, api.PartitionDrain, api.PartitionUp}, p.State)
		}).until(V36),
		of("flags", words(), func(p Partition) []string {
			return flags(flag{"default", p.Default}, flag{"hidden", p.Hidden}, flag{"no_root", p.DisableRootJobs}, flag{"root_only", p.RootOnly},
				flag{"reservation_required", p.NeedsReservation}, flag{"least_loaded_nodes", p.LeastLoaded})
		}).old(),
		of("nodes.configured", text(), func(p Partition) string { return p.Nodes }).formerly("nodes"),
		of("nodes.total", count(), func(p Partition) int { return p.total.Nodes }).formerly("total_nodes"),
		of("cpus.total", count(), func(p Partition) int { return p.total.CPUs }).formerly("total_cpus"),
		of("tres.configured", text(), func(p Partition) string { return p.total.Format(memsize.Style{}) }).formerly("tres"),
		of("tres.billing_weights", text(), func(p Partition) string { return describe.BillingWeights(p.Partition) }).formerly("billing_weights"),
		of("accounts.allowed", joined(), func(p Partition) []string { return p.AllowAccounts }).formerly("allowed_accounts"),
		of("accounts.deny", joined(), func(p Partition) []string { return p.DenyAccounts }).formerly("denied_accounts"),
		of("groups.allowed", joined(), func(p Partition) []string { return p.AllowGroups }).formerly("allowed_groups"),
		of("qos.allowed", joined(), func(p Partition) []string { return p.AllowQOS }).formerly("allowed_qos"),
		of("qos.deny", joined(), func(p Partition) []string { return p.DenyQOS }).formerly("denied_qos"),
		of("qos.assigned", text(), func(p Partition) string { return p.QOS }).formerly("qos"),
		of("alternate", text(), func(p Partition) string { return p.Alternate }).formerly("alternative"),
		of("priority.job_factor", count(), func(p Partition) int { return p.PriorityJobFactor }).formerly("priority_job_factor"),
		of("priority.tier", count(), func(p Partition) int { return p.PriorityTier }).formerly("priority_tier"),
		of("grace_time", count(), func(p Partition) int { return p.GraceTime }).formerly("preemption_grace_time"),
		of("preemption_mode", words(), func(p Partition) []string {
			mode := strings.ToLower(cmp.Or(p.PreemptMode, "off"))
			return strings.Split(strings.NewReplacer("off", "disabled", "gang", "gang_schedule").Replace(mode), ",")
		}).old(),
		of("select_type", words(), func(p Partition) []string { return selectType(p.config) }).modern(),
		of("suspend_time", optional(), func(p Partition) amount { return nonZero(p.PowerTimes.Idle) }).modern(),
		of("timeouts.resume", optional(), func(p Partition) amount { return nonZero(p.PowerTimes.Resume) }).modern(),
		of("timeouts.suspend", optional(), func(p Partition) amount { return nonZero(p.PowerTimes.Suspend) }).modern(),
		blank[Partition]("nodes.allowed_allocation", text()).formerly("allowed_allocation_nodes"),
		blank[Partition]("node_sets defaults.job", text()).modern(),
		blank[Partition]("topology", text()).since(V43),
		blank[Partition]("cpus.task_binding", integer()).modern(),
	}, partitionLimits()...)...)
}

// eitherMemory is Slurm's single number for a size on each node, or with its top bit set for each CPU.
func eitherMemory(perCPU, perNode int64) int64 {
	return pick(perCPU > 0, perCPU|math.MinInt64, perNode)
}

func partitionLimits() []fields[Partition] {
	sharing := func(p Partition) int { return pick(p.Exclusive, 0, 1) }
	return []fields[Partition]{
		of("defaults.time", optional(), func(p Partition) amount { return nonZero(p.DefaultTime) }).formerly("default_time_limit"),
		of("maximums.time", optional(), func(p Partition) amount { return given(p.MaxTime) }).formerly("max_time_limit"),
		of("maximums.over_time_limit", optional(), func(p Partition) amount { return pointed(p.OverTimeLimit) }).formerly("over_time_limit"),
		of("minimums.nodes", count(), func(p Partition) int { return p.MinNodes }).formerly("min_nodes_per_job"),
		of("maximums.nodes", optional(), func(p Partition) amount { return given(p.MaxNodes) }).formerly("maximum_nodes_per_job"),
		of("maximums.cpus_per_node", optional(), func(p Partition) amount { return given(p.MaxCPUsPerNode) }).formerly("maximum_cpus_per_node"),
		blank[Partition]("maximums.cpus_per_socket", limit()).modern(),
		of("maximums.shares maximums.oversubscribe.jobs", count(), sharing).modern(),
		blank[Partition]("maximums.oversubscribe.flags", words()).modern(),

		of("default_memory_per_cpu", integer(), func(p Partition) int64 { return p.Memory.DefPerCPU }).until(V37),
		of("maximum_memory_per_node", integer(), func(p Partition) int64 { return p.Memory.MaxPerNode }).until(V37),
		of("defaults.memory_per_cpu", integer(), func(p Partition) int64 { return eitherMemory(p.Memory.DefPerCPU, p.Memory.DefPerNode) }).modern(),
		of("maximums.memory_per_cpu", integer(), func(p Partition) int64 { return eitherMemory(p.Memory.MaxPerCPU, p.Memory.MaxPerNode) }).modern(),
		of("defaults.partition_memory_per_cpu", optional(), func(p Partition) amount { return nonZero(p.Memory.DefPerCPU) }).since(V38).formerly("default_memory_per_cpu"),
		of("defaults.partition_memory_per_node", optional(), func(p Partition) amount { return nonZero(p.Memory.DefPerNode) }).since(V38).formerly("default_memory_per_node"),
		of("maximums.partition_memory_per_cpu", optional(), func(p Partition) amount { return nonZero(p.Memory.MaxPerCPU) }).since(V38).formerly("maximum_memory_per_cpu"),
		of("maximums.partition_memory_per_node", optional(), func(p Partition) amount { return nonZero(p.Memory.MaxPerNode) }).since(V38).formerly("maximum_memory_per_node"),
	}
}
