package api

// Limits on reports.
const (
	MaxUsageRows = 50_000
	MaxUsageTRES = 16
)

// UsageRequest asks what jobs held in a period. One that crosses an end of it counts for its part inside.
type UsageRequest struct {
	Since int64 `json:"since"`
	Until int64 `json:"until"`
	// TRES names what to count, such as "cpu" or "gres/gpu:a100".
	TRES []string `json:"tres"`
	// Filter selects by users, accounts, partitions and wckeys only.
	Filter JobFilter `json:"filter"`
	// There is a row for each account and user. ByWCKey divides those by wckey, and BySize by how
	// much of the first TRES a job held.
	ByWCKey bool `json:"by_wckey,omitempty"`
	BySize  bool `json:"by_size,omitempty"`
}

// UsageReply counts resource-seconds. Each list has an entry for each of the request's TRES.
type UsageReply struct {
	Cluster string     `json:"cluster"`
	Rows    []UsageRow `json:"rows"`
	// Allocated is the total of all jobs, whatever the filter.
	Allocated []int64 `json:"allocated"`
	// Capacity is what the cluster had. Of that, Down was out of service, and Maintenance was reserved for it.
	Capacity    []int64 `json:"capacity"`
	Down        []int64 `json:"down"`
	Maintenance []int64 `json:"maintenance"`
}

// UsageRow sums up some jobs.
type UsageRow struct {
	Account string  `json:"account,omitempty"`
	User    string  `json:"user"`
	WCKey   string  `json:"wckey,omitempty"`
	Size    int64   `json:"size,omitempty"`
	Jobs    uint64  `json:"jobs"`
	Seconds []int64 `json:"seconds"`
	// Joules is what the GPUs of steps that have ended used.
	Joules int64 `json:"joules,omitempty"`
}

// MaxSlurmJobID is above any id that Slurm gives out.
const MaxSlurmJobID = 1<<32 - 1

// ImportRequest adds finished jobs of another workload manager to history. It is for administrators,
// and the reply is Empty. A record replaces an imported one with the same job id and restart count.
type ImportRequest struct {
	Key     string   `json:"key,omitempty"`
	Records []Record `json:"records"`
}
