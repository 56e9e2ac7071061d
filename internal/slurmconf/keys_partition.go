package slurmconf

import (
	"strings"
	"sync"

	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/schemas/api"
)

var partitionKeys = sync.OnceValue(func() *table {
	return newTable("PartitionName",
		partitionShapeKeys(),
		memoryKeys(func(t *target) *api.MemoryLimits { return &t.partition.Memory }),
		partitionAccessKeys(),
		[]key{
			preemptModeKey("What becomes of its jobs when a higher tier preempts them; the cluster's setting unless given",
				func(t *target) *string { return &t.partition.PreemptMode }),
			honoured("GraceTime", "Seconds between a preempted job's SIGTERM and its end",
				to(count, func(t *target, v int) { t.partition.GraceTime = v })).byDefault("0"),
			honoured("ReqResv", "Take only jobs that name a reservation",
				to(yesNo, func(t *target, v bool) { t.partition.NeedsReservation = v })).byDefault("NO"),
			honoured("QOS", "A QOS whose limits apply to all of the partition's jobs",
				to(anyText, func(t *target, v string) { t.partition.QOS = strings.TrimSuffix(strings.ToLower(v), "n/a") })).byDefault("N/A"),
			honoured("TRESBillingWeights", "What each resource counts for in fair share and in limits on billing",
				to(tresWeights, func(t *target, v []api.Weight) { t.partition.BillingWeights = v })),
		},
		gpuDefaultKeys(func(t *target) *api.GPUDefaults { return &t.partition.GPU }),
		unsupported(ownGPUDefaults, texts("JobDefaults")),
		unsupported("Jobs may be submitted from any machine", texts("AllocNodes=ALL")),
		unsupported("Jobs of different users may share a node", switches("ExclusiveUser")),
		unsupported("Placement counts a node's CPUs alike in every partition",
			texts("SelectTypeParameters"), numbers("MaxCPUsPerSocket=UNLIMITED")),
		unsupported(noBinding, texts("CpuBind")),
		unsupported("Jobs may share a switch or a block", switches("ExclusiveTopo")),
		powerTimeKeys("; the longest of a node's partitions counts", func(t *target) *api.PowerTimes { return &t.partition.PowerTimes }),
		[]key{honoured("SpendingCap", "Sluice's own: what its nodes may [cost](cloud.md#cost) in a month before no more are powered up",
			to(money, func(t *target, v float64) { t.partition.SpendingCap = v }))},
		unsupported(noPowerSaving, switches("PowerDownOnIdle")),
	)
})

