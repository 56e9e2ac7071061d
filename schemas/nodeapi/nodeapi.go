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

// RunID names one attempt at a job, of which the first is run 0. To an agent it names one thing to
// launch: the attempt's script, or the node's part of one of its steps.
type RunID struct {
	Job uint64 `json:"job"`
	Run int    `json:"run,omitempty"`
	// Part is 0 for the script, and one more than its number for a step.
	Part int `json:"part,omitempty"`
}

// ForStep names a step of the same attempt.
func (r RunID) ForStep(number int) RunID { return RunID{Job: r.Job, Run: r.Run, Part: number + 1} }

// Step returns the number of the step that r names, if it names one.
func (r RunID) Step() (number int, isStep bool) { return r.Part - 1, r.Part > 0 }

// Attempt names the attempt that r is part of.
func (r RunID) Attempt() RunID { return RunID{Job: r.Job, Run: r.Run} }

// SyncRequest registers a node, proves that it is alive, and reports on its runs. The reply is the
// node's Orders as of a sequence that includes every report. Repeating a request is harmless.
type SyncRequest struct {
	// Machine is sent until a reply comes, and again when Orders.Register asks for it.
	Machine *api.Machine `json:"machine,omitempty"`
	Load    *api.Load    `json:"load,omitempty"`
	Reports []Report     `json:"reports,omitempty"`
	// Devices are logged before Reports, since a fault may be why a run ended.
	Devices []DeviceReport `json:"devices,omitempty"`
	// Idle lists the jobs whose GPUs on the node are all idle now.
	Idle    []Idleness     `json:"idle,omitempty"`
	Scripts []ScriptReport `json:"scripts,omitempty"`
	// Join, with a Machine, asks for a node that the cluster lacks to be made. It has keys of a NodeName line.
	Join *string `json:"join,omitempty"`
}

// DeviceReport is news of one of the node's GPUs, by its Index.
type DeviceReport struct {
	Device int `json:"device"`
	// Fault, if set, says why it must not be used. With api.NoDevice, the whole node must not.
	Fault string `json:"fault,omitempty"`
	// Without a Fault, it has been cut into MIG instances of Profile, or else made whole.
	Profile string `json:"profile,omitempty"`
}

// Idleness says for how long a job has not used its GPUs.
type Idleness struct {
	RunID   RunID `json:"run_id"`
	Seconds int   `json:"seconds"`
}

// MaxReports bounds each list in a SyncRequest.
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
	// OutOfMemory means that the kernel killed one of its processes at a memory limit.
	OutOfMemory bool `json:"out_of_memory,omitempty"`
	// Lost means that the run's fate is unknown, as after a reboot. With a Failure, it means that
	// the node was at fault. Either way the job may be requeued.
	Lost bool `json:"lost,omitempty"`
}

// Orders lists every run that a node should have. An agent kills the runs that are not listed, and
// ignores orders with a lower Sequence than it has seen.
type Orders struct {
	Sequence uint64  `json:"sequence"`
	Runs     []Order `json:"runs,omitempty"`
	// Term rises when another instance of the node service takes over.
	Term uint64 `json:"term,omitempty"`
	// Allocations lists every job that holds part of the node, whether or not anything of it runs there.
	Allocations []Allocation `json:"allocations,omitempty"`
	// Scripts are the prologs and epilogs that the node should be running.
	Scripts []ScriptOrder `json:"scripts,omitempty"`
	// Confinement is missing if the configuration asks for none.
	Confinement *api.Confinement `json:"confinement,omitempty"`
	// Gres is the node's generic resources, as its jobs are given them.
	Gres []api.Gres `json:"gres,omitempty"`
	// TrustConfig is config_overrides: a device whose file is missing is no fault.
	TrustConfig bool `json:"trust_config,omitempty"`
	// Monitoring has no HealthProgram while the node is in a state in which that is not run.
	Monitoring api.Monitoring `json:"monitoring"`
	// Register asks for the Machine.
	Register bool `json:"register,omitempty"`
	// KillWait is the seconds between SIGTERM and SIGKILL.
	KillWait int `json:"kill_wait"`
	// Heartbeat is the most seconds between two SyncRequests.
	Heartbeat int `json:"heartbeat"`
}

// Allocation is what one attempt at a job holds on a node. Its script and steps there share it.
type Allocation struct {
	RunID RunID `json:"run_id"`
	CPUs  int   `json:"cpus"`
	Mem   int64 `json:"mem,omitempty"`
	// Owner is the one user who may broadcast files to the node for this job.
	Owner     api.Owner `json:"owner"`
	Suspended bool      `json:"suspended,omitempty"`
	Account   string    `json:"account,omitempty"`
	// Gres and Sockets are as in api.Share.
	Gres    []api.Grant `json:"gres,omitempty"`
	Sockets []int       `json:"sockets,omitempty"`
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
	StopCancel    StopCause = "cancel"
	StopTimeLimit StopCause = "time_limit"
	// StopJobEnded is for a step that outlasts its job's script, and StopClientLost for one whose srun has gone.
	StopJobEnded    StopCause = "job_ended"
	StopClientLost  StopCause = "client_lost"
	StopRequeue     StopCause = "requeue"
	StopPreempt     StopCause = "preempt"
	StopNodeFailure StopCause = "node_failure"
)

// Signal is a signal for a run. With neither Batch nor Full it is for the run's steps.
type Signal struct {
	// Serial counts a run's signals from 1.
	Serial int  `json:"serial"`
	Number int  `json:"number"`
	Batch  bool `json:"batch,omitempty"`
	Full   bool `json:"full,omitempty"`
	// Notice, if set, is printed on the run's standard error, and no signal is sent.
	Notice string `json:"notice,omitempty"`
}

// Launch is all that a node needs to start a batch script, apart from its payload. For a step it is
// what the log allows, and the step's client sends the node its commands.
type Launch struct {
	Cluster string `json:"cluster"`
	// Job has its allocation, and Spec.OpenMode is filled in.
	Job   api.Job     `json:"job"`
	Array *ArrayShape `json:"array,omitempty"`
	// Components are all parts of a heterogeneous job, for its script.
	Components []api.Job `json:"components,omitempty"`
	// TaskProlog and TaskEpilog run round a script.
	TaskProlog string `json:"task_prolog,omitempty"`
	TaskEpilog string `json:"task_epilog,omitempty"`
	// Env is what staging adds to the script's environment.
	Env []string `json:"env,omitempty"`
	// Step is set for a step, which has no payload.
	Step *api.Step `json:"step,omitempty"`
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
