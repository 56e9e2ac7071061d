package sacct

import (
	"github.com/sluice-hpc/sluice/internal/accttable"
	"github.com/sluice-hpc/sluice/internal/describe"
	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/schemas/api"
)

type field = accttable.Field[*row]

// fields are in the order of their names, which decides what a shortened name means.
func fields() []field {
	var (
		text  = kind(accttable.Mark)
		date  = kind(accttable.Cut)
		whole = kind(accttable.Spill)

		planned       = ofJob(duration((*row).planned))
		plannedCPU    = ofJob(duration((*row).plannedCPU))
		plannedCPURaw = ofJob(count((*row).plannedCPU))
	)
	return []field{
		text("Account", 10, "the account", func(r *row) string { return r.Spec.Account }),
		text("AdminComment", 15, "an administrator's comment", ofJob(func(r *row) string { return r.Spec.AdminComment })),
		whole("AllocCPUS", 10, "the CPUs given, or else asked for", count((*row).cpus)),
		whole("AllocNodes", 10, "the nodes given", count((*row).allocNodes)),
		text("AllocTRES", 10, "the resources given", (*row).allocTRES),
		blank("AssocID", 7),
		whole("AveCPU", 10, "the CPU time of an average task", cpuTime.shows(reading.average)),
		blank("AveCPUFreq", 10),
		text("AveDiskRead", 14, "what an average task read", reads.shows(reading.average)),
		text("AveDiskWrite", 14, "what an average task wrote", writes.shows(reading.average)),
		blank("AvePages", 10),
		text("AveRSS", 10, "the peak memory of an average task", memory.shows(reading.average)),
		blank("AveVMSize", 10),
		blank("BlockID", 16),
		text("Cluster", 10, "the cluster's name", func(r *row) string { return r.cluster }),
		text("Comment", 14, "the job's comment, with AccountingStoreFlags=job_comment", ofJob(func(r *row) string { return r.Spec.Comment })),
		text("Constraints", 19, "the features asked for", ofJob(func(r *row) string { return r.Spec.Resources.Constraint })),
		text("ConsumedEnergy", 14, "the joules that its GPUs used", meter(describe.Metered.Energy)),
		text("ConsumedEnergyRaw", 17, "the same, as a plain number", meter(describe.Metered.Joules)),
		text("Container", 19, "the OCI bundle", (*row).container),
		text("Cost", 10, "Sluice's own: Elapsed times its part of its nodes' Price", (*row).cost),
		whole("CPUTime", 10, "Elapsed times AllocCPUS", duration((*row).cpuTime)),
		whole("CPUTimeRAW", 10, "CPUTime in seconds", count((*row).cpuTime)),
		blank("DBIndex", -10),
		text("DerivedExitCode", 15, "the worst exit code of the steps that the script launched", ofJob(func(r *row) string { return describe.Exit(r.DerivedExit) })),
		whole("Elapsed", 10, "the time from start to end, or to now, less Suspended", duration((*row).elapsed)),
		whole("ElapsedRaw", 10, "Elapsed in seconds", count((*row).elapsed)),
		date("Eligible", 19, "when the job was first free to start", stampOrStart(func(j *api.Job) int64 { return j.EligibleTime })),
		date("End", 19, "when it ended", (*row).end),
		text("ExitCode", 8, "the exit code and the signal, as CODE:SIGNAL", (*row).exitCode),
		blank("Extra", 14),
		blank("FailedNode", 10),
		text("FabricIn", 10, "Sluice's own: bytes received over RDMA ports, on nodes that the job had to itself", meter(describe.Metered.FabricIn)),
		text("FabricOut", 10, "Sluice's own: bytes sent over them", meter(describe.Metered.FabricOut)),
		text("Flags", 19, "which scheduler started the job", ofJob((*row).flags)),
		whole("GID", 6, "the group's id", ofJob(func(r *row) string { return decimal(r.Owner.GID) })),
		text("GPUMem", 10, "Sluice's own: the peak of GPU memory on one node", meter(describe.Metered.GPUMemory)),
		text("GPUUtil", 7, "Sluice's own: the percentage of the time that an average GPU was busy", meter(describe.Metered.Utilisation)),
		text("Group", 9, "the group's name", ofJob(func(r *row) string { return r.Owner.Group })),
		text("JobID", -12, "the id: 41, 41_7, 41_[3-6], 41+1, 41.0 or 41.batch", (*row).id),
		text("JobIDRaw", -12, "the id, with the own number of an array's task or a heterogeneous job's part", (*row).rawID),
		text("JobName", 10, "the name of the job or step", (*row).name),
		text("Layout", 9, "how a step's tasks were laid out", ofStep(func(r *row) string { return describe.Layout(r.step) })),
		text("Licenses", 14, "the licences asked for", ofJob(func(r *row) string { return describe.LicenseList(r.Spec.Licenses) })),
		text("MaxDiskRead", 12, "the most that a task read", reads.shows(reading.most)),
		text("MaxDiskReadNode", 15, "the node of MaxDiskRead", reads.shows(reading.maxNode)),
		text("MaxDiskReadTask", 15, "the task of MaxDiskRead", reads.shows(reading.maxTask)),
		text("MaxDiskWrite", 12, "the most that a task wrote", writes.shows(reading.most)),
		text("MaxDiskWriteNode", 16, "the node of MaxDiskWrite", writes.shows(reading.maxNode)),
		text("MaxDiskWriteTask", 16, "the task of MaxDiskWrite", writes.shows(reading.maxTask)),
		blank("MaxPages", 8),
		blank("MaxPagesNode", 12),
		blank("MaxPagesTask", 14),
		text("MaxRSS", 10, "the highest peak memory of a task", memory.shows(reading.most)),
		text("MaxRSSNode", 10, "the node of MaxRSS", memory.shows(reading.maxNode)),
		text("MaxRSSTask", 10, "the task of MaxRSS", memory.shows(reading.maxTask)),
		blank("MaxVMSize", 10),
		blank("MaxVMSizeNode", 14),
		blank("MaxVMSizeTask", 14),
		blank("McsLabel", 12),
		whole("MinCPU", 10, "the least CPU time of a task", cpuTime.shows(reading.least)),
		text("MinCPUNode", 10, "the node of MinCPU", cpuTime.shows(reading.minNode)),
		text("MinCPUTask", 10, "the task of MinCPU", cpuTime.shows(reading.minTask)),
		whole("NCPUS", 10, "the same as AllocCPUS", count((*row).cpus)),
		text("NetIn", 10, "Sluice's own: bytes received through sockets", meter(describe.Metered.NetIn)),
		text("NetOut", 10, "Sluice's own: bytes sent through sockets", meter(describe.Metered.NetOut)),
		whole("NNodes", 8, "the nodes given, or else asked for", func(r *row) string { return decimal(r.held().nodes) }),
		text("NodeList", 15, "the nodes, as a hostlist", (*row).nodeList),
		whole("NTasks", 8, "a step's tasks", ofStep(func(r *row) string { return decimal(r.step.Tasks) })),
		text("Partition", 10, "the partition", ofJob(func(r *row) string { return r.Partition })),
		whole("Planned", 10, "how long the job waited once it was eligible", planned),
		whole("PlannedCPU", 10, "Planned times ReqCPUS", plannedCPU),
		whole("PlannedCPURAW", 13, "PlannedCPU in seconds", plannedCPURaw),
		whole("Priority", 10, "the priority", ofJob(func(r *row) string { return decimal(r.Priority) })),
		text("QOS", 10, "the quality of service", ofJob(func(r *row) string { return r.Spec.QOS })),
		blank("QOSRAW", 6),
		text("QOSREQ", 10, "the quality of service asked for", ofJob(func(r *row) string { return r.Spec.QOS })),
		text("Reason", 22, "why the job waits, or never ran", ofJob((*row).reason)),
		text("ReqCPUFreq", 10, "Unknown, or 0 for a step", (*row).cpuFrequency),
		text("ReqCPUFreqGov", 13, "Unknown, or 0 for a step", (*row).cpuFrequency),
		text("ReqCPUFreqMax", 13, "Unknown, or 0 for a step", (*row).cpuFrequency),
		text("ReqCPUFreqMin", 13, "Unknown, or 0 for a step", (*row).cpuFrequency),
		whole("ReqCPUS", 8, "the CPUs asked for", func(r *row) string { return decimal(r.requested().cpus) }),
		text("ReqMem", 10, "the memory asked for, on all nodes", ofJob(func(r *row) string { return r.mebibytes(r.requested().mem) })),
		whole("ReqNodes", 8, "the least nodes asked for", func(r *row) string { return decimal(r.requested().nodes) }),
		text("ReqTRES", 10, "the resources asked for", ofJob(func(r *row) string { return r.tres(r.requested()) })),
		text("Reservation", 20, "the reservation", ofJob(func(r *row) string { return r.Spec.Reservation })),
		blank("ReservationId", 8),
		whole("Reserved", 10, "", planned),
		whole("Restarts", 8, "how often the job was requeued", ofJob(func(r *row) string { return decimal(r.Restarts) })),
		whole("ResvCPU", 10, "", plannedCPU),
		whole("ResvCPURAW", 10, "", plannedCPURaw),
		date("Start", 19, "when it started", (*row).start),
		text("State", 10, "the state, and who cancelled the job", (*row).state),
		text("StdErr", 20, "the script's standard error", ofJob(func(r *row) string { return r.files().StdErr })),
		text("StdIn", 20, "the script's standard input", ofJob(func(r *row) string { return r.files().StdIn })),
		text("StdOut", 20, "the script's standard output", ofJob(func(r *row) string { return r.files().StdOut })),
		date("Submit", 19, "when the job was submitted or requeued", stampOrStart(func(j *api.Job) int64 { return j.SubmitTime })),
		text("SubmitLine", 20, "the command that submitted the job or launched the step", (*row).submitLine),
		whole("Suspended", 10, "the time spent suspended", duration((*row).suspended)),
		text("SystemComment", 15, "what kept the job from launching, or was wrong with its GPUs", ofJob(func(r *row) string { return r.SystemComment })),
		text("SystemCPU", 10, "the CPU time spent in the kernel", cpuUsed(systemMicros)),
		text("Timelimit", 10, "the time limit", ofJob((*row).timeLimit)),
		text("TimelimitRaw", 10, "the time limit in minutes", ofJob((*row).timeLimitRaw)),
		text("TotalCPU", 10, "SystemCPU plus UserCPU", cpuUsed(totalMicros)),
		text("TRESUsageInAve", 14, "the CPU time, reads and memory of an average task", withMetered(listed(usageIn, reading.average), describe.Metered.UsageIn, false)),
		text("TRESUsageInMax", 14, "the most CPU time, reads and memory of a task", withMetered(listed(usageIn, reading.most), describe.Metered.UsageIn, false)),
		text("TRESUsageInMaxNode", 18, "the node of TRESUsageInMax", listed(usageIn, reading.maxNode)),
		text("TRESUsageInMaxTask", 18, "the task of TRESUsageInMax", listed(usageIn, reading.maxTask)),
		text("TRESUsageInMin", 14, "the least CPU time, reads and memory of a task", withMetered(listed(usageIn, reading.least), describe.Metered.UsageIn, false)),
		text("TRESUsageInMinNode", 18, "the node of TRESUsageInMin", listed(usageIn, reading.minNode)),
		text("TRESUsageInMinTask", 18, "the task of TRESUsageInMin", listed(usageIn, reading.minTask)),
		text("TRESUsageInTot", 14, "the CPU time, reads, memory, GPU use and bytes received of all tasks", withMetered(listed(usageIn, reading.total), describe.Metered.UsageIn, true)),
		text("TRESUsageOutAve", 15, "the writes of an average task", withMetered(listed(usageOut, reading.average), describe.Metered.UsageOut, false)),
		text("TRESUsageOutMax", 15, "the most writes of a task", withMetered(listed(usageOut, reading.most), describe.Metered.UsageOut, false)),
		text("TRESUsageOutMaxNode", 19, "the node of TRESUsageOutMax", listed(usageOut, reading.maxNode)),
		text("TRESUsageOutMaxTask", 19, "the task of TRESUsageOutMax", listed(usageOut, reading.maxTask)),
		text("TRESUsageOutMin", 15, "the least writes of a task", withMetered(listed(usageOut, reading.least), describe.Metered.UsageOut, false)),
		text("TRESUsageOutMinNode", 19, "the node of TRESUsageOutMin", listed(usageOut, reading.minNode)),
		text("TRESUsageOutMinTask", 19, "the task of TRESUsageOutMin", listed(usageOut, reading.minTask)),
		text("TRESUsageOutTot", 15, "the writes and bytes sent of all tasks", withMetered(listed(usageOut, reading.total), describe.Metered.UsageOut, true)),
		whole("UID", 6, "the user's id", ofJob((*row).uid)),
		text("User", 9, "the user's name", ofJob(func(r *row) string { return r.Owner.User })),
		text("UserCPU", 10, "the CPU time spent outside the kernel", cpuUsed(userMicros)),
		text("WCKey", 10, "the workload key", ofJob(func(r *row) string { return r.Spec.WCKey })),
		blank("WCKeyID", 10),
		text("WorkDir", 20, "the working folder", ofJob(func(r *row) string { return r.Spec.WorkDir })),
	}
}

func kind(overflow accttable.Overflow) func(name string, width int, help string, value func(*row) string) field {
	return func(name string, width int, help string, value func(*row) string) field {
		return field{Name: name, Width: width, Overflow: overflow, Help: help, Value: value}
	}
}

func blank(name string, width int) field { return field{Name: name, Width: width, Help: "blank"} }

// ofJob leaves a field blank for steps, and ofStep for jobs.
func ofJob(value func(*row) string) func(*row) string  { return only(false, value) }
func ofStep(value func(*row) string) func(*row) string { return only(true, value) }

func only(steps bool, value func(*row) string) func(*row) string {
	return func(r *row) string {
		if (r.step != nil) != steps {
			return ""
		}
		return value(r)
	}
}

func count[N int | int64](of func(*row) N) func(*row) string {
	return func(r *row) string { return decimal(of(r)) }
}

func duration(seconds func(*row) int64) func(*row) string {
	return func(r *row) string { return timespec.Long(seconds(r)) }
}
