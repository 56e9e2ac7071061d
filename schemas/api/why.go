package api

// WhyRequest asks what holds a job back.
type WhyRequest struct {
	JobID Value `json:"job_id"`
	// At asks about a past moment.
	At *Moment `json:"at,omitempty"`
}

// WhyReply explains a job's wait. Its sentences are for people, and may change.
type WhyReply struct {
	Time  int64    `json:"time"`
	JobID Value    `json:"job_id"`
	State JobState `json:"state"`
	// Reason is Slurm's word, and Cause the same in a sentence.
	Reason   string `json:"reason,omitempty"`
	Cause    string `json:"cause"`
	Priority int64  `json:"priority,omitempty"`
	// Limit is set if one of an association or a QOS holds the job.
	Limit *LimitReached `json:"limit,omitempty"`
	// Partitions has an entry for each in which the job is queued.
	Partitions []QueuePlace `json:"partitions,omitempty"`
	// ExpectedStart assumes that jobs run to their time limits.
	ExpectedStart int64    `json:"expected_start,omitempty"`
	Advice        []Advice `json:"advice,omitempty"`
}

// LimitReached is a limit that a job would pass. The numbers are in the limit's unit.
type LimitReached struct {
	Limit Limit `json:"limit"`
	// The limit is that of a QOS, or else of an association.
	QOS         string         `json:"qos,omitempty"`
	Association AssociationKey `json:"association"`
	// Used is what other jobs count against it, and Wanted what this one would.
	Used   int64 `json:"used"`
	Wanted int64 `json:"wanted"`
}

// QueuePlace is where a job stands in one partition.
type QueuePlace struct {
	Partition string `json:"partition"`
	// Ahead counts the jobs that get the partition's nodes first, up to MaxAheadCounted. First lists
	// the first few that the caller may see.
	Ahead int        `json:"ahead"`
	First []JobAhead `json:"first,omitempty"`
	// Nodes sorts the partition's nodes by the first thing that each lacks.
	Nodes []NodeGroup `json:"nodes,omitempty"`
}

// MaxAheadCounted bounds the work of a WhyRequest in a long queue.
const MaxAheadCounted = 100_000

// JobAhead is a job with a better place.
type JobAhead struct {
	JobID    Value  `json:"job_id"`
	User     string `json:"user"`
	Priority int64  `json:"priority"`
}

// NodeGroup is nodes that fail a job for one cause. With no cause, they could take a part of it now.
type NodeGroup struct {
	Cause string `json:"cause,omitempty"`
	Count int    `json:"count"`
	Nodes string `json:"nodes,omitempty"`
}

// Advice is a change that would start a job sooner.
type Advice struct {
	Text string `json:"text"`
	// Command makes the change, if one command can.
	Command string `json:"command,omitempty"`
	// StartTime is when the job would then start, if that can be told.
	StartTime int64 `json:"start_time,omitempty"`
}
