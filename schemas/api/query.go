package api

// JobFilter selects jobs. A job must match every field that is set, and any value of each.
type JobFilter struct {
	// IDs are spelled "41", "41_7" or "41_[1-3,9]". An array's id selects all of its tasks.
	IDs          []Value    `json:"ids,omitempty"`
	Users        []string   `json:"users,omitempty"`
	States       []JobState `json:"states,omitempty"`
	Partitions   []string   `json:"partitions,omitempty"`
	Names        []string   `json:"names,omitempty"`
	Accounts     []string   `json:"accounts,omitempty"`
	QOS          []string   `json:"qos,omitempty"`
	WCKeys       []string   `json:"wckeys,omitempty"`
	Licenses     []string   `json:"licenses,omitempty"`
	Reservations []string   `json:"reservations,omitempty"`
	// Nodes is a hostlist. It selects jobs that were given any of them.
	Nodes string `json:"nodes,omitempty"`
}

// JobsRequest asks for live jobs: those that have not finished, or did within MinJobAge.
type JobsRequest struct {
	Filter JobFilter `json:"filter"`
	// SkipHidden leaves out jobs in partitions that are hidden from the caller.
	SkipHidden bool `json:"skip_hidden,omitempty"`
	// AnyCase matches names, accounts and QOS in any letter case, as squeue does.
	AnyCase bool `json:"any_case,omitempty"`
	// Brief keeps only the name, partitions and time limit of each spec, which makes long lists quicker.
	Brief bool `json:"brief,omitempty"`
	// Steps adds each job's running steps, or the one that an id such as "41.2" names, ended or not.
	Steps bool `json:"steps,omitempty"`
	// Factors adds the parts of each pending job's priority.
	Factors bool `json:"factors,omitempty"`
	// AwaitStart holds the answer for up to 20 ms while the highest job that the filter names is pending.
	AwaitStart bool `json:"await_start,omitempty"`
	// Config adds to the first page the few parts of the configuration that srun and salloc follow.
	Config bool `json:"config,omitempty"`
	// After continues a long answer: pass the last reply's Next.
	After uint64 `json:"after,omitempty"`
	// At asks about a past moment.
	At *Moment `json:"at,omitempty"`
}

// JobsReply is one page of jobs, in order of id.
type JobsReply struct {
	// Time is the moment that the answer describes.
	Time int64 `json:"time"`
	// Next is set when there are more pages. It comes first, so that a client can ask before it decodes them.
	Next uint64 `json:"next,omitempty"`
	Jobs []Job  `json:"jobs"`
	// Unknown lists the filter's ids that name no live job, whatever the rest of the filter says.
	Unknown []Value `json:"unknown,omitempty"`
	Config  *Config `json:"config,omitempty"`
}

// ClusterRequest asks for the configuration and, if wanted, the nodes and the reservations.
type ClusterRequest struct {
	Nodes        bool `json:"nodes,omitempty"`
	Reservations bool `json:"reservations,omitempty"`
	// At asks about a past moment.
	At *Moment `json:"at,omitempty"`
}

// ClusterReply describes the cluster as it is now.
type ClusterReply struct {
	Time int64 `json:"time"`
	// Config includes changes made with scontrol. Its nodes are left out: see Nodes.
	Config Config `json:"config"`
	Nodes  []Node `json:"nodes,omitempty"`
	// LicensesUsed counts the licences that running jobs hold.
	LicensesUsed []License     `json:"licenses_used,omitempty"`
	Reservations []Reservation `json:"reservations,omitempty"`
}

// NodeState is a node's base state, in Slurm's words.
type NodeState string

// The base states of a node.
const (
	NodeUnknown   NodeState = "UNKNOWN" // its agent has never registered
	NodeIdle      NodeState = "IDLE"
	NodeMixed     NodeState = "MIXED"
	NodeAllocated NodeState = "ALLOCATED"
	NodeDown      NodeState = "DOWN"
	NodeFuture    NodeState = "FUTURE"
)

// NodeFlag qualifies a node's base state.
type NodeFlag string

// The flags of a node.
const (
	FlagCloud         NodeFlag = "CLOUD"
	FlagCompleting    NodeFlag = "COMPLETING"
	FlagDrain         NodeFlag = "DRAIN"
	FlagFail          NodeFlag = "FAIL"
	FlagMaintenance   NodeFlag = "MAINTENANCE"
	FlagReserved      NodeFlag = "RESERVED"
	FlagNotResponding NodeFlag = "NOT_RESPONDING"
	FlagPlanned       NodeFlag = "PLANNED"
	FlagDynamic       NodeFlag = "DYNAMIC_NORM"
	FlagPowerDown     NodeFlag = "POWER_DOWN" // once its jobs have gone
	FlagPoweringDown  NodeFlag = "POWERING_DOWN"
	FlagPoweringUp    NodeFlag = "POWERING_UP"
	FlagPoweredDown   NodeFlag = "POWERED_DOWN"
)

