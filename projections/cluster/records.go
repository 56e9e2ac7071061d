package cluster

import (
	"github.com/tidwall/btree"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/internal/policy"
	"github.com/sluice-hpc/sluice/internal/taskset"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// These are the records that make up a state. A snapshot stores their tagged fields, so those are
// for ever, as events' are. The rest is derived again when a snapshot is read.

//go:generate go tool msgp -file records.go -o msgp_gen.go -io=false -tests=false -unexported

// Job is the record of one job, or of several tasks of an array that have not started.
// There may be millions, and it just fills the allocator's size of 288 bytes.
type Job struct {
	ID uint64 `msg:"id"`
	// Owner and Spec are replaced, never changed, so jobs share them.
	Owner  *api.Owner        `msg:"-"`
	Spec   *Spec             `msg:"-"`
	Script events.PayloadRef `msg:"script,omitzero"`
	Env    events.PayloadRef `msg:"env,omitzero"`

	// Array is nil for a plain job. Task is the record's highest index, and decides its ID. Tasks
	// lists all of its indices, and is nil once the record is a single task for good.
	Array *Array       `msg:"-"`
	Tasks *taskset.Set `msg:"-"`
	Task  uint32       `msg:"task,omitempty"`
	// Abandoned means that the client of an interactive job has gone.
	Abandoned bool `msg:"abandoned,omitempty"`
	// Het is nil unless the job is a component of a heterogeneous one.
	Het *api.HetPart `msg:"het,omitempty"`

	State    api.JobState `msg:"state"`
	Reason   string       `msg:"reason,omitempty"`
	Hold     events.Hold  `msg:"hold"`
	Restarts int          `msg:"restarts,omitempty"`
	Waits    []Wait       `msg:"waits,omitempty"`
	// Run is the current attempt, or the last if the job has finished. A pending job has none.
	Run         *Run    `msg:"run,omitempty"`
	CancelledBy *uint32 `msg:"cancelled_by,omitempty"`
	// Staging is set until a job's burst buffer has been torn down.
	Staging *Staging `msg:"staging,omitempty"`

	SubmitTime   int64 `msg:"submit_time"`
	EligibleTime int64 `msg:"eligible_time,omitempty"`
	EndTime      int64 `msg:"end_time,omitempty"`

	index jobIndex `msg:"-"`
}

// Run is one attempt at a job.
type Run struct {
	Partition string `msg:"partition"`
	// Shares starts with the node that runs the script.
	Shares     []api.Share `msg:"shares"`
	StartTime  int64       `msg:"start_time"`
	Backfilled bool        `msg:"backfilled,omitempty"`

	Started bool `msg:"started,omitempty"`
	Warned  bool `msg:"warned,omitempty"`
	// Signals are the latest that were sent.
	Signals  []nodeapi.Signal  `msg:"signals,omitempty"`
	Stop     nodeapi.StopCause `msg:"stop"`
	StopBy   events.Actor      `msg:"stop_by,omitzero"`
	StopTime int64             `msg:"stop_time,omitempty"`
	End      *nodeapi.RunEnd   `msg:"end,omitempty"`
	EndTime  int64             `msg:"end_time,omitempty"`

	SuspendTime      int64 `msg:"suspend_time,omitempty"`
	SuspendedSeconds int64 `msg:"suspended_seconds,omitempty"`

	// Preemption is set while the job makes way for another.
	Preemption *Preemption `msg:"preemption,omitempty"`
	// Predicted is the seconds that backfill expects it to run, if not to its limit.
	Predicted int64 `msg:"predicted,omitempty"`

	// GPUFault says which of the run's GPUs failed under it, and why.
	GPUFault string `msg:"gpu_fault,omitempty"`
	// IdleWarning and IdleVerdict are for how many seconds its GPUs had been idle when it was warned, and given up.
	IdleWarning int `msg:"idle_warning,omitempty"`
	IdleVerdict int `msg:"idle_verdict,omitempty"`

	// Booting is set until all of its nodes have been powered up.
	Booting bool `msg:"booting,omitempty"`
	// Owed are the site's scripts that have yet to end, in order. FailedScript kept the run from starting.
	Owed         []Owed         `msg:"owed,omitempty"`
	FailedScript nodeapi.Script `msg:"failed_script"`
	// Env is what staging adds to the job's environment.
	Env []string `msg:"env,omitempty"`
	// HourlyCost is by its nodes' prices at the start.
	HourlyCost float64 `msg:"hourly_cost,omitempty"`

	// Steps are in order of number. The script is not among them.
	Steps []*Step `msg:"steps,omitempty"`
	// open are the steps that have not ended on every node.
	open []*Step `msg:"-"`
	// derivedExit and stepUsage sum up the others.
	derivedExit api.Exit  `msg:"-"`
	stepUsage   api.Usage `msg:"-"`
}

// Owed is a script for a run, on one node or else in the node service.
type Owed struct {
	Script nodeapi.Script `msg:"script"`
	Node   string         `msg:"node,omitempty"`
}

// Staging is how far a job's burst buffer has come.
type Staging struct {
	Began bool `msg:"began,omitempty"`
	// Next is the function that has yet to succeed. It is empty while the data is in place.
	Next nodeapi.Script `msg:"next"`
	// Failure stops it until somebody acts.
	Failure string `msg:"failure,omitempty"`
	Hurry   bool   `msg:"hurry,omitempty"`
}

// NodePower is how far a node is in being powered down or up.
type NodePower struct {
	Stage events.Power `msg:"stage"`
	// Since is when the stage began, or its program last ended.
	Since int64 `msg:"since,omitempty"`
	// Owed has yet to be run for the node. Failure is how the last program went wrong.
	Owed    events.PowerProgram `msg:"owed"`
	Failure string              `msg:"failure,omitempty"`
	// Asked says that it is to be powered down once idle, and Leaving that it takes no jobs meanwhile.
	Asked   bool `msg:"asked,omitempty"`
	Leaving bool `msg:"leaving,omitempty"`
	Capped  bool `msg:"capped,omitempty"`
	// Spent is what it had cost by SpentAt, in that month.
	Spent   float64 `msg:"spent,omitempty"`
	SpentAt int64   `msg:"spent_at,omitempty"`
}

// Preemption says when, how and for which job a run was preempted.
type Preemption struct {
	For   uint64          `msg:"for"`
	Mode  api.PreemptMode `msg:"mode"`
	Time  int64           `msg:"time"`
	Grace int             `msg:"grace,omitempty"`
}

// Step is one launch of tasks within a run.
type Step struct {
	Number int          `msg:"number"`
	Spec   api.StepSpec `msg:"spec"`
	Shares []api.Share  `msg:"shares"`
	// Progress has an entry for each share.
	Progress  []Progress `msg:"progress"`
	StartTime int64      `msg:"start_time"`

	Signals []nodeapi.Signal  `msg:"signals,omitempty"`
	Stop    nodeapi.StopCause `msg:"stop"`
	StopBy  events.Actor      `msg:"stop_by,omitzero"`
	// SuspendTime is set while the job is suspended, and SuspendedSeconds sums the earlier times.
	SuspendTime      int64 `msg:"suspend_time,omitempty"`
	SuspendedSeconds int64 `msg:"suspended_seconds,omitempty"`
	// End sums up the nodes that have ended so far. EndTime is set once all have.
	End     nodeapi.RunEnd `msg:"end"`
	EndTime int64          `msg:"end_time,omitempty"`
}

// Progress is how far a step has come on one node.
type Progress uint16

// The stages of a step on a node.
const (
	Ordered Progress = iota
	Started
	Ended
	Lost
)

// Wait is a dependency and how it stands. Once met or failed it stays so, because the job that it
// names may leave memory. Only a singleton is judged afresh each time.
type Wait struct {
	api.Dependency `msg:"dependency"`
	Verdict        Verdict `msg:"verdict,omitempty"`
	// From is when an "after" dependency with a delay will be met, once that is known.
	From int64 `msg:"from,omitempty"`
}

// Verdict is how a dependency stands.
type Verdict uint8

// The verdicts.
const (
	Unmet Verdict = iota
	Met
	Failed
)

// Array is what the tasks of a job array have in common.
type Array struct {
	ID       uint64             `msg:"id"`
	Shape    nodeapi.ArrayShape `msg:"shape"`
	Throttle int                `msg:"throttle,omitempty"`
	// LastStart is when a task last started, or ended without starting.
	LastStart int64 `msg:"last_start,omitempty"`
	// Pending and Active count tasks.
	Pending int `msg:"-"`
	Active  int `msg:"-"`

	indices   *taskset.Set `msg:"-"`
	succeeded taskset.Set  `msg:"-"`
	failed    taskset.Set  `msg:"-"`
	// groups are the records that have a set of Tasks.
	groups  []*Job `msg:"-"`
	records int    `msg:"-"`
}

// Node is the state of one node.
type Node struct {
	Name string `msg:"name"`
	// Machine is nil until the node's agent has registered.
	Machine *api.Machine `msg:"machine,omitempty"`
	// Lost is set from when the node falls silent until its agent registers again.
	Lost bool `msg:"lost,omitempty"`
	// Dismissed means that an administrator has set the node down since it was lost.
	Dismissed bool           `msg:"dismissed,omitempty"`
	Down      bool           `msg:"down,omitempty"`
	Drain     bool           `msg:"drain,omitempty"`
	Fail      bool           `msg:"fail,omitempty"`
	Reason    api.NodeReason `msg:"reason"`
	LastBusy  int64          `msg:"last_busy,omitempty"`

	// FailedGPUs are out of service.
	FailedGPUs []api.DeviceFault `msg:"failed_gpus,omitempty"`
	Power      NodePower         `msg:"power"`

	Held placement.Held          `msg:"-"`
	jobs btree.Map[uint64, *Job] `msg:"-"`
	// wakes says that the cluster has programs to power it up and down.
	wakes bool `msg:"-"`
}

// LastFrame is where a writer last wrote, and who it was.
type LastFrame struct {
	Seq      uint64 `msg:"seq"`
	Term     uint64 `msg:"term"`
	Instance string `msg:"instance"`
	Serial   uint64 `msg:"serial"`
}

// snapshotHead is all of a snapshot but its jobs and answers, which follow it one by one.
type snapshotHead struct {
	Position          events.Position   `msg:"position"`
	Version           int               `msg:"version,omitempty"`
	Writers           []savedWriter     `msg:"writers"`
	Config            api.Config        `msg:"config"`
	ConfigDigest      string            `msg:"config_digest"`
	Nodes             []*Node           `msg:"nodes"`
	Counts            api.JobCounts     `msg:"counts"`
	NextJobID         uint64            `msg:"next_job_id"`
	PayloadsSealed    uint64            `msg:"payloads_sealed,omitempty"`
	OrderOffset       uint64            `msg:"order_offset,omitempty"`
	Accounts          api.Records       `msg:"accounts"`
	LastAssociationID uint32            `msg:"last_association_id,omitempty"`
	LastQOSID         uint32            `msg:"last_qos_id,omitempty"`
	Usage             []policy.Saved    `msg:"usage,omitempty"`
	RankedAt          int64             `msg:"ranked_at,omitempty"`
	Reservations      []api.Reservation `msg:"reservations,omitempty"`
	LastReservationID uint32            `msg:"last_reservation_id,omitempty"`
	RunTimes          []savedRunTimes   `msg:"run_times,omitempty"`
	Issued            []idRange         `msg:"issued,omitempty"`
	Revocations       []api.Revocation  `msg:"revocations,omitempty"`
	Presets           []api.Preset      `msg:"presets,omitempty"`
	Jobs              int               `msg:"jobs"`
	Answers           int               `msg:"answers"`
}

// savedRunTimes are those of a user's last two jobs, the latest first.
type savedRunTimes struct {
	User    string   `msg:"user"`
	Seconds [2]int64 `msg:"seconds"`
}

// idRange is the job ids from First up to, and without, Limit.
type idRange struct {
	First uint64 `msg:"first"`
	Limit uint64 `msg:"limit"`
}

type savedWriter struct {
	Name events.Writer `msg:"name"`
	Last LastFrame     `msg:"last"`
}

// savedJob leaves out an owner or a spec that is the same as the previous job's.
type savedJob struct {
	Job   *Job         `msg:"job"`
	Owner *api.Owner   `msg:"owner,omitempty"`
	Spec  *api.JobSpec `msg:"spec,omitempty"`
	Tasks string       `msg:"tasks,omitempty"`
	// InArray is set on every record of an array, and Array on the first.
	InArray bool        `msg:"in_array,omitempty"`
	Array   *savedArray `msg:"array,omitempty"`
}

type savedArray struct {
	Array     *Array `msg:"array"`
	Indices   string `msg:"indices"`
	Succeeded string `msg:"succeeded"`
	Failed    string `msg:"failed"`
}

type answered struct {
	Request events.RequestKey `msg:"request"`
	Reply   []byte            `msg:"reply"`
	Time    int64             `msg:"time"`
}
