package api

// HistoryRequest asks accounting for jobs, live or long gone.
type HistoryRequest struct {
	Filter JobFilter `json:"filter"`
	// Since and Until bound the period in which a job was eligible, or in one of the filter's states.
	Since int64 `json:"since,omitempty"`
	Until int64 `json:"until,omitempty"`
	// Duplicates includes earlier attempts of requeued jobs.
	Duplicates bool `json:"duplicates,omitempty"`
	Steps      bool `json:"steps,omitempty"`
	// After continues a long answer: pass the last reply's Next.
	After string `json:"after,omitempty"`
}

// HistoryReply is one page of history.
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
}
