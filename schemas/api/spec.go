package api

// Owner is who a job belongs to and runs as.
type Owner struct {
	User  string `json:"user"`
	UID   uint32 `json:"uid,omitempty"`
	Group string `json:"group,omitempty"`
	GID   uint32 `json:"gid,omitempty"`
}

// JobSpec is a job as validated: parsed, checked, and with the cluster's defaults filled in.
type JobSpec struct {
	Name    string `json:"name,omitempty"`
	Account string `json:"account,omitempty"`
	QOS     string `json:"qos,omitempty"`
	WCKey   string `json:"wckey,omitempty"`
	Comment string `json:"comment,omitempty"`
	// AdminComment is set by administrators only.
	AdminComment string `json:"admin_comment,omitempty"`
	// Partitions are those that the job may run in. There is at least one.
	Partitions  []string  `json:"partitions,omitempty"`
	Resources   Resources `json:"resources"`
	Licenses    []License `json:"licenses,omitempty"`
	Reservation string    `json:"reservation,omitempty"`
	// SwitchWait is the seconds, from when the job is eligible, after which Resources.Switches is dropped.
	SwitchWait int `json:"switch_wait,omitempty"`

	// TimeLimit is in minutes, or Unlimited.
	TimeLimit int `json:"time_limit,omitempty"`
	// OverMaxTime says that the job's QOS frees it from its partition's MaxTime.
	OverMaxTime bool `json:"over_max_time,omitempty"`
	// TimeMin is the lowest limit that backfill may give the job.
	TimeMin  int      `json:"time_min,omitempty"`
	Begin    int64    `json:"begin,omitempty"`
	Deadline int64    `json:"deadline,omitempty"`
	Warning  *Warning `json:"warning,omitempty"`

	Dependencies []Dependency `json:"dependencies,omitempty"`
	// AnyDependency means that one satisfied dependency is enough.
	AnyDependency    bool `json:"any_dependency,omitempty"`
	KillOnInvalidDep bool `json:"kill_on_invalid_dep,omitempty"`
	Nice             int  `json:"nice,omitempty"`
	// Priority, when set, replaces the computed priority.
	Priority int64 `json:"priority,omitempty"`
	Requeue  bool  `json:"requeue,omitempty"`
	// Pilot is as in JobRequest.
	Pilot bool `json:"pilot,omitempty"`

	// Input, Output and Error are file name patterns, relative to WorkDir unless absolute.
	WorkDir string `json:"work_dir,omitempty"`
	Input   string `json:"input,omitempty"`
	Output  string `json:"output,omitempty"`
	Error   string `json:"error,omitempty"`
	// OpenMode is "append", "truncate", or empty for the cluster's JobFileAppend.
	OpenMode   string   `json:"open_mode,omitempty"`
	Umask      uint32   `json:"umask,omitempty"`
	GetUserEnv bool     `json:"get_user_env,omitempty"`
	Args       []string `json:"args,omitempty"`
	// Buffer is set if the job has data staged.
	Buffer   *Buffer `json:"buffer,omitempty"`
	MailType string  `json:"mail_type,omitempty"`
	MailUser string  `json:"mail_user,omitempty"`

	// Client is set for an interactive job, which has no script.
	Client    string `json:"client,omitempty"`
	Container string `json:"container,omitempty"`

	Command    string `json:"command,omitempty"`
	SubmitLine string `json:"submit_line,omitempty"`
	SubmitHost string `json:"submit_host,omitempty"`
}

// Resources is what a job asks of nodes. A count that the user did not give stays zero, because
// the job's environment tells the two apart.
type Resources struct {
	MinNodes     int `json:"min_nodes,omitempty"`
	MaxNodes     int `json:"max_nodes,omitempty"`
	Tasks        int `json:"tasks,omitempty"`
	TasksPerNode int `json:"tasks_per_node,omitempty"`
	CPUsPerTask  int `json:"cpus_per_task,omitempty"`
	// MinCPUs is the least number of CPUs on each node.
	MinCPUs int `json:"min_cpus,omitempty"`
	// At most one of MemPerNode, MemPerCPU and MemPerGPU is set. With none, the job gets all of each node's
	// memory where memory is scheduled, as with --mem=0.
	MemPerNode int64 `json:"mem_per_node,omitempty"`
	MemPerCPU  int64 `json:"mem_per_cpu,omitempty"`
	MemPerGPU  int64 `json:"mem_per_gpu,omitempty"`
	TmpDisk    int64 `json:"tmp_disk,omitempty"`
	// Constraint is an expression over node features.
	Constraint string `json:"constraint,omitempty"`
	// Prefer is tried in place of Constraint first.
	Prefer string `json:"prefer,omitempty"`
	// Required and Excluded are hostlists.
	Required  string `json:"required,omitempty"`
	Excluded  string `json:"excluded,omitempty"`
	Exclusive bool   `json:"exclusive,omitempty"`
	// Switches is the most leaf switches, or blocks, that the nodes may be under.
	Switches int `json:"switches,omitempty"`

	// These list generic resources as NAME[:TYPE]:COUNT, with commas between.
	GresPerJob     string `json:"gres_per_job,omitempty"`
	GresPerNode    string `json:"gres_per_node,omitempty"`
	GresPerSocket  string `json:"gres_per_socket,omitempty"`
	GresPerTask    string `json:"gres_per_task,omitempty"`
	SocketsPerNode int    `json:"sockets_per_node,omitempty"`
	CPUsPerGPU     int    `json:"cpus_per_gpu,omitempty"`
	TasksPerGPU    int    `json:"tasks_per_gpu,omitempty"`
	// EnforceBinding keeps the job's CPUs on the sockets of its GPUs.
	EnforceBinding bool `json:"enforce_binding,omitempty"`
}

// License is a number of licences of one kind.
type License struct {
	Name  string `json:"name"`
	Count int    `json:"count"`
}

// Warning is a signal sent shortly before the time limit.
type Warning struct {
	Signal int `json:"signal"`
	// Seconds is how long before the limit.
	Seconds int `json:"seconds"`
	// Batch sends it to the batch shell, and not to the job's steps.
	Batch bool `json:"batch,omitempty"`
}

// DependencyKind says what a job waits for.
type DependencyKind string

// The kinds of dependency, as --dependency spells them.
const (
	After            DependencyKind = "after"
	AfterAny         DependencyKind = "afterany"
	AfterOK          DependencyKind = "afterok"
	AfterNotOK       DependencyKind = "afternotok"
	AfterCorr        DependencyKind = "aftercorr"
	AfterBurstBuffer DependencyKind = "afterburstbuffer"
	Singleton        DependencyKind = "singleton"
)

// Dependency is one condition on another job.
type Dependency struct {
	Kind DependencyKind `json:"kind"`
	// JobID is the other job. An array's id stands for all of its tasks, unless Task picks one.
	JobID uint64  `json:"job_id,omitempty"`
	Task  *uint32 `json:"task,omitempty"`
	// Delay is the minutes to wait after the other job starts, for "after".
	Delay int `json:"delay,omitempty"`
}

// ArraySpec makes a job an array.
type ArraySpec struct {
	// Tasks are the indices, such as "1-9:2,20".
	Tasks string `json:"tasks"`
	// Throttle is the most tasks that run at once.
	Throttle int `json:"throttle,omitempty"`
}
