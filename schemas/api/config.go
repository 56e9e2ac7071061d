package api

// Config is a cluster's configuration, read from slurm.conf and the files beside it, with defaults filled in.
// Fields are named after slurm.conf's keys, and durations are seconds.
type Config struct {
	ClusterName string `json:"cluster_name"`
	// Admins may change anything: root, SlurmUser, and whoever runs the services.
	Admins []string `json:"admins,omitempty"`

	FirstJobID    uint64 `json:"first_job_id"`
	MaxJobCount   int    `json:"max_job_count"`
	MaxArraySize  int    `json:"max_array_size"`
	MaxArrayTasks int    `json:"max_array_tasks"`
	MaxScriptSize int    `json:"max_script_size"`
	MinJobAge     int    `json:"min_job_age"`
	KillWait      int    `json:"kill_wait"`
	// OverTimeLimit is the minutes that a job may overrun, or Unlimited.
	OverTimeLimit   int  `json:"over_time_limit,omitempty"`
	SlurmdTimeout   int  `json:"slurmd_timeout"`
	ReturnToService int  `json:"return_to_service,omitempty"`
	JobRequeue      bool `json:"job_requeue,omitempty"`
	JobFileAppend   bool `json:"job_file_append,omitempty"`
	// EnforcePartLimits is "ALL", "ANY" or "NO".
	EnforcePartLimits string `json:"enforce_part_limits"`
	KillInvalidDepend bool   `json:"kill_invalid_depend,omitempty"`
	// ConfigOverrides trusts the configured size of nodes over what their agents find.
	ConfigOverrides bool `json:"config_overrides,omitempty"`

	Select    SelectConfig    `json:"select"`
	Scheduler SchedulerConfig `json:"scheduler"`
	Priority  PriorityConfig  `json:"priority"`
	Memory    MemoryLimits    `json:"memory"`
	Store     StoreFlags      `json:"store"`
	Enforce   Enforcement     `json:"enforce"`
	Preempt   PreemptConfig   `json:"preempt"`
	Private   Privacy         `json:"private"`
	// ReservationOverRun is the minutes that a job may outlast its reservation, or Unlimited.
	ReservationOverRun int `json:"reservation_over_run,omitempty"`
	// Topology is missing if placement ignores the network.
	Topology *Topology `json:"topology,omitempty"`
	// GresTypes names the generic resources that jobs may ask for, with those that any node has.
	GresTypes []string `json:"gres_types,omitempty"`
	// TrackedGres lists, as NAME or NAME:TYPE, those that count as TRES beside "gpu". With none, all do.
	TrackedGres []string `json:"tracked_gres,omitempty"`
	// TrackedLicenses is the same for the licences that reports and sacctmgr list.
	TrackedLicenses []string        `json:"tracked_licenses,omitempty"`
	GPU             GPUDefaults     `json:"gpu,omitzero"`
	Monitoring      Monitoring      `json:"monitoring"`
	Broadcast       BroadcastConfig `json:"broadcast,omitzero"`
	// Confinement is missing if the configuration asks for none.
	Confinement *Confinement `json:"confinement,omitempty"`

	Tokens  TokenRules  `json:"tokens,omitzero"`
	Scripts SiteScripts `json:"scripts"`
	Power   PowerConfig `json:"power"`
	// MaxNodeCount bounds the nodes, dynamic ones included. With 0 there are none of those.
	MaxNodeCount int `json:"max_node_count,omitempty"`

	Licenses   []License    `json:"licenses,omitempty"`
	Nodes      []NodeConfig `json:"nodes,omitempty"`
	NodeSets   []NodeSet    `json:"node_sets,omitempty"`
	Partitions []Partition  `json:"partitions,omitempty"`

	// Settings is what "scontrol show config" lists, in order.
	Settings []Setting `json:"settings,omitempty"`
}

// Setting is one line of "scontrol show config".
type Setting struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// SelectConfig says what is handed out, from SelectType and SelectTypeParameters.
type SelectConfig struct {
	// Unit is the smallest thing that a job gets: "cpu", "core", "socket" or "node".
	Unit string `json:"unit"`
	// Memory makes memory a scheduled resource.
	Memory bool `json:"memory,omitempty"`
	// LeastLoaded spreads jobs over the emptiest nodes (CR_LLN).
	LeastLoaded bool `json:"least_loaded,omitempty"`
}

