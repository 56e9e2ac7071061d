package api

// CancelRequest cancels or signals the jobs that match Filter, which must not be empty. Without
// ids, it passes over jobs that the caller may not touch or that have finished.
type CancelRequest struct {
	Key    string    `json:"key,omitempty"`
	Filter JobFilter `json:"filter"`
	// Signal, by number, is sent instead of cancelling. 9 cancels, unless Batch is set.
	Signal int `json:"signal,omitempty"`
	// Batch sends Signal to the batch shell alone, and Full to it, its children and every step.
	// With neither, only steps get it.
	Batch bool `json:"batch,omitempty"`
	Full  bool `json:"full,omitempty"`
	// Hurry tears a burst buffer down without staging its data out.
	Hurry bool `json:"hurry,omitempty"`
}

// Action is something that scontrol does to a job.
type Action string

// The actions.
const (
	Hold        Action = "hold"  // by an administrator, a hold that the owner cannot release
	UserHold    Action = "uhold" // a hold that the owner can release
	Release     Action = "release"
	Requeue     Action = "requeue"
	RequeueHold Action = "requeuehold"
	Suspend     Action = "suspend" // for administrators, as is Resume
	Resume      Action = "resume"
	Top         Action = "top" // move ahead of the owner's other pending jobs
)

// ControlRequest applies an action to the jobs that match Filter, which must not be empty.
type ControlRequest struct {
	Key    string    `json:"key,omitempty"`
	Action Action    `json:"action"`
	Filter JobFilter `json:"filter"`
}

// UpdateJobsRequest changes the jobs that match Filter, which must not be empty.
type UpdateJobsRequest struct {
	Key    string    `json:"key,omitempty"`
	Filter JobFilter `json:"filter"`
	// Set is keyed as in "scontrol update job", in any letter case. Times may be Unix seconds.
	Set map[string]Value `json:"set"`
}

// ChangeReply says how a change to jobs went. The change is already on disk.
type ChangeReply struct {
	// Changed counts the jobs acted on. An array's waiting tasks count as one.
	Changed  int          `json:"changed"`
	Failures []JobFailure `json:"failures,omitempty"`
}

// JobFailure is why one job could not be changed.
type JobFailure struct {
	JobID Value  `json:"job_id"`
	Error *Error `json:"error"`
}

// UpdateNodesRequest changes nodes. It is for administrators, and the reply is Empty.
type UpdateNodesRequest struct {
	Key string `json:"key,omitempty"`
	// Nodes is a hostlist, or ALL.
	Nodes string `json:"nodes"`
	// Create and Delete are for dynamic nodes.
	Create bool `json:"create,omitempty"`
	Delete bool `json:"delete,omitempty"`
	// Set is keyed as in "scontrol update node", in any letter case: State, Reason, Weight and so on.
	// With Create it is keyed as a NodeName line.
	Set map[string]Value `json:"set,omitempty"`
}

// UpdatePartitionRequest creates, changes or deletes a partition. It is for administrators, and the
// reply is Empty.
type UpdatePartitionRequest struct {
	Key    string `json:"key,omitempty"`
	Name   string `json:"name"`
	Create bool   `json:"create,omitempty"`
	Delete bool   `json:"delete,omitempty"`
	// Set is keyed as a PartitionName line of slurm.conf, in any letter case.
	Set map[string]Value `json:"set,omitempty"`
}

// ReconfigureRequest makes the cluster read its configuration files again. It is for
// administrators, and the reply is Empty.
type ReconfigureRequest struct {
	Key string `json:"key,omitempty"`
}