// Node is a node at one moment.
type Node struct {
	Config     NodeConfig `json:"config"`
	State      NodeState  `json:"state"`
	Flags      []NodeFlag `json:"flags,omitempty"`
	Partitions []string   `json:"partitions,omitempty"`
	AllocCPUs  int        `json:"alloc_cpus,omitempty"`
	AllocMem   int64      `json:"alloc_mem,omitempty"`
	// AllocGres is what jobs hold of the generic resources.
	AllocGres []Grant `json:"alloc_gres,omitempty"`
	// FailedGPUs are out of service until the node is resumed.
	FailedGPUs []DeviceFault `json:"failed_gpus,omitempty"`
	Reason     NodeReason    `json:"reason"`
	// LastBusy is when a job last left the node.
	LastBusy int64 `json:"last_busy,omitempty"`
	// Machine is missing until the agent has registered, and Load until it has next reported.
	Machine *Machine `json:"machine,omitempty"`
	Load    *Load    `json:"load,omitempty"`
}

// NodeReason says why a node is out of service, who said so and when.
type NodeReason struct {
	Text string `json:"text,omitempty"`
	User string `json:"user,omitempty"`
	UID  uint32 `json:"uid,omitempty"`
	Time int64  `json:"time,omitempty"`
}

// Machine is what an agent found on its node.
type Machine struct {
	CPUs           int    `json:"cpus"`
	Sockets        int    `json:"sockets"`
	CoresPerSocket int    `json:"cores_per_socket"`
	ThreadsPerCore int    `json:"threads_per_core"`
	Mem            int64  `json:"mem"`
	TmpDisk        int64  `json:"tmp_disk,omitempty"`
	Arch           string `json:"arch,omitempty"`
	OS             string `json:"os,omitempty"`
	Version        string `json:"version,omitempty"`
	BootTime       int64  `json:"boot_time,omitempty"`
	AgentStartTime int64  `json:"agent_start_time,omitempty"`
	// AgentUID is who the agent runs as. Unless that is root, it runs only that user's jobs.
	AgentUID uint32     `json:"agent_uid,omitempty"`
	GPUs     []FoundGPU `json:"gpus,omitempty"`
}

// Load is how busy a machine is. It is not logged.
type Load struct {
	CPULoad float64 `json:"cpu_load"`
	FreeMem int64   `json:"free_mem"`
}

// ScriptRequest asks for a live job's script. Only its owner and administrators get it.
type ScriptRequest struct {
	JobID Value `json:"job_id"`
}

// ScriptReply is a batch script.
type ScriptReply struct {
	Script string `json:"script"`
}

// PingReply says that the cluster answers.
type PingReply struct {
	Cluster string `json:"cluster"`
	Host    string `json:"host"`
	Version string `json:"version"`
	// Web is the address of the REST API and the workbench, if this gateway serves them.
	Web string `json:"web,omitempty"`
}

// DiagReply holds the scheduler's statistics. Job counts cover the whole log; cycle figures start
// at Since, when the scheduling service started.
type DiagReply struct {
	Time     int64  `json:"time"`
	Since    int64  `json:"since"`
	Sequence uint64 `json:"sequence"`
	// Changed is the time of that frame.
	Changed int64 `json:"changed"`

	Jobs     JobCounts `json:"jobs"`
	Main     Cycles    `json:"main"`
	Backfill Cycles    `json:"backfill"`
}

// JobCounts counts jobs, and each task of an array as one.
type JobCounts struct {
	Submitted  int64 `json:"submitted"`
	Started    int64 `json:"started"`
	Backfilled int64 `json:"backfilled"`
	Completed  int64 `json:"completed"`
	Cancelled  int64 `json:"cancelled"`
	Failed     int64 `json:"failed"`
	Pending    int64 `json:"pending"`
	Running    int64 `json:"running"`
}

// Cycles sums up a scheduler's passes. Depth is the jobs that a pass looked at.
type Cycles struct {
	Count       int64 `json:"count"`
	LastTime    int64 `json:"last_time"`
	LastMicros  int64 `json:"last_micros"`
	MaxMicros   int64 `json:"max_micros"`
	TotalMicros int64 `json:"total_micros"`
	LastDepth   int64 `json:"last_depth"`
	TotalDepth  int64 `json:"total_depth"`
	LastQueue   int64 `json:"last_queue"`
	TotalQueue  int64 `json:"total_queue"`
}