// SchedulerConfig comes from SchedulerType and SchedulerParameters.
type SchedulerConfig struct {
	Backfill bool `json:"backfill,omitempty"`
	// QueueDepth is default_queue_depth: the jobs that the main loop passes over before it gives up.
	QueueDepth int `json:"queue_depth"`
	// BackfillInterval is the longest gap between passes while jobs wait. Changes bring one sooner.
	BackfillInterval   int `json:"backfill_interval"`
	BackfillWindow     int `json:"backfill_window"`
	BackfillResolution int `json:"backfill_resolution"`
	BackfillMaxJobTest int `json:"backfill_max_job_test"`
	// BackfillMaxJobUser is the most jobs of one user that a pass considers.
	BackfillMaxJobUser int `json:"backfill_max_job_user,omitempty"`
	// BackfillReservations is how many waiting jobs keep a start that others may not delay. With 0, all do.
	BackfillReservations int `json:"backfill_reservations,omitempty"`
	// BackfillPredict plans with run times predicted from each user's last jobs, and tries short jobs first.
	BackfillPredict bool `json:"backfill_predict,omitempty"`
	// MaxSwitchWait is the longest that a job waits for what --switches asks.
	MaxSwitchWait int `json:"max_switch_wait,omitempty"`
	// RequeueDelay is how long a requeued job waits before it may start again.
	RequeueDelay int `json:"requeue_delay,omitempty"`
	// RequeueNeedsProof keeps a silent node's jobs until it reports them gone, or an administrator sets it down.
	RequeueNeedsProof bool `json:"requeue_needs_proof,omitempty"`
}

// MemoryLimits are defaults and ceilings for a job's memory. A partition's replace the cluster's.
type MemoryLimits struct {
	DefPerCPU  int64 `json:"def_per_cpu,omitempty"`
	DefPerNode int64 `json:"def_per_node,omitempty"`
	MaxPerCPU  int64 `json:"max_per_cpu,omitempty"`
	MaxPerNode int64 `json:"max_per_node,omitempty"`
}

// GPUDefaults are what a job gets with each GPU unless it says otherwise. A partition's replace the cluster's.
type GPUDefaults struct {
	CPUs int   `json:"cpus,omitempty"`
	Mem  int64 `json:"mem,omitempty"`
}

// IsZero reports whether there are none.
func (d GPUDefaults) IsZero() bool { return d == GPUDefaults{} }

// StoreFlags is AccountingStoreFlags: what accounting keeps beyond a job's record.
type StoreFlags struct {
	Comment bool `json:"comment,omitempty"`
	Script  bool `json:"script,omitempty"`
	Env     bool `json:"env,omitempty"`
}

// BroadcastConfig holds the defaults of sbcast and srun --bcast, from BcastParameters and BcastExclude.
type BroadcastConfig struct {
	DestDir  string `json:"dest_dir,omitempty"`
	Compress bool   `json:"compress,omitempty"`
	SendLibs bool   `json:"send_libs,omitempty"`
	// Exclude lists the folders whose libraries are not sent.
	Exclude []string `json:"exclude,omitempty"`
}

// IsZero reports whether nothing is set.
func (b BroadcastConfig) IsZero() bool {
	return b.DestDir == "" && !b.Compress && !b.SendLibs && len(b.Exclude) == 0
}

// NodeConfig is one node of a NodeName line.
type NodeConfig struct {
	Name           string   `json:"name"`
	Hostname       string   `json:"hostname,omitempty"`
	Addr           string   `json:"addr,omitempty"`
	Port           int      `json:"port,omitempty"`
	CPUs           int      `json:"cpus"`
	Boards         int      `json:"boards"`
	Sockets        int      `json:"sockets"`
	CoresPerSocket int      `json:"cores_per_socket"`
	ThreadsPerCore int      `json:"threads_per_core"`
	RealMemory     int64    `json:"real_memory"`
	MemSpecLimit   int64    `json:"mem_spec_limit,omitempty"`
	TmpDisk        int64    `json:"tmp_disk,omitempty"`
	Weight         int64    `json:"weight"`
	Features       []string `json:"features,omitempty"`
	Gres           []Gres   `json:"gres,omitempty"`
	// State is how the node starts out: empty, "CLOUD", "FUTURE", "DOWN", "DRAIN" or "FAIL".
	State   string `json:"state,omitempty"`
	Reason  string `json:"reason,omitempty"`
	Comment string `json:"comment,omitempty"`
	Extra   string `json:"extra,omitempty"`
	// AutoDetect is DetectOff, DetectAll, or empty to use what is found only to complete Gres.
	AutoDetect string `json:"auto_detect,omitempty"`
	// DynamicMIG lets the node's GPUs be cut into MIG instances, and made whole again, as jobs need.
	DynamicMIG bool `json:"dynamic_mig,omitempty"`
	// Dynamic says that no file lists the node.
	Dynamic bool `json:"dynamic,omitempty"`
	// Price is what an hour of the node costs.
	Price float64 `json:"price,omitempty"`
}

