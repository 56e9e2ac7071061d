package api

// Moment is a point in the log's past. Exactly one of its fields is set.
type Moment struct {
	// Sequence names a frame.
	Sequence uint64 `json:"sequence,omitempty"`
	// Millis is log time in Unix milliseconds, and stands for all of that millisecond.
	Millis int64 `json:"millis,omitempty"`
}

// AuditFilter selects events. An event must match every field that is set, and any value of each.
type AuditFilter struct {
	// Since and Until are the first and the last moment to include.
	Since *Moment `json:"since,omitempty"`
	Until *Moment `json:"until,omitempty"`
	// Users selects what they did, and what happened to their jobs.
	Users []string `json:"users,omitempty"`
	// Nodes is a hostlist. It selects what happened to them, and to jobs while on them.
	Nodes string   `json:"nodes,omitempty"`
	Kinds []string `json:"kinds,omitempty"`
	// Job is spelled "41", "41_7", "41+1" or "41.0". The job may have ended long ago.
	Job Value `json:"job,omitempty"`
}

// AuditRequest asks for events, in the log's order. Anyone but an administrator must name a job of their own.
type AuditRequest struct {
	Filter AuditFilter `json:"filter"`
	// After continues an answer: pass the last reply's Next, with the same filter.
	After string `json:"after,omitempty"`
}

// AuditReply is one page of events. It may be empty and still not be the last.
type AuditReply struct {
	Events []AuditEvent `json:"events"`
	// Next is set unless no later event can match.
	Next string `json:"next,omitempty"`
	// AtHead means that the page reached the end of the log. To follow the log, ask again later.
	AtHead bool `json:"at_head,omitempty"`
}

// AuditEvent is one event, told for people.
type AuditEvent struct {
	// Sequence names the event's frame, and Millis is that frame's log time.
	Sequence uint64 `json:"sequence"`
	Millis   int64  `json:"millis"`
	Kind     string `json:"kind"`
	// Writer is the service that logged it.
	Writer string `json:"writer"`
	// User asked for it. Without one, the cluster acted alone.
	User string `json:"user,omitempty"`
	// Job is spelled as in squeue, and belongs to Owner.
	Job   string `json:"job,omitempty"`
	Owner string `json:"owner,omitempty"`
	// Nodes is a hostlist.
	Nodes string `json:"nodes,omitempty"`
	// Text is one line of printable characters. Its wording may change between releases.
	Text string `json:"text"`
}

// FramesRequest asks for the log as it is stored. It is for administrators.
type FramesRequest struct {
	// After is the last sequence that the caller has.
	After uint64 `json:"after,omitempty"`
}

// FramesReply is the next frames, up to Head at most.
type FramesReply struct {
	Frames []Frame `json:"frames"`
	// Head is the last frame at the time Millis, and HeadHash the running hash there, in hexadecimal.
	Head     uint64 `json:"head"`
	HeadHash string `json:"head_hash"`
	Millis   int64  `json:"millis"`
}

// Frame is one message of the log.
type Frame struct {
	Sequence uint64 `json:"sequence"`
	// Nanos is the bus's timestamp, in Unix nanoseconds.
	Nanos int64  `json:"nanos"`
	Data  []byte `json:"data"`
}
