package api

// SubmitRequest submits jobs. Each is accepted or refused on its own.
type SubmitRequest struct {
	// Key makes a retry safe: a request that repeats a key gets the first answer.
	Key  string       `json:"key,omitempty"`
	Jobs []JobRequest `json:"jobs"`
	// Heterogeneous makes the jobs the components of one, which are accepted and started together or
	// not at all. Only the first has a script.
	Heterogeneous bool `json:"heterogeneous,omitempty"`
}

// SubmitReply has one result for each job, in order. An accepted job is already on disk.
type SubmitReply struct {
	Results []SubmitResult `json:"results"`
}

// SubmitResult is a job's id, or why it was refused.
type SubmitResult struct {
	JobID uint64 `json:"job_id,omitempty"`
	Error *Error `json:"error,omitempty"`
	// Warnings name options that were accepted but have no effect.
	Warnings []string `json:"warnings,omitempty"`
	// Notices are what the site's job_submit.lua has to say.
	Notices []string `json:"notices,omitempty"`
	// Estimate answers a job with test_only.
	Estimate *Estimate `json:"estimate,omitempty"`
}

// Estimate says when and where a job would start.
type Estimate struct {
	// JobID is the id that the job would have had. The next job that is accepted gets it.
	JobID     uint64 `json:"job_id"`
	StartTime int64  `json:"start_time"`
	CPUs      int    `json:"cpus"`
	NodeList  string `json:"node_list"`
	Partition string `json:"partition"`
}

// JobRequest is a job as its user wrote it. Fields are named after sbatch's options and take the
// same spellings. #SBATCH lines in the script are sbatch's business and are not read here.
type JobRequest struct {
	// Script is the batch script, starting with #!. It is the only required field.
	Script string `json:"script"`
	// Client makes the job interactive: it has no script, and holds its nodes for steps until it is
	// released or nobody listens on the client's PresenceSubject. It is up to 64 letters and digits.
	Client string `json:"client,omitempty"`
	// Container is the path of an OCI bundle in which the script runs.
	Container string `json:"container,omitempty"`
	// Args are the script's arguments.
	Args []string `json:"args,omitempty"`
	// Env is the job's environment as NAME=value. Without one, the job gets a minimal login environment.
	Env []string `json:"env,omitempty"`
	// GetUserEnv adds the user's login environment, from the node, beneath Env.
	GetUserEnv bool `json:"get_user_env,omitempty"`

	Name        string `json:"name,omitempty"`
	Account     string `json:"account,omitempty"`
	QOS         string `json:"qos,omitempty"`
	WCKey       string `json:"wckey,omitempty"`
	Comment     string `json:"comment,omitempty"`
	Partition   string `json:"partition,omitempty"`
	Reservation string `json:"reservation,omitempty"`
	Licenses    string `json:"licenses,omitempty"`

	Nodes         Value  `json:"nodes,omitzero"`
	Ntasks        int    `json:"ntasks,omitempty"`
	NtasksPerNode int    `json:"ntasks_per_node,omitempty"`
	CPUsPerTask   int    `json:"cpus_per_task,omitempty"`
	MinCPUs       int    `json:"mincpus,omitempty"`
	Mem           Value  `json:"mem,omitzero"`
	MemPerCPU     Value  `json:"mem_per_cpu,omitzero"`
	Tmp           Value  `json:"tmp,omitzero"`
	Constraint    string `json:"constraint,omitempty"`
	Nodelist      string `json:"nodelist,omitempty"`
	Exclude       string `json:"exclude,omitempty"`
	Exclusive     bool   `json:"exclusive,omitempty"`
	Prefer        string `json:"prefer,omitempty"`
	Switches      Value  `json:"switches,omitzero"`

	Gres           string `json:"gres,omitempty"`
	GresFlags      string `json:"gres_flags,omitempty"`
	GPUs           Value  `json:"gpus,omitzero"`
	GPUsPerNode    Value  `json:"gpus_per_node,omitzero"`
	GPUsPerSocket  Value  `json:"gpus_per_socket,omitzero"`
	GPUsPerTask    Value  `json:"gpus_per_task,omitzero"`
	TresPerTask    string `json:"tres_per_task,omitempty"`
	SocketsPerNode int    `json:"sockets_per_node,omitempty"`
	CPUsPerGPU     int    `json:"cpus_per_gpu,omitempty"`
	NtasksPerGPU   int    `json:"ntasks_per_gpu,omitempty"`
	MemPerGPU      Value  `json:"mem_per_gpu,omitzero"`

	Time    Value `json:"time,omitzero"`
	TimeMin Value `json:"time_min,omitzero"`
	// Begin and Deadline take sbatch's spellings, read in the cluster's time zone, or Unix seconds.
	Begin    Value `json:"begin,omitzero"`
	Deadline Value `json:"deadline,omitzero"`
	Signal   Value `json:"signal,omitzero"`

	Array            Value `json:"array,omitzero"`
	Dependency       Value `json:"dependency,omitzero"`
	KillOnInvalidDep *bool `json:"kill_on_invalid_dep,omitempty"`
	Hold             bool  `json:"hold,omitempty"`
	Nice             int   `json:"nice,omitempty"`
	// Priority is for administrators.
	Priority Value `json:"priority,omitzero"`
	Requeue  *bool `json:"requeue,omitempty"`
	// Pilot puts the job behind all others, and lets any of them preempt it, whatever PreemptType says.
	Pilot bool `json:"pilot,omitempty"`

	// Chdir is the working folder, an absolute path. The default is the user's home.
	Chdir    string `json:"chdir,omitempty"`
	Input    string `json:"input,omitempty"`
	Output   string `json:"output,omitempty"`
	Error    string `json:"error,omitempty"`
	OpenMode string `json:"open_mode,omitempty"`
	MailType string `json:"mail_type,omitempty"`
	MailUser string `json:"mail_user,omitempty"`

	// GID is one of the user's groups, by name or number. The default is the primary group.
	GID Value `json:"gid,omitzero"`
	// Umask is in octal, such as "027". The default is 022.
	Umask Value `json:"umask,omitzero"`
	// Command, SubmitLine and SubmitHost describe the submission to people who look at the job.
	Command    string `json:"command,omitempty"`
	SubmitLine string `json:"submit_line,omitempty"`
	SubmitHost string `json:"submit_host,omitempty"`

	// TestOnly checks the job and estimates its start, and queues nothing.
	TestOnly bool `json:"test_only,omitempty"`
}
