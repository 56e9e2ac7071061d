package slurmconf

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// gpuKeys are the cluster's keys for generic resources, and for watching nodes.
func gpuKeys() []key {
	return slices.Concat(
		[]key{
			honoured("GresTypes", "Generic resources that jobs may ask for, beside those that nodes have",
				to(list, func(t *target, v []string) { t.cfg.GresTypes = v })),
			honoured("AccountingStorageTRES", "If it names any `gres/`, only those and `gres/gpu` are shown among a job's TRES",
				to(list, func(t *target, v []string) {
					t.cfg.TrackedGres, t.cfg.TrackedLicenses = trackedAs("gres/", v), trackedAs("license/", v)
				})),
		},
		gpuDefaultKeys(func(t *target) *api.GPUDefaults { return &t.cfg.GPU }),
		[]key{
			honoured("JobAcctGatherFrequency", "Seconds between [samples](telemetry.md), as a number or `task=` one; 0 takes none",
				to(sampleInterval, func(t *target, v int) { t.cfg.Monitoring.Interval = v })).byDefault(strconv.Itoa(defaultSampleInterval)),
			honoured("HealthCheckProgram", "A program that each agent runs, for up to a minute",
				to(anyText, func(t *target, v string) { t.cfg.Monitoring.HealthProgram = v })),
			honoured("HealthCheckInterval", "Seconds between its runs; 0 is never",
				to(count, func(t *target, v int) { t.cfg.Monitoring.HealthInterval = v })).byDefault("0").in("sec"),
			honoured("HealthCheckNodeState", "The states in which it runs: ANY, or some of ALLOC, IDLE, MIXED and NONDRAINED_IDLE",
				to(healthStates, func(t *target, v []string) { t.cfg.Monitoring.HealthStates = v })).byDefault("ANY"),
		},
		notNeeded("GPUs' energy and nodes' ports are always sampled", texts("AcctGatherInterconnectType"), unlisted("AcctGatherInfinibandType")),
		unsupported("Only GPUs' energy is measured", texts("AcctGatherEnergyType"), measures("sec", "AcctGatherNodeFreq=0")),
		unsupported("File systems are not sampled, and samples go to ClickHouse only", texts("AcctGatherFilesystemType AcctGatherProfileType")),
		unsupported(noGPUClocks, texts("GpuFreqDef")),
		unsupported(ownGPUDefaults, texts("JobDefaults")))
}

func gpuDefaultKeys(field func(*target) *api.GPUDefaults) []key {
	return []key{
		honoured("DefCpuPerGPU", "The CPUs that come with each GPU, unless the job names its own",
			to(limit, func(t *target, v int) { field(t).CPUs = max(v, 0) })),
		honoured("DefMemPerGPU", "The megabytes that come with each GPU, unless the job names its own",
			to(memoryLimit, func(t *target, v int64) { field(t).Mem = max(v, 0) })),
	}
}

// gpuPolicyOptions are in SlurmdParameters, where Slurm passes over what it does not know.
func gpuPolicyOptions() []key {
	number := func(name, does string, read func(string) (int, error), field func(*api.Monitoring) *int) key {
		return honoured(name, "Sluice's own: "+does, to(read, func(t *target, v int) { *field(&t.cfg.Monitoring) = v }))
	}
	return []key{
		honoured("gpu_fault_drains_node", "Sluice's own: a [GPU's fault](gpus.md#faults) drains its node",
			bare(func(t *target) { t.cfg.Monitoring.FaultDrainsNode = true })),
		number("gpu_idle_percent", "the utilisation below which a GPU is idle", between(1, 100),
			func(m *api.Monitoring) *int { return &m.IdlePercent }).byDefault("2"),
		number("gpu_idle_warn", "seconds after which a job with only [idle GPUs](gpus.md#idle-jobs) is warned", count,
			func(m *api.Monitoring) *int { return &m.IdleWarn }),
		number("gpu_idle_cancel", "seconds after which it is cancelled", count,
			func(m *api.Monitoring) *int { return &m.IdleCancel }),
	}
}

func trackedAs(prefix string, all []string) (tracked []string) {
	for _, name := range all {
		if label, found := strings.CutPrefix(strings.ToLower(name), prefix); found {
			tracked = append(tracked, label)
		}
	}
	return tracked
}

const defaultSampleInterval = 10

// sampleInterval passes over the other kinds of sample that Slurm has, since all are taken together.
func sampleInterval(text string) (int, error) {
	interval := defaultSampleInterval
	for _, item := range splitList(text) {
		kind, value, named := strings.Cut(item, "=")
		if !named {
			kind, value = "task", item
		}
		seconds, err := count(value)
		if err != nil {
			return 0, err
		}
		if strings.EqualFold(kind, "task") {
			interval = seconds
		}
	}
	return interval, nil
}

// healthStates accepts CYCLE, since agents run the program out of step anyway.
func healthStates(text string) (states []string, err error) {
	known := word("ANY", "CYCLE", "ALLOC", "IDLE", "MIXED", "NONDRAINED_IDLE")
	for _, item := range splitList(text) {
		state, err := known(item)
		if err != nil {
			return nil, err
		}
		if state != "CYCLE" {
			states = append(states, state)
		}
	}
	if slices.Contains(states, "ANY") {
		return nil, nil
	}
	return states, nil
}
