package api

// Limits on searches.
const (
	MaxSearchRows   = 5000
	MaxSearchOffset = 1_000_000
	MaxSearchDays   = 3660
	// MaxSamplePoints bounds a job's series. A longer run gets longer steps.
	MaxSamplePoints = 500
)

// QueueRequest asks for a window on the live jobs, and for counts of all that match.
type QueueRequest struct {
	Filter JobFilter `json:"filter"`
	// Text must be in a job's name, user or account, in any letter case.
	Text string `json:"text,omitempty"`
	// Order is "id", "priority", "cpus" or "start", with a minus before it for the highest first.
	Order  string `json:"order,omitempty"`
	Offset int    `json:"offset,omitempty"`
	Limit  int    `json:"limit,omitempty"`
	// At asks about a past moment.
	At *Moment `json:"at,omitempty"`
}

// QueueReply is that window. Each spec has only the name, account, partitions and time limit.
type QueueReply struct {
	Time int64 `json:"time"`
	// Records counts all that match. The waiting tasks of an array are one record.
	Records int          `json:"records"`
	Counts  []QueueCount `json:"counts"`
	Jobs    []Job        `json:"jobs"`
}

// QueueCount counts the jobs in one state, and each task of an array as one. One that waits in several
// partitions counts in its first.
type QueueCount struct {
	Partition string   `json:"partition"`
	State     JobState `json:"state"`
	Jobs      int      `json:"jobs"`
}

// SearchRequest asks history for the attempts that waited or ran from Since and before Until.
type SearchRequest struct {
	Since int64 `json:"since"`
	Until int64 `json:"until"`
	// Filter selects by users, accounts, partitions, QOS, names, and the state that an attempt has now.
	Filter JobFilter `json:"filter"`
	// Text must be in a job's name, in any letter case.
	Text string `json:"text,omitempty"`
	// Totals asks for the sums, and for those of each day. Days start at midnight, Zone seconds east of UTC.
	Totals bool `json:"totals,omitempty"`
	Zone   int  `json:"zone,omitempty"`
	// Order is a field of SearchRow, with a minus before it for the highest first. Without one the rows come
	// in sacct's order, and After continues them: pass the last reply's Next.
	Order  string `json:"order,omitempty"`
	Offset int    `json:"offset,omitempty"`
	Limit  int    `json:"limit,omitempty"`
	After  string `json:"after,omitempty"`
}

// SearchReply has hours only for what lies within the period.
type SearchReply struct {
	Totals *SearchTotals `json:"totals,omitempty"`
	Days   []SearchDay   `json:"days,omitempty"`
	Rows   []SearchRow   `json:"rows"`
	Next   string        `json:"next,omitempty"`
}

// SearchTotals sums up all that match. A job that was requeued has several records.
type SearchTotals struct {
	Records  uint64  `json:"records"`
	Jobs     uint64  `json:"jobs"`
	Users    uint64  `json:"users"`
	CPUHours float64 `json:"cpu_hours"`
	GPUHours float64 `json:"gpu_hours"`
}

// SearchDay is a day on which something ran. Started counts the attempts that began on it.
type SearchDay struct {
	Start    int64   `json:"start"`
	Started  uint64  `json:"started"`
	CPUHours float64 `json:"cpu_hours"`
	GPUHours float64 `json:"gpu_hours"`
}

// SearchRow is one attempt. A time that has not come is 0.
type SearchRow struct {
	JobID uint64 `json:"job_id"`
	// Label is the id as sacct spells it, such as "41_7".
	Label      string  `json:"label"`
	Name       string  `json:"name"`
	User       string  `json:"user"`
	Account    string  `json:"account"`
	Partition  string  `json:"partition"`
	State      string  `json:"state"`
	ExitCode   int64   `json:"exit_code"`
	SubmitTime int64   `json:"submit_time"`
	StartTime  int64   `json:"start_time"`
	EndTime    int64   `json:"end_time"`
	Nodes      int64   `json:"nodes"`
	CPUs       int64   `json:"cpus"`
	GPUs       int64   `json:"gpus"`
	CPUHours   float64 `json:"cpu_hours"`
	GPUHours   float64 `json:"gpu_hours"`
}

// SamplesRequest asks what a job used over time. A task of an array goes by its own id.
type SamplesRequest struct {
	JobID uint64 `json:"job_id"`
}

// SamplesReply is empty for a job that has no samples, or that the caller may not see.
type SamplesReply struct {
	Points []SamplePoint `json:"points"`
}

// SamplePoint is the mean from Time to the next point, added up over the job's nodes, with the meanings of Activity.
type SamplePoint struct {
	Time        int64    `json:"time"`
	CPUs        *float64 `json:"cpus,omitempty"`
	MemBytes    *float64 `json:"mem_bytes,omitempty"`
	BusyGPUs    *float64 `json:"busy_gpus,omitempty"`
	GPUMemBytes *float64 `json:"gpu_mem_bytes,omitempty"`
	InRate      *float64 `json:"in_rate,omitempty"`
	OutRate     *float64 `json:"out_rate,omitempty"`
}
