package slurmconf

import (
	"strings"
	"sync"

	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// The files that say how jobs are confined.
const (
	cgroupFile       = "cgroup.conf"
	jobContainerFile = "job_container.conf"
	ociFile          = "oci.conf"
)

// confinementKeys are those of slurm.conf.
func confinementKeys() []key {
	set := func(field func(*confinementDraft) *bool, value bool) reader {
		return bare(func(t *target) { *field(t.confinement) = value })
	}
	track := func(c *confinementDraft) *bool { return &c.Track }
	binding := func(name, does string) key {
		return honoured(name, does, bare(func(t *target) { t.confinement.Bind = strings.ToLower(name) }))
	}
	return []key{
		oneOf("ProctrackType",
			[]key{
				honoured("proctrack/cgroup", "Keep each step's processes in a cgroup, where the agent may make one", set(track, true)),
				honoured("proctrack/linuxproc", "Track processes without cgroups", set(track, false)),
				honoured("proctrack/pgid", "The same", set(track, false)),
			},
			unsupported("There is no Cray support", texts("proctrack/cray_aries"))).byDefault("proctrack/cgroup"),
		listOf("TaskPlugin",
			[]key{
				honoured("task/affinity", "Bind tasks to their CPUs",
					set(func(c *confinementDraft) *bool { return &c.Affinity }, true)).formerly("affinity"),
				honoured("task/cgroup", "Apply the limits in cgroup.conf",
					set(func(c *confinementDraft) *bool { return &c.constrain }, true)).formerly("cgroup"),
			},
			notNeeded(idleValue, texts("task/none none")),
			unsupported("There is no Cray support", texts("task/cray_aries"))),
		openListOf("TaskPluginParam",
			[]key{
				binding("None", "Do not bind each task by default"), binding("Threads", "Bind tasks to threads by default"),
				binding("Cores", "Bind tasks to cores by default"), binding("Sockets", "Bind tasks to sockets by default"),
				honoured("Verbose", "Report each task's binding", set(func(c *confinementDraft) *bool { return &c.BindVerbose }, true)),
			},
			notNeeded(ownTuning, texts("Sched Cpusets")),
			unsupported(noBinding, texts("Autobind SlurmdOffSpec SlurmdSpecOverride")),
			unsupported("A step goes on when one of its processes is killed for memory", texts("OOMKillStep"))),
		oneOf("JobAcctGatherType",
			[]key{honoured("jobacct_gather/cgroup", "Take CPU time, peak memory and I/O from each step's cgroup",
				set(func(c *confinementDraft) *bool { return &c.Account }, true))},
			notNeeded("CPU time and peak memory are always recorded", texts("jobacct_gather/linux jobacct_gather/none"))).
			byDefault("jobacct_gather/linux"),
		oneOf("JobContainerType",
			[]key{honoured("job_container/tmpfs", "Give each job the private folders in job_container.conf",
				set(func(c *confinementDraft) *bool { return &c.privateDirs }, true))},
			notNeeded(idleValue, texts("job_container/none")),
			unsupported("There is no Cray support", texts("job_container/cncu"))),
	}
}

var cgroupKeys = sync.OnceValue(func() *table {
	share := func(name, does string, field func(*api.MemoryRules) *float64) key {
		return honoured(name, does, to(percent, func(t *target, v float64) { *field(&t.confinement.memory) = v }))
	}
	version := func(name, does string, n int) key {
		return honoured(name, does, bare(func(t *target) { t.confinement.CgroupVersion = n }))
	}
	return newTable(cgroupFile,
		[]key{
			oneOf("CgroupPlugin", []key{
				version("autodetect", "Use the hierarchies that the node has", 0),
				version("cgroup/v1", "Use only v1 hierarchies", 1), version("cgroup/v2", "Use only the v2 hierarchy", 2),
				honoured("disabled", "Use no cgroups", bare(func(t *target) { t.confinement.noCgroups = true })),
			}).byDefault("autodetect"),
			honoured("IgnoreSystemd", "Divide the agent's cgroup even if systemd has not delegated it",
				to(yesNo, func(t *target, v bool) { t.confinement.IgnoreSystemd = v })).byDefault("no"),
			honoured("ConstrainCores", "Keep jobs and steps on their CPUs",
				to(yesNo, func(t *target, v bool) { t.confinement.Cores = v })).byDefault("no"),
			honoured("ConstrainDevices", "Keep jobs and steps from the generic resources' files that they were not given",
				to(yesNo, func(t *target, v bool) { t.confinement.Devices = v })).byDefault("no"),
			honoured("ConstrainRAMSpace", "Limit the memory of jobs and steps",
				to(yesNo, func(t *target, v bool) { t.confinement.memory.ConstrainRAM = v })).byDefault("no"),
			honoured("ConstrainSwapSpace", "Limit their memory and swap together",
				to(yesNo, func(t *target, v bool) { t.confinement.memory.ConstrainSwap = v })).byDefault("no"),
			share("AllowedRAMSpace", "The limit, as a percentage of the memory given",
				func(m *api.MemoryRules) *float64 { return &m.AllowedRAM }).byDefault("100"),
			share("AllowedSwapSpace", "Swap on top of that, as a percentage of the memory given",
				func(m *api.MemoryRules) *float64 { return &m.AllowedSwap }).byDefault("0"),
			share("MaxRAMPercent", "The highest limit, as a percentage of the machine's memory",
				func(m *api.MemoryRules) *float64 { return &m.MaxRAM }).byDefault("100"),
			share("MaxSwapPercent", "The most swap, as a percentage of the machine's memory",
				func(m *api.MemoryRules) *float64 { return &m.MaxSwap }).byDefault("100"),
			honoured("MinRAMSpace", "The lowest limit, in megabytes",
				to(megabytes, func(t *target, v int64) { t.confinement.memory.MinRAM = v })).byDefault("30"),
			honoured("MemorySwappiness", "How readily jobs are swapped out, from 0 to 100; v1 with ConstrainSwapSpace only",
				to(between(0, 100), func(t *target, v int) { t.confinement.memory.Swappiness = &v })),
		},
		notNeeded("The agent uses the hierarchies that are mounted, beneath its own cgroup",
			texts("CgroupAutomount CgroupMountpoint EnableControllers IgnoreSystemdOnFailure SystemdTimeout")),
		notNeeded("Slurm itself has dropped it", texts("AllowedDevicesFile AllowedKmemSpace CgroupReleaseAgentDir "+
			"ConstrainKmemSpace MaxKmemPercent MinKmemSpace TaskAffinity")),
		unsupported("A signal for a step goes to its tasks", switches("SignalChildrenProcesses=no")))
})

var jobContainerKeys = sync.OnceValue(func() *table {
	return newTable(jobContainerFile,
		[]key{
			honoured("NodeName", "The nodes that the rest of the line is for", valid(hostlist.Expand)),
			honoured("BasePath", "Where jobs' folders are kept, or `none`; `%n` is the node and `%h` its host",
				to(basePath, func(t *target, v string) { t.private.BasePath = v })),
			honoured("AutoBasePath", "Make BasePath if it is missing",
				to(yesNo, func(t *target, v bool) { t.private.AutoBasePath = v })).byDefault("false"),
			honoured("Dirs", "The folders that each job has to itself",
				to(privateDirs, func(t *target, v []string) { t.private.Dirs = v })).byDefault("/tmp,/dev/shm"),
		},
		notNeeded("Jobs always see the node's later mounts, and are wholly inside", switches("Shared EntireStepInNS")),
		unsupported(noHooks, texts("InitScript CloneNSScript CloneNSEpilog"), numbers("CloneNSScriptWait=10 CloneNSEpilogWait=10")))
})

var ociKeys = sync.OnceValue(func() *table {
	text := func(name, does string, parse func(string) (string, error), field func(*api.OCIRuntime) *string) key {
		return honoured(name, does, to(parse, func(t *target, v string) { *field(t.confinement.OCI) = v }))
	}
	type rt = api.OCIRuntime
	return newTable(ociFile,
		[]key{
			text("RunTimeRun", "The command that runs a container to its end", ociPattern, func(r *rt) *string { return &r.Run }),
			text("RunTimeCreate", "In place of RunTimeRun, the command that creates one", ociPattern, func(r *rt) *string { return &r.Create }),
			text("RunTimeStart", "The command that starts it", ociPattern, func(r *rt) *string { return &r.Start }),
			text("RunTimeQuery", "The command that prints its state", ociPattern, func(r *rt) *string { return &r.Query }),
			text("RunTimeKill", "The command that kills what is left of it", ociPattern, func(r *rt) *string { return &r.Kill }),
			text("RunTimeDelete", "The command that removes it", ociPattern, func(r *rt) *string { return &r.Delete }),
			text("ContainerPath", "Where each task's generated bundle goes, in place of the spool", ociPattern,
				func(r *rt) *string { return &r.ContainerPath }),
			text("MountSpoolDir", "Where the container sees that folder", ociPattern,
				func(r *rt) *string { return &r.MountSpoolDir }).byDefault("/dev/sluice"),
			text("CreateEnvFile", "Write the environment to the file `%e`: null, newline or disabled", envFileKind,
				func(r *rt) *string { return &r.EnvFile }).byDefault("disabled"),
			text("EnvExclude", "A regular expression for the NAME=VALUE entries to keep from the container", expression,
				func(r *rt) *string { return &r.EnvExclude }),
			text("RunTimeEnvExclude", "The same for the runtime's commands", expression,
				func(r *rt) *string { return &r.RuntimeEnvExclude }),
			honoured("DisableHooks", "The kinds of hook to drop from a bundle",
				to(list, func(t *target, v []string) { t.confinement.OCI.DisableHooks = v })),
			honoured("IgnoreFileConfigJson", "Pass the bundle on as it is, for runtimes that take an image",
				to(yesNo, func(t *target, v bool) { t.confinement.OCI.IgnoreConfig = v })).byDefault("false"),
		},
		unsupported("Generated bundles are always removed", switches("DisableCleanup=false")),
		unsupported("There is no scrun", texts("SrunPath DebugFlags FileDebug StdIODebug SyslogDebug"), named(key{repeats: true}, "SrunArgs")))
})
