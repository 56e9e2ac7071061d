package api

// StoredKind is something that accounting keeps beside a job's record, if AccountingStoreFlags says so.
type StoredKind string

// The kinds of stored text.
const (
	StoredScript StoredKind = "script"
	StoredEnv    StoredKind = "env"
)

// StoredRequest asks for the script or the environment of one job, live or long gone. Only its
// owner and administrators get it.
type StoredRequest struct {
	// JobID is a Job's JobID as history gives it, so a task of an array goes by its own id.
	JobID uint64     `json:"job_id"`
	Kind  StoredKind `json:"kind"`
}

// StoredReply holds what was asked for. It is empty if that was not kept.
type StoredReply struct {
	Script string `json:"script,omitempty"`
	// Env is NAME=value, as submitted.
	Env []string `json:"env,omitempty"`
}
