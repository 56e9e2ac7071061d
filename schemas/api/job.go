package api

// JobState is a job's state, in Slurm's words.
type JobState string

// The states of jobs and steps.
const (
	Pending     JobState = "PENDING"
	Running     JobState = "RUNNING"
	Suspended   JobState = "SUSPENDED"
	Completing  JobState = "COMPLETING" // told to stop, and its processes have not all gone
	Completed   JobState = "COMPLETED"
	Failed      JobState = "FAILED"
	Cancelled   JobState = "CANCELLED"
	Timeout     JobState = "TIMEOUT"
	NodeFail    JobState = "NODE_FAIL"
	OutOfMemory JobState = "OUT_OF_MEMORY"
	Preempted   JobState = "PREEMPTED"
	Deadline    JobState = "DEADLINE"
	Requeued    JobState = "REQUEUED" // an earlier attempt, in history and in notifications
	// Lists of live jobs show these two in place of Running while its nodes boot, and of an end while data is staged out.
	Configuring JobState = "CONFIGURING"
	StageOut    JobState = "STAGE_OUT"
)

// Finished reports whether the job has ended for good, unless someone requeues it.
func (s JobState) Finished() bool {
	return s != Pending && !s.Active() && s != Requeued
}

// Active reports whether the job holds an allocation.
func (s JobState) Active() bool {
	return s == Running || s == Suspended || s == Completing || s == Configuring
}

// Exit is how a process ended: by a code, or by a signal.
type Exit struct {
	Code   int `json:"code,omitempty"`
	Signal int `json:"signal,omitempty"`
}

// OutOfMemorySignal is what Slurm shows as the signal of a job or step that ran out of memory.
const OutOfMemorySignal = 125

// IsZero reports whether the process succeeded.
func (e Exit) IsZero() bool { return e == Exit{} }

// Worse ranks two exits as their wait statuses do: by code, and then by signal.
func (e Exit) Worse(other Exit) Exit {
	if other.Code > e.Code || other.Code == e.Code && other.Signal > e.Signal {
		return other
	}
	return e
}

// Usage is what a step's processes consumed.
type Usage struct {
	UserMicros   int64 `json:"user_micros,omitempty"`
	SystemMicros int64 `json:"system_micros,omitempty"`
	MaxRSSBytes  int64 `json:"max_rss_bytes,omitempty"`
	ReadBytes    int64 `json:"read_bytes,omitempty"`
	WriteBytes   int64 `json:"write_bytes,omitempty"`
	// Tasks is missing for a batch script.
	Tasks *TaskUsage `json:"tasks,omitempty"`
	// Metered is missing if nothing of it was measured.
	Metered *Metered `json:"metered,omitempty"`
}

// Plus adds another node's usage. Peaks do not add up, so the higher stands.
func (u Usage) Plus(other Usage) Usage {
	return Usage{
		UserMicros: u.UserMicros + other.UserMicros, SystemMicros: u.SystemMicros + other.SystemMicros,
		ReadBytes: u.ReadBytes + other.ReadBytes, WriteBytes: u.WriteBytes + other.WriteBytes,
		MaxRSSBytes: max(u.MaxRSSBytes, other.MaxRSSBytes), Tasks: u.Tasks.Plus(other.Tasks), Metered: u.Metered.Plus(other.Metered),
	}
}

// Share is what a job holds on one node.
type Share struct {
	Node  string  `json:"node"`
	CPUs  int     `json:"cpus"`
	Mem   int64   `json:"mem,omitempty"`
	Tasks int     `json:"tasks,omitempty"`
	Gres  []Grant `json:"gres,omitempty"`
	// Sockets says how many of the CPUs are on each socket, where some device is nearer to one.
	Sockets []int `json:"sockets,omitempty"`
}

// NodeNames lists the nodes of an allocation.
func NodeNames(shares []Share) []string {
	names := make([]string, len(shares))
	for i, share := range shares {
		names[i] = share.Node
	}
	return names
}