// The values of AutoDetect.
const (
	DetectOff = "off"
	// DetectAll gives a node whose Gres names no GPU all that are found.
	DetectAll = "all"
)

// NodeSet names a group of nodes, by hostlist or by feature.
type NodeSet struct {
	Name    string `json:"name"`
	Nodes   string `json:"nodes,omitempty"`
	Feature string `json:"feature,omitempty"`
}

// PartitionState says whether a partition takes jobs and whether it starts them.
type PartitionState string

// The states of a partition.
const (
	PartitionUp       PartitionState = "UP"
	PartitionDown     PartitionState = "DOWN"     // takes jobs, starts none
	PartitionDrain    PartitionState = "DRAIN"    // starts jobs, takes none
	PartitionInactive PartitionState = "INACTIVE" // neither
)

// Partition is a PartitionName line.
type Partition struct {
	Name string `json:"name"`
	// TakesAll and TakesFeatures say which dynamic nodes join it.
	TakesAll      bool       `json:"takes_all,omitempty"`
	TakesFeatures []string   `json:"takes_features,omitempty"`
	PowerTimes    PowerTimes `json:"power_times"`
	// SpendingCap is what its nodes may cost in a month before no more are powered up. 0 is no cap.
	SpendingCap float64 `json:"spending_cap,omitempty"`
	// Nodes is a hostlist, with ALL and node sets resolved.
	Nodes   string         `json:"nodes,omitempty"`
	State   PartitionState `json:"state"`
	Default bool           `json:"default,omitempty"`
	Hidden  bool           `json:"hidden,omitempty"`
	// MaxTime is minutes or Unlimited. So is DefaultTime, which may also be unset.
	MaxTime     int `json:"max_time"`
	DefaultTime int `json:"default_time,omitempty"`
	// OverTimeLimit replaces the cluster's.
	OverTimeLimit *int `json:"over_time_limit,omitempty"`
	MinNodes      int  `json:"min_nodes,omitempty"`
	// MaxNodes and MaxCPUsPerNode may be Unlimited.
	MaxNodes          int          `json:"max_nodes"`
	MaxCPUsPerNode    int          `json:"max_cpus_per_node"`
	Memory            MemoryLimits `json:"memory"`
	GPU               GPUDefaults  `json:"gpu,omitzero"`
	PriorityTier      int          `json:"priority_tier,omitempty"`
	PriorityJobFactor int          `json:"priority_job_factor,omitempty"`
	// Exclusive gives every job whole nodes (OverSubscribe=EXCLUSIVE).
	Exclusive       bool `json:"exclusive,omitempty"`
	LeastLoaded     bool `json:"least_loaded,omitempty"`
	RootOnly        bool `json:"root_only,omitempty"`
	DisableRootJobs bool `json:"disable_root_jobs,omitempty"`
	// An empty Allow list allows all.
	AllowGroups   []string `json:"allow_groups,omitempty"`
	AllowAccounts []string `json:"allow_accounts,omitempty"`
	DenyAccounts  []string `json:"deny_accounts,omitempty"`
	AllowQOS      []string `json:"allow_qos,omitempty"`
	DenyQOS       []string `json:"deny_qos,omitempty"`
	// QOS puts its limits on all of the partition's jobs.
	QOS            string   `json:"qos,omitempty"`
	BillingWeights []Weight `json:"billing_weights,omitempty"`
	// Alternate takes the jobs while this partition takes none.
	Alternate string `json:"alternate,omitempty"`
	// PreemptMode is what becomes of its jobs when they are preempted, after GraceTime seconds.
	PreemptMode string `json:"preempt_mode,omitempty"`
	GraceTime   int    `json:"grace_time,omitempty"`
	// NeedsReservation takes only jobs that name one.
	NeedsReservation bool `json:"needs_reservation,omitempty"`
}
