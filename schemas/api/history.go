package api

// HistoryRequest asks accounting for jobs, live or long gone.
type HistoryRequest struct {
	Filter JobFilter `json:"filter"`
	// Since and Until bound the period in which a job was eligible, or in one of the filter's states.
	// Without Since it starts at the epoch, and without Until it ends now. Jobs named by id need
	// not have become eligible.
	Since int64 `json:"since,omitempty"`
	Until int64 `json:"until,omitempty"`
	// Groups are names or gids. Like Filter.Users, which may be uids, any one of them will do.
	Groups []string `json:"groups,omitempty"`
	// Reasons selects by Job.Reason, in any letter case. "None" is the empty reason.
	Reasons []string `json:"reasons,omitempty"`
	// Constraints are features that the job's constraint names, every one of them.
	Constraints []string `json:"constraints,omitempty"`
	// Backfilled selects jobs that were started by backfill, or by the main loop.
	Backfilled *bool `json:"backfilled,omitempty"`
	// NodeCount, CPUCount and TimeLimit (in minutes) select by size.
	NodeCount *Range `json:"node_count,omitempty"`
	CPUCount  *Range `json:"cpu_count,omitempty"`
	TimeLimit *Range `json:"time_limit,omitempty"`
	// WholeHet says whether the id of any part of a heterogeneous job selects all parts. If it is
	// missing, only the first part's does.
	WholeHet *bool `json:"whole_het,omitempty"`
	// Duplicates includes earlier attempts of requeued jobs.
	Duplicates bool `json:"duplicates,omitempty"`
	Steps      bool `json:"steps,omitempty"`
	// Fields names what is needed of each job besides its id, such as "state" or "spec.name". The reply
	// may leave all else empty, which makes a long list without steps several times quicker.
	Fields []string `json:"fields,omitempty"`
	// After continues a long answer: pass the last reply's Next.
	After string `json:"after,omitempty"`
}

// Range is the numbers from Min to Max, both included. Max may be Unlimited.
type Range struct {
	Min int `json:"min"`
	Max int `json:"max"`
}

// HistoryReply is one page of history. Records come in sacct's order: by job id, with the tasks of
// an array together under the array's id, and a job's attempts oldest first.
type HistoryReply struct {
	Time    int64    `json:"time"`
	Cluster string   `json:"cluster"`
	Records []Record `json:"records"`
	// Next is set when there are more pages.
	Next string `json:"next,omitempty"`
}

// Record is one attempt at a job.
type Record struct {
	Job   Job    `json:"job"`
	Steps []Step `json:"steps,omitempty"`
	// Usage sums up all of the steps that have ended, also those on other pages.
	Usage *Usage `json:"usage,omitempty"`
	// StepsApart counts the numbered steps of a job that has too many to store with it. They may
	// fill several pages. Each later page then starts with the job again, marked as Continued.
	StepsApart int  `json:"steps_apart,omitempty"`
	Continued  bool `json:"continued,omitempty"`
}

// WithoutSteps keeps of the steps' usage only what was metered: as in Slurm, a job alone shows its
// energy and not its CPU time.
func (r *Record) WithoutSteps() Record {
	bare := Record{Job: r.Job}
	if r.Usage != nil && r.Usage.Metered != nil {
		bare.Usage = &Usage{Metered: r.Usage.Metered}
	}
	return bare
}