func partitionShapeKeys() []key {
	priority := between(0, 65533)
	exclusive := func(on bool) reader { return bare(func(t *target) { t.partition.Exclusive = on }) }
	shared := key{read: func(t *target, jobs string) error {
		t.partition.Exclusive = false
		if jobs == "" {
			return nil
		}
		_, err := positive(jobs)
		return err
	}, idle: []string{"1"}}
	return []key{
		honoured("PartitionName", "The partition's name, or DEFAULT", to(identifier, func(t *target, v string) { t.partition.Name = v })),
		honoured("Nodes", "A hostlist of nodes and node sets, or ALL", func(t *target, list string) error {
			names, err := resolveNodes(t.cfg, list)
			t.partition.Nodes = hostlist.Fold(names)
			noteDynamicMembers(t.cfg, t.partition, list)
			return err
		}),
		honoured("Default", "Jobs that name no partition go here; the last such partition wins",
			to(yesNo, func(t *target, v bool) { t.partition.Default = v })).byDefault("NO"),
		honoured("State", "UP, DOWN (starts no jobs), DRAIN (takes no jobs) or INACTIVE (neither)",
			to(word("UP", "DOWN", "DRAIN", "INACTIVE"), func(t *target, v string) { t.partition.State = api.PartitionState(v) })).byDefault("UP"),
		honoured("Alternate", "The partition that takes the jobs while this one takes none",
			to(anyText, func(t *target, v string) { t.partition.Alternate = v })),
		honoured("MaxTime", "The longest time limit", to(minutes, func(t *target, v int) { t.partition.MaxTime = v })).byDefault("UNLIMITED"),
		honoured("DefaultTime", "The time limit of a job that gives none; MaxTime unless given",
			to(minutes, func(t *target, v int) { t.partition.DefaultTime = v })),
		honoured("OverTimeLimit", "Replaces the cluster's", to(overTimeLimit, func(t *target, v *int) { t.partition.OverTimeLimit = v })),
		honoured("MinNodes", "The fewest nodes in a job", to(count, func(t *target, v int) { t.partition.MinNodes = v })).byDefault("0"),
		honoured("MaxNodes", "The most nodes in a job", to(limit, func(t *target, v int) { t.partition.MaxNodes = v })).byDefault("UNLIMITED"),
		honoured("MaxCPUsPerNode", "The most CPUs used on each node",
			to(limit, func(t *target, v int) { t.partition.MaxCPUsPerNode = v })).byDefault("UNLIMITED"),
		honoured("Priority", "The old form of PriorityTier and PriorityJobFactor together",
			to(priority, func(t *target, v int) { t.partition.PriorityTier, t.partition.PriorityJobFactor = v, v })),
		honoured("PriorityTier", "Jobs in a higher tier are considered first",
			to(priority, func(t *target, v int) { t.partition.PriorityTier = v })).byDefault("1"),
		honoured("PriorityJobFactor", "Counts towards priority, by PriorityWeightPartition",
			to(priority, func(t *target, v int) { t.partition.PriorityJobFactor = v })).byDefault("1"),
		honoured("LLN", "Prefer the least loaded nodes", to(yesNo, func(t *target, v bool) { t.partition.LeastLoaded = v })).byDefault("NO"),
		oneOf("OverSubscribe",
			[]key{
				honoured("NO", "A CPU has one job at a time", exclusive(false)),
				honoured("EXCLUSIVE", "Every job gets whole nodes", exclusive(true)),
			},
			unsupported("A CPU has one job at a time", named(shared, "YES FORCE")),
		).byDefault("NO").formerly("Shared"),
	}
}

func overTimeLimit(text string) (*int, error) {
	if strings.EqualFold(text, "NONE") {
		return nil, nil
	}
	n, err := limit(text)
	return &n, err
}

func partitionAccessKeys() []key {
	return []key{
		honoured("Hidden", "Leave it out of listings, unless they ask for all",
			to(yesNo, func(t *target, v bool) { t.partition.Hidden = v })).byDefault("NO"),
		honoured("RootOnly", "Only root may submit", to(yesNo, func(t *target, v bool) { t.partition.RootOnly = v })).byDefault("NO"),
		honoured("DisableRootJobs", "Root may not submit; the cluster's setting unless given",
			to(yesNo, func(t *target, v bool) { t.partition.DisableRootJobs = v })),
		honoured("AllowGroups", "The groups whose members may submit",
			to(listOrAll, func(t *target, v []string) { t.partition.AllowGroups = v })).byDefault("ALL"),
		honoured("AllowAccounts", "The accounts, with those beneath them, whose jobs may run",
			to(listOrAll, func(t *target, v []string) { t.partition.AllowAccounts = v })).byDefault("ALL"),
		honoured("DenyAccounts", "The accounts, with those beneath them, whose jobs may not",
			to(list, func(t *target, v []string) { t.partition.DenyAccounts = v })),
		honoured("AllowQos", "The QOS that a job may name",
			to(listOrAll, func(t *target, v []string) { t.partition.AllowQOS = v })).byDefault("ALL"),
		honoured("DenyQos", "The QOS that a job may not name", to(list, func(t *target, v []string) { t.partition.DenyQOS = v })),
	}
}