// Job is a job at one moment. Tasks of an array that have not started share one Job.
type Job struct {
	JobID uint64     `json:"job_id"`
	Array *ArrayPart `json:"array,omitempty"`
	Het   *HetPart   `json:"het,omitempty"`
	Owner Owner      `json:"owner"`
	Spec  JobSpec    `json:"spec"`

	State JobState `json:"state"`
	// Reason is why the job waits or failed, in Slurm's words. Empty is Slurm's None.
	Reason string `json:"reason,omitempty"`
	// Dependency lists what the job still waits for, as squeue prints it.
	Dependency string `json:"dependency,omitempty"`
	// Priority is 0 while the job is held.
	Priority int64 `json:"priority,omitempty"`
	// Factors are there only if the query asked for them.
	Factors  []PriorityFactors `json:"factors,omitempty"`
	Restarts int               `json:"restarts,omitempty"`
	// AssociationID is missing where the owner has no association with the job's account.
	AssociationID uint32 `json:"association_id,omitempty"`

	SubmitTime   int64 `json:"submit_time"`
	EligibleTime int64 `json:"eligible_time,omitempty"`
	// StartTime is the expected start while the job is pending, if there is one.
	StartTime int64 `json:"start_time,omitempty"`
	// EndTime is when the time limit falls, until the job has ended.
	EndTime int64 `json:"end_time,omitempty"`

	// SuspendTime is when the job was last suspended or resumed, and SuspendedSeconds how long it had
	// been suspended in all by its last resumption.
	SuspendTime      int64 `json:"suspend_time,omitempty"`
	SuspendedSeconds int64 `json:"suspended_seconds,omitempty"`

	// PreemptTime is when the job was chosen to make way for another.
	PreemptTime int64 `json:"preempt_time,omitempty"`

	// Partition is the one that the job ran in, or else all that it asked for, joined by commas.
	Partition string `json:"partition,omitempty"`
	// Nodes, CPUs and Mem are totals: what was allocated, or else the least that would do.
	Nodes int   `json:"nodes,omitempty"`
	CPUs  int   `json:"cpus,omitempty"`
	Mem   int64 `json:"mem,omitempty"`
	// Gres has the same totals for the generic resources that count as TRES.
	Gres []GresCount `json:"gres,omitempty"`
	// Billing is missing where no weights are set, and is then the same as CPUs.
	Billing *int64 `json:"billing,omitempty"`
	// NodeList is a hostlist of Shares. The script runs on the first share's node.
	NodeList string  `json:"node_list,omitempty"`
	Shares   []Share `json:"shares,omitempty"`
	// PlannedNodes is the hostlist that backfill keeps for a pending job.
	PlannedNodes string `json:"planned_nodes,omitempty"`
	Backfilled   bool   `json:"backfilled,omitempty"`

	Exit Exit `json:"exit,omitzero"`
	// HourlyCost is its part of its nodes' prices.
	HourlyCost float64 `json:"hourly_cost,omitempty"`
	// DerivedExit is the worst exit of the job's steps, the script apart.
	DerivedExit Exit `json:"derived_exit,omitzero"`
	// Steps are there only if the query asked for them.
	Steps []Step `json:"steps,omitempty"`
	// SystemComment says why the job's script could not be launched, or what was wrong with its GPUs.
	SystemComment string `json:"system_comment,omitempty"`
	// CancelledBy is the uid of whoever cancelled the job.
	CancelledBy *uint32 `json:"cancelled_by,omitempty"`
}

// Billed is the job's count of the billing TRES.
func (j *Job) Billed() int64 {
	if j.Billing == nil {
		return int64(j.CPUs)
	}
	return *j.Billing
}

// ArrayPart says which tasks of an array a Job stands for.
type ArrayPart struct {
	JobID uint64 `json:"job_id"`
	// Task is the index of a single task. Otherwise Tasks lists the indices, such as "3-6,9".
	Task     *uint32 `json:"task,omitempty"`
	Tasks    string  `json:"tasks,omitempty"`
	Throttle int     `json:"throttle,omitempty"`
}

// HetPart says which component of a heterogeneous job a Job is. Their ids follow one another.
type HetPart struct {
	JobID  uint64 `json:"job_id"`
	Offset int    `json:"offset,omitempty"`
	Size   int    `json:"size"`
}

// JobChanges tells a user which of their jobs changed state in one frame of the log.
type JobChanges struct {
	Sequence uint64      `json:"sequence"`
	Time     int64       `json:"time"`
	Changes  []JobChange `json:"changes"`
}

// JobChange is a job's new state.
type JobChange struct {
	JobID uint64     `json:"job_id"`
	Array *ArrayPart `json:"array,omitempty"`
	State JobState   `json:"state"`
	// Exit is there once the job has finished.
	Exit *Exit `json:"exit,omitempty"`
}
