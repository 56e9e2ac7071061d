package api

// SiteScripts are the programs and Lua files that a site has the cluster run for jobs.
type SiteScripts struct {
	// Each of these four is a list of patterns for paths.
	Prolog           []string `json:"prolog,omitempty"`
	Epilog           []string `json:"epilog,omitempty"`
	ControllerProlog []string `json:"controller_prolog,omitempty"`
	ControllerEpilog []string `json:"controller_epilog,omitempty"`
	// These two are paths, and run as the user.
	TaskProlog string `json:"task_prolog,omitempty"`
	TaskEpilog string `json:"task_epilog,omitempty"`
	// Timeout, for the first four, is in seconds.
	Timeout int `json:"timeout,omitempty"`
	// NoHold requeues a job whose Prolog failed without holding it.
	NoHold bool `json:"no_hold,omitempty"`
	// JobSubmit is the path of job_submit.lua, if that is in use.
	JobSubmit  string        `json:"job_submit,omitempty"`
	Staging    StagingConfig `json:"staging"`
	MailProg   string        `json:"mail_prog,omitempty"`
	MailDomain string        `json:"mail_domain,omitempty"`
}

// StagingConfig is burst_buffer.conf. Times are seconds.
type StagingConfig struct {
	// Script is the path of burst_buffer.lua, if that is in use.
	Script          string `json:"script,omitempty"`
	Directive       string `json:"directive,omitempty"`
	StageInTimeout  int    `json:"stage_in_timeout,omitempty"`
	StageOutTimeout int    `json:"stage_out_timeout,omitempty"`
	OtherTimeout    int    `json:"other_timeout,omitempty"`
	ValidateTimeout int    `json:"validate_timeout,omitempty"`
}

// Buffer is a job's request to have data staged.
type Buffer struct {
	Pool  string `json:"pool,omitempty"`
	Bytes int64  `json:"bytes,omitempty"`
	// PoolBytes is the pool's size when the job was submitted.
	PoolBytes int64 `json:"pool_bytes,omitempty"`
}

// PowerConfig says how nodes are powered up and down. Rates are nodes a minute, and 0 is no limit.
type PowerConfig struct {
	ResumeProgram     string     `json:"resume_program,omitempty"`
	ResumeFailProgram string     `json:"resume_fail_program,omitempty"`
	SuspendProgram    string     `json:"suspend_program,omitempty"`
	ResumeRate        int        `json:"resume_rate,omitempty"`
	SuspendRate       int        `json:"suspend_rate,omitempty"`
	Times             PowerTimes `json:"times"`
	// Idleness does not power down ExcludedNodes, those of ExcludedPartitions, or those in ExcludedStates.
	ExcludedNodes      []ExcludedNodes `json:"excluded_nodes,omitempty"`
	ExcludedPartitions []string        `json:"excluded_partitions,omitempty"`
	ExcludedStates     []string        `json:"excluded_states,omitempty"`
}

// Enabled reports whether nodes are powered up and down at all.
func (c *PowerConfig) Enabled() bool { return c.ResumeProgram != "" && c.SuspendProgram != "" }

// PowerTimes are in seconds. Idle may be Unlimited. In a partition, 0 leaves a time to the cluster.
type PowerTimes struct {
	Idle    int `json:"idle,omitempty"`
	Resume  int `json:"resume,omitempty"`
	Suspend int `json:"suspend,omitempty"`
}

// ExcludedNodes keeps all nodes of a hostlist up or, with a Count, so many idle ones.
type ExcludedNodes struct {
	Nodes string `json:"nodes"`
	Count int    `json:"count,omitempty"`
}
