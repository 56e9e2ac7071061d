package api

// Monitoring says how nodes watch their hardware and their jobs. Times are in seconds.
type Monitoring struct {
	// Interval is the time between samples. With 0 there are none, and GPUs are still checked for faults.
	Interval int `json:"interval,omitempty"`
	// FaultDrainsNode takes the whole node out of service for a fault of one GPU.
	FaultDrainsNode bool `json:"fault_drains_node,omitempty"`
	// A job whose GPUs have all stayed below IdlePercent is warned after IdleWarn, and cancelled
	// after IdleCancel. With 0 it is not.
	IdlePercent int `json:"idle_percent,omitempty"`
	IdleWarn    int `json:"idle_warn,omitempty"`
	IdleCancel  int `json:"idle_cancel,omitempty"`
	// HealthProgram runs every HealthInterval on the nodes in one of HealthStates, or on all if there are none.
	HealthProgram  string   `json:"health_program,omitempty"`
	HealthInterval int      `json:"health_interval,omitempty"`
	HealthStates   []string `json:"health_states,omitempty"`
}

// ActivityRequest asks what the running jobs are using now.
type ActivityRequest struct {
	// Users, if given, selects theirs.
	Users []string `json:"users,omitempty"`
}

// ActivityReply lists the jobs by id, at most MaxActivities of them.
type ActivityReply struct {
	Time int64      `json:"time"`
	Jobs []Activity `json:"jobs"`
}

// MaxActivities bounds an ActivityReply and an IdleGPUsReply.
const MaxActivities = 10_000

// Activity is a job's latest samples, added up over its nodes. What was not measured is missing.
type Activity struct {
	JobID   uint64 `json:"job_id"`
	User    string `json:"user"`
	Account string `json:"account,omitempty"`
	Nodes   int    `json:"nodes"`
	// CPUs is how many it keeps busy.
	CPUs     *float64 `json:"cpus,omitempty"`
	MemBytes *float64 `json:"mem_bytes,omitempty"`
	// GPUs is how many it holds, and BusyGPUs how many of those it keeps busy.
	GPUs        float64  `json:"gpus,omitempty"`
	BusyGPUs    *float64 `json:"busy_gpus,omitempty"`
	GPUMemBytes *float64 `json:"gpu_mem_bytes,omitempty"`
	GPUWatts    *float64 `json:"gpu_watts,omitempty"`
	// InRate and OutRate are bytes a second, through sockets and over RDMA.
	InRate  *float64 `json:"in_rate,omitempty"`
	OutRate *float64 `json:"out_rate,omitempty"`
}

// IdleGPUsRequest asks how well GPUs were used in the hours that begin from Since and before Until.
type IdleGPUsRequest struct {
	Since int64 `json:"since"`
	Until int64 `json:"until"`
	// With neither, there is one row for the whole cluster.
	ByUser    bool `json:"by_user,omitempty"`
	ByAccount bool `json:"by_account,omitempty"`
}

// IdleGPUsReply has the most idle first.
type IdleGPUsReply struct {
	Rows []GPUHours `json:"rows"`
}

// GPUHours is what became of the GPUs that some jobs held. A part of a GPU counts as that fraction.
type GPUHours struct {
	User    string  `json:"user,omitempty"`
	Account string  `json:"account,omitempty"`
	Jobs    uint64  `json:"jobs"`
	Held    float64 `json:"held"`
	// Measured is the part of Held whose utilisation is known. Of that, Busy is weighted by the
	// utilisation, and Idle is the samples below the cluster's gpu_idle_percent.
	Measured float64 `json:"measured"`
	Busy     float64 `json:"busy"`
	Idle     float64 `json:"idle"`
}
