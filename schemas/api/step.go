package api

// BatchStep is the id of the step that is the batch script.
const BatchStep = "batch"

// Step is one launch of processes within a job.
type Step struct {
	// StepID is BatchStep or a number.
	StepID    string   `json:"step_id"`
	Name      string   `json:"name"`
	State     JobState `json:"state"`
	StartTime int64    `json:"start_time,omitempty"`
	EndTime   int64    `json:"end_time,omitempty"`
	NodeList  string   `json:"node_list,omitempty"`
	Nodes     int      `json:"nodes,omitempty"`
	CPUs      int      `json:"cpus,omitempty"`
	Mem       int64    `json:"mem,omitempty"`
	Tasks     int      `json:"tasks,omitempty"`
	Exit      Exit     `json:"exit,omitzero"`
	// Gres is as in Job.
	Gres []GresCount `json:"gres,omitempty"`
	// SuspendTime is set while the step is suspended, and SuspendedSeconds sums its earlier suspensions.
	SuspendTime      int64 `json:"suspend_time,omitempty"`
	SuspendedSeconds int64 `json:"suspended_seconds,omitempty"`
	// CancelledBy is the uid of whoever cancelled the step or its job.
	CancelledBy *uint32 `json:"cancelled_by,omitempty"`
	// Usage is missing until the step has ended, and when its node was lost. Its times and bytes are
	// sums over the nodes, and its peak is the highest.
	Usage *Usage `json:"usage,omitempty"`

	// Spec and Shares are missing for the batch step, and Shares also in history.
	Spec   *StepSpec `json:"spec,omitempty"`
	Shares []Share   `json:"shares,omitempty"`
	// LostNodes is the hostlist of the step's nodes that were lost while it ran.
	LostNodes string `json:"lost_nodes,omitempty"`
}

// StepSpec is what the log keeps about a step. Its commands and environment go straight to the nodes.
type StepSpec struct {
	Name string `json:"name,omitempty"`
	// Client names the step's PresenceSubject: up to 64 letters and digits.
	Client string `json:"client"`
	// Overlap lets the step share CPUs and memory with the job's other steps.
	Overlap     bool `json:"overlap,omitempty"`
	CPUsPerTask int  `json:"cpus_per_task,omitempty"`
	// SharesGres is Overlap for generic resources alone.
	SharesGres bool `json:"shares_gres,omitempty"`
	// TimeLimit is in minutes. Without one, the step has as long as its job.
	TimeLimit    int    `json:"time_limit,omitempty"`
	Distribution string `json:"distribution,omitempty"`
	Container    string `json:"container,omitempty"`
	SubmitLine   string `json:"submit_line,omitempty"`
	SubmitHost   string `json:"submit_host,omitempty"`
	ClientPID    int    `json:"client_pid,omitempty"`
}

// CreateStepRequest asks for a step in the caller's own running job. A step across a heterogeneous
// job has one part in each component that it uses, and all parts get the same number.
type CreateStepRequest struct {
	Key   string     `json:"key,omitempty"`
	Parts []StepPart `json:"parts"`
	// Wait is the seconds, up to MaxStepWait, to wait for other steps before a refusal with
	// CodeNodesBusy. With 0 it still waits for a second or two, for ends that are on their way to the log.
	Wait int `json:"wait,omitempty"`
}

// StepPart is what a step asks of one job.
type StepPart struct {
	JobID uint64   `json:"job_id"`
	Spec  StepSpec `json:"spec"`
	// Resources uses the counts, the memory, the generic resources, and the required and excluded nodes.
	Resources Resources `json:"resources"`
	// OnlyNamedGres leaves out the job's generic resources that Resources does not name.
	OnlyNamedGres bool `json:"only_named_gres,omitempty"`
	// Relative is the place in the job's nodes of the step's first.
	Relative *int `json:"relative,omitempty"`
	// Exact gives the step only the CPUs that its tasks ask for, and not all of the job's on its nodes.
	Exact      bool `json:"exact,omitempty"`
	Overcommit bool `json:"overcommit,omitempty"`
}

// CreateStepReply is a step that is in the log. Its nodes now wait for its commands.
type CreateStepReply struct {
	Step int `json:"step"`
	// Parts are in the order of the request's.
	Parts []CreatedPart `json:"parts"`
}

// CreatedPart is where one part of a step runs.
type CreatedPart struct {
	// Run is the attempt at the job, counted from 0.
	Run    int     `json:"run,omitempty"`
	Shares []Share `json:"shares"`
}

// ReleaseRequest ends the caller's own running interactive job, as its script's exit would end a
// batch job. OutOfMemorySignal ends it as OUT_OF_MEMORY. The reply is Empty, also if the job has
// already ended.
type ReleaseRequest struct {
	JobID uint64 `json:"job_id"`
	Exit  Exit   `json:"exit,omitzero"`
}

// maxClientBytes bounds a client's name.
const maxClientBytes = 64

// CheckClient refuses a client's name that is not one plain subject token.
func CheckClient(name string) *Error {
	if name == "" || len(name) > maxClientBytes || EscapeName(name) != name {
		return Errorf(CodeBadRequest, "a client's name is 1 to %d letters and digits", maxClientBytes)
	}
	return nil
}
