package slurmconf

import (
	"slices"
	"strings"
	"sync"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// Reasons that several tables give.
const (
	idleValue      = "This value asks for nothing"
	noBinding      = "Each agent chooses CPUs by its own rule, and keeps none for the system"
	noCray         = "Cray's own interfaces are not used"
	noGPUClocks    = "GPUs' clocks are left as they are"
	noHooks        = "This script or plugin is not run"
	noPowerSaving  = "Nodes are not rebooted, and power saving has no such choice"
	ownAddresses   = "Agents and commands connect to the cluster's NATS address"
	ownGPUDefaults = "Set DefCpuPerGPU and DefMemPerGPU themselves"
	ownHistory     = "History is always kept, in ClickHouse"
	ownIdentity    = "Users are identified by tokens that the cluster issues"
	ownLogs        = "Logs and state are kept in the state folder"
	ownTuning      = "It tunes a part of Slurm that Sluice does without"
)

// slurmConfTables lists the tables for slurm.conf, in the manual's order.
func slurmConfTables() []*table {
	return []*table{clusterKeys(), nodeKeys(), partitionKeys(), nodeSetKeys(), downNodesKeys(), frontendKeys()}
}

// clusterKeys are the keys that stand on their own. The tables are built on first use, so that
// they cost a program nothing at start-up.
var clusterKeys = sync.OnceValue(func() *table {
	return newTable("", jobKeys(), stepKeys(), memoryKeys(func(t *target) *api.MemoryLimits { return &t.cfg.Memory }),
		schedulingKeys(), daemonOptionKeys(), confinementKeys(), broadcastKeys(), gpuKeys(), scriptKeys(), powerKeys(), tokenKeys(), needlessKeys(), missingKeys())
})

func jobKeys() []key {
	return []key{
		honoured("ClusterName", "The cluster's name, in lower case",
			to(identifier, func(t *target, v string) { t.cfg.ClusterName = strings.ToLower(v) })).
			byDefault("sluice").shownBy(strings.ToLower),
		honoured("SlurmUser", "An administrator, beside root and whoever runs `sluiced`",
			to(identifier, func(t *target, v string) { t.cfg.Admins = slices.Compact([]string{"root", v}) })).byDefault("root"),
		honoured("FirstJobId", "The first job's id",
			to(between[uint64](1, 1<<52), func(t *target, v uint64) { t.cfg.FirstJobID = v })).byDefault("1"),
		honoured("MaxJobCount", "The most jobs and array tasks held at once",
			to(positive, func(t *target, v int) { t.cfg.MaxJobCount = v })).byDefault("10000"),
		honoured("MaxArraySize", "One more than the highest array index; 0 forbids arrays",
			to(between(0, api.MaxArrayIndex+1), func(t *target, v int) { t.cfg.MaxArraySize = v })).byDefault("1001"),
		honoured("MinJobAge", "Seconds that a finished job stays in `squeue` and `scontrol`, [except in a burst](backup.md#what-grows-and-what-is-kept)",
			to(count, func(t *target, v int) { t.cfg.MinJobAge = v })).byDefault("300").in("sec"),
		honoured("KillWait", "Seconds between SIGTERM and SIGKILL",
			to(count, func(t *target, v int) { t.cfg.KillWait = v })).byDefault("30").in("sec"),
		honoured("OverTimeLimit", "Minutes that a job may run past its time limit",
			to(limit, func(t *target, v int) { t.cfg.OverTimeLimit = v })).byDefault("0").in("min"),
		honoured("SlurmdTimeout", "Seconds of silence after which a node is lost",
			to(count, func(t *target, v int) { t.cfg.SlurmdTimeout = v })).byDefault("300").in("sec"),
		honoured("ReturnToService", "Whether a DOWN node returns when its agent does: 0 never, 1 if it was only lost, 2 always",
			to(between(0, 2), func(t *target, v int) { t.cfg.ReturnToService = v })).byDefault("0"),
		honoured("JobRequeue", "Whether jobs may be requeued unless they say otherwise",
			to(yesNo, func(t *target, v bool) { t.cfg.JobRequeue = v })).byDefault("1"),
		honoured("JobFileAppend", "Whether output files are appended to unless a job says otherwise",
			to(yesNo, func(t *target, v bool) { t.cfg.JobFileAppend = v })).byDefault("0"),
		honoured("EnforcePartLimits", "Refuse at submission a job that is past the limits of its partitions: ALL, ANY or NO",
			to(enforcement, func(t *target, v string) { t.cfg.EnforcePartLimits = v })).byDefault("NO").shownBy(showEnforcement),
		honoured("DisableRootJobs", "The default for each partition's DisableRootJobs", valid(yesNo)).
			byDefault("No").shownBy(showYesNo),
		honoured("Licenses", "Licences that jobs share, as NAME:COUNT",
			to(licenses, func(t *target, v []api.License) { t.cfg.Licenses = v })),
		listOf("AccountingStoreFlags",
			[]key{
				honoured("job_comment", "Keep each job's comment for `sacct`", bare(func(t *target) { t.cfg.Store.Comment = true })),
				honoured("job_script", "Keep scripts for `sacct --batch-script`", bare(func(t *target) { t.cfg.Store.Script = true })),
				honoured("job_env", "Keep environments for `sacct --env-vars`", bare(func(t *target) { t.cfg.Store.Env = true })),
			},
			unsupported("Jobs have no extra field", texts("job_extra")),
			unsupported("The names of output files are always kept", texts("no_stdio"))),
		honoured("AccountingStoreJobComment", "The old form of AccountingStoreFlags=job_comment",
			to(yesNo, func(t *target, v bool) { t.cfg.Store.Comment = t.cfg.Store.Comment || v })).retired(),
		honoured("FastSchedule", "2 is the old form of SlurmdParameters=config_overrides",
			to(between(0, 2), func(t *target, v int) { t.cfg.ConfigOverrides = t.cfg.ConfigOverrides || v == 2 })).retired(),
	}
}

// memoryKeys are the same for the cluster and for a partition. A size for each CPU and one for
// each node exclude each other.
func memoryKeys(limits func(*target) *api.MemoryLimits) []key {
	exclusive := func(fields func(*api.MemoryLimits) (own, other *int64)) reader {
		return to(memoryLimit, func(t *target, mib int64) {
			own, other := fields(limits(t))
			if *own = mib; mib > 0 {
				*other = 0
			}
		})
	}
	return []key{
		honoured("DefMemPerCPU", "Megabytes for each CPU of a job that asks for none",
			exclusive(func(m *api.MemoryLimits) (_, _ *int64) { return &m.DefPerCPU, &m.DefPerNode })).yieldsTo("DefMemPerNode"),
		honoured("DefMemPerNode", "Megabytes on each node for a job that asks for none",
			exclusive(func(m *api.MemoryLimits) (_, _ *int64) { return &m.DefPerNode, &m.DefPerCPU })),
		honoured("MaxMemPerCPU", "The most megabytes for each CPU of a job",
			exclusive(func(m *api.MemoryLimits) (_, _ *int64) { return &m.MaxPerCPU, &m.MaxPerNode })).yieldsTo("MaxMemPerNode"),
		honoured("MaxMemPerNode", "The most megabytes for a job on one node",
			exclusive(func(m *api.MemoryLimits) (_, _ *int64) { return &m.MaxPerNode, &m.MaxPerCPU })),
	}
}

func daemonOptionKeys() []key {
	return []key{
		openListOf("SlurmdParameters",
			[]key{honoured("config_overrides", "Trust a node's configured size over what its agent finds",
				bare(func(t *target) { t.cfg.ConfigOverrides = true }))},
			gpuPolicyOptions(),
			notNeeded(ownTuning, texts("allow_ecores conmgr_max_connections conmgr_threads conmgr_use_poll "+
				"conmgr_connect_timeout conmgr_read_timeout conmgr_write_timeout conmgr_wait_write_delay conmgr_quiesce_timeout")),
			unsupported(noBinding, texts("contain_spank l3cache_as_socket numa_node_as_socket")),
			unsupported(noPowerSaving, texts("shutdown_on_reboot"))),
		openListOf("SlurmctldParameters", []key{sendUserSignal("preempt_send_user_signal")},
			notNeeded(ownAddresses, texts("cloud_dns cloud_reg_addrs enable_configless no_quick_restart validate_nodeaddr_threads")),
			notNeeded(ownTuning, texts("conmgr_max_connections conmgr_threads conmgr_use_poll conmgr_connect_timeout "+
				"conmgr_read_timeout conmgr_write_timeout conmgr_wait_write_delay conmgr_quiesce_timeout disable_triggers "+
				"enable_job_state_cache enable_rpc_queue enable_stepmgr max_dbd_msg_action")),
			unsupported("Requests are not rationed by user", texts("rl_enable rl_bucket_size rl_log_freq rl_refill_period "+
				"rl_refill_rate rl_table_size")),
			unsupported("There is no strigger", texts("allow_user_triggers")),
			unsupported("A node must have all of its RealMemory", texts("node_reg_mem_percent=100")),
			notNeeded("Power is looked at every second", texts("power_save_interval power_save_min_interval")),
			unsupported(noPowerSaving, texts("idle_on_node_suspend max_powered_nodes reboot_from_controller")),
			unsupported("Give a reservation the flag USER_DELETE", texts("user_resv_delete"))),
	}
}

func needlessKeys() []key {
	return slices.Concat(
		notNeeded(ownAddresses, named(key{repeats: true}, "SlurmctldHost"),
			texts("CommunicationParameters SlurmctldAddr SlurmctldPort RoutePlugin"), numbers("SlurmdPort TreeWidth"),
			measures("sec", "SlurmctldTimeout=120 MessageTimeout=10 TCPTimeout=2"),
			unlisted("ControlMachine ControlAddr BackupController BackupAddr KeepAliveTime MsgAggregationParams")),
		notNeeded(ownIdentity, texts("AuthType=auth/jwt CredType HashPlugin SlurmdUser CertmgrType"),
			unlisted("AuthInfo AuthAltTypes CertmgrParameters CryptoType JobCredentialPrivateKey "+
				"JobCredentialPublicCertificate")),
		// Tools read AccountingStorageType to learn whether sacct works.
		notNeeded(ownHistory, texts("AccountingStorageType=accounting_storage/slurmdbd AccountingStorageHost "+
			"AccountingStorageBackupHost AccountingStorageUser"), numbers("AccountingStoragePort MaxDBDMsgs"),
			switches("TrackWCKey=Yes"), unlisted("AccountingStoragePass AccountingStorageParameters AccountingStorageLoc "+
				"DefaultStorageHost DefaultStorageLoc DefaultStoragePass DefaultStoragePort DefaultStorageType DefaultStorageUser")),
		notNeeded("srun opens no port", texts("SrunPortRange")),
		notNeeded(ownLogs, texts("StateSaveLocation SlurmdSpoolDir SlurmctldPidFile SlurmdPidFile SlurmctldLogFile "+
			"SlurmdLogFile SlurmSchedLogFile SlurmSchedLogLevel SlurmctldDebug SlurmdDebug SlurmctldSyslogDebug "+
			"SlurmdSyslogDebug DebugFlags LogTimeFormat")),
		notNeeded("Job ids have 64 bits and never wrap", numbers("MaxJobId")),
		notNeeded(ownTuning, texts("PluginDir DataParserParameters TmpFS=/tmp PrEpPlugins"),
			measures("sec", "BatchStartTimeout=10 CompleteWait=0 GetEnvTimeout=2 GroupUpdateTime=600 UnkillableStepTimeout=60"),
			measures("usec", "EpilogMsgTime=2000"), numbers("EioTimeout=60 GroupUpdateForce=1 MaxBatchRequeue=5")),
		notNeeded("Slurm itself has dropped it", unlisted("CacheGroups CheckpointType ChosLoc CoreSpecPlugin ExtSensorsFreq "+
			"ExtSensorsType JobCheckpointDir LaunchType Layouts MemLimitEnforce PowerParameters PowerPlugin SallocDefaultCommand "+
			"SchedulerAuth SchedulerPort SchedulerRootFilter SlurmctldPlugstack")),
	)
}

func missingKeys() []key {
	return slices.Concat(
		unsupported("Nodes are not set apart by security label", texts("MCSPlugin MCSParameters")),
		unsupported("History goes to ClickHouse only", texts("AccountingStorageExternalHost JobCompType JobCompHost JobCompUser"),
			numbers("JobCompPort"), unlisted("JobCompLoc JobCompParams JobCompPass")),
		unsupported(noBinding, switches("AllowSpecResourcesUsage=No")),
		unsupported("CPU frequencies are not set", texts("CpuFreqDef CpuFreqGovernors")),
		unsupported("Memory is limited through cgroup.conf only", texts("JobAcctGatherParams"), measures("percent", "VSizeFactor=0")),
		unsupported("Jobs get the agent's niceness, and do not pass through PAM", numbers("PropagatePrioProcess=0"), switches("UsePAM=No")),
		unsupported("No ports or switch resources are reserved for a step", texts("MpiParams SwitchType SwitchParameters")),
		unsupported("X11 is not forwarded", texts("X11Parameters")),
		unsupported("An allocation lasts as long as its srun or salloc", measures("sec", "InactiveLimit=0")),
		unsupported("The limits on steps are fixed at Slurm's defaults", numbers("MaxStepCount=40000 MaxTasksPerNode=512")),
		unsupported(noHooks, texts("PrEpParameters CliFilterPlugins PlugStackConfig NodeFeaturesPlugins "+
			"ResvProlog ResvEpilog UnkillableStepProgram SlurmctldPrimaryOnProg SlurmctldPrimaryOffProg"), unlisted("BurstBufferParameters")),
		unsupported("Jobs are not requeued by their exit code", texts("RequeueExit RequeueExitHold")),
		unsupported(noPowerSaving, texts("RebootProgram")),
		unsupported("Reconfiguring takes partitions from the file", texts("ReconfigFlags")),
		unsupported("There are no federations and no scrontab", texts("FederationParameters ScronParameters")),
		unsupported("Slurm's TLS plugins are not used", texts("TLSType"), unlisted("TLSParameters")),
	)
}
