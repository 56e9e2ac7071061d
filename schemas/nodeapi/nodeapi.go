// Package nodeapi is the contract between agents and the node service, in MessagePack.
//
// An agent is told which runs its node should have, and reconciles. It sends what happened in a
// SyncRequest, and keeps each report until a reply says that it is in the log.
package nodeapi

import "github.com/sluice-hpc/sluice/schemas/api"

//go:generate go tool msgp -file . -o msgp_gen.go -io=false -tests=false -d "tag json"

// The requests that an agent sends.
const (
	OpSync    api.Op = "sync"
	OpPayload api.Op = "payload"
)

// RequestSubject is where node's agent sends op.
func RequestSubject(node string, op api.Op) string {
	return "sluice.agent." + api.EscapeName(node) + "." + string(op)
}

// OrdersSubject carries Orders to node's agent whenever they change.
func OrdersSubject(node string) string { return "sluice.orders." + api.EscapeName(node) }

// InboxPrefix is the only prefix under which node's agent may receive replies.
func InboxPrefix(node string) string { return "_AGENT." + api.EscapeName(node) }

// RunID names one attempt at a job. The first is run 0.
type RunID struct {
	Job uint64 `json:"job"`
	Run int    `json:"run,omitempty"`
}

// SyncRequest registers a node, proves that it is alive, and reports on its runs. The reply is the
// node's Orders as of a sequence that includes every report. Repeating a request is harmless.
type SyncRequest struct {
	// Machine is sent until a reply comes, and again when Orders.Register asks for it.
	Machine *api.Machine `json:"machine,omitempty"`
	Load    *api.Load    `json:"load,omitempty"`
	Reports []Report     `json:"reports,omitempty"`
}

// MaxReports bounds one SyncRequest.
const MaxReports = 2000

// Report says that a run has started, or has ended, or both.
type Report struct {
	RunID RunID `json:"run_id"`
	// Started is set if the script was launched.
	Started bool    `json:"started,omitempty"`
	End     *RunEnd `json:"end,omitempty"`
}

// RunEnd is how a run ended. None of its processes is left.
type RunEnd struct {
	// Time is by the node's clock. It counts when the report was held up by an outage.
	Time  int64      `json:"time,omitempty"`
	Exit  api.Exit   `json:"exit"`
	Usage *api.Usage `json:"usage,omitempty"`
	// Stopped means that the agent acted on a Stop before the script had ended.
	Stopped bool `json:"stopped,omitempty"`
	// Failure says why the script could not be launched.
	Failure string `json:"failure,omitempty"`
	// Lost means that the run's fate is unknown, as after a reboot.
	Lost bool `json:"lost,omitempty"`
}

// Orders lists every run that a node should have. An agent kills the runs that are not listed, and
// ignores orders with a lower Sequence than it has seen.
type Orders struct {
	Sequence uint64  `json:"sequence"`
	Runs     []Order `json:"runs,omitempty"`
	// Register asks for the Machine.
	Register bool `json:"register,omitempty"`
	// KillWait is the seconds between SIGTERM and SIGKILL.
	KillWait int `json:"kill_wait"`
	// Heartbeat is the most seconds between two SyncRequests.
	Heartbeat int `json:"heartbeat"`
}

// Order is what a node should do about one run.
type Order struct {
	RunID RunID `json:"run_id"`
	// Started means that the log has the run's start. An agent that does not know it has lost it.
	Started bool `json:"started,omitempty"`
	// Launch is there while the run has not started and is not told to stop. One message carries a
	// bounded number, and later orders bring the rest.
	Launch *Launch `json:"launch,omitempty"`
	// Stop, when set, ends the run. One that never started is reported as ended and Stopped.
	Stop StopCause `json:"stop,omitempty"`
	// Signals are the latest signals for the run. Each is delivered once, in order of Serial.
	Signals []Signal `json:"signals,omitempty"`
}

// StopCause is why a run must end early.
type StopCause string

// The causes of a stop.
const (
	StopCancel      StopCause = "cancel"
	StopTimeLimit   StopCause = "time_limit"
	StopRequeue     StopCause = "requeue"
	StopNodeFailure StopCause = "node_failure"
)

// Signal is a signal for a run. With neither Batch nor Full it is for the run's steps.
type Signal struct {
	// Serial counts a run's signals from 1.
	Serial int  `json:"serial"`
	Number int  `json:"number"`
	Batch  bool `json:"batch,omitempty"`
	Full   bool `json:"full,omitempty"`
}

// Launch is all that a node needs to start a batch script, apart from its payload.
type Launch struct {
	Cluster string `json:"cluster"`
	// Job has its allocation, and Spec.OpenMode is filled in.
	Job   api.Job     `json:"job"`
	Array *ArrayShape `json:"array,omitempty"`
	// ScriptHash and EnvHash name the payload's parts, so that an agent can cache them. EnvHash is
	// empty for a job with no environment.
	ScriptHash string `json:"script_hash"`
	EnvHash    string `json:"env_hash,omitempty"`
}

// ArrayShape describes a whole array to one of its tasks.
type ArrayShape struct {
	Count uint32 `json:"count"`
	Min   uint32 `json:"min"`
	Max   uint32 `json:"max"`
	Step  uint32 `json:"step"`
}

// PayloadRequest asks for the script and environment of a run on the agent's own node.
type PayloadRequest struct {
	RunID RunID `json:"run_id"`
}

// PayloadReply is a run's script and environment.
type PayloadReply struct {
	Script string   `json:"script"`
	Env    []string `json:"env,omitempty"`
}
