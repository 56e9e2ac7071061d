// Package stepio is the contract between a step's client, such as srun, and the agents of its nodes.
// None of it passes through the log.
//
// The client sends each node a Launch, and then pulls that node's records. A pull acknowledges all
// that came before it, and the node stops reading its tasks' output while too much is unacknowledged.
// What goes the other way is pushed in numbered batches. Every request can be repeated, so a step
// loses and repeats nothing when the bus or an agent restarts.
package stepio

import (
	"time"

	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

//go:generate go tool msgp -file stepio.go -o msgp_gen.go -io=false -tests=false -d "tag json"

// The requests that a user sends to a node. They are for the job's owner alone, but root may send
// OpStat. A node that does not have the step or the job refuses with api.CodeInvalidJobID.
const (
	OpLaunch    api.Op = "launch"
	OpPull      api.Op = "pull"
	OpInput     api.Op = "input"
	OpControl   api.Op = "control"
	OpStat      api.Op = "stat"
	OpBroadcast api.Op = "broadcast"
)

// SubjectPrefix starts every Subject.
const SubjectPrefix = "sluice.node."

// Subject is where user sends op to node's agent.
func Subject(node, user string, op api.Op) string {
	return SubjectPrefix + api.EscapeName(node) + "." + api.EscapeName(user) + "." + string(op)
}

// Limits on a step's streams.
const (
	// Wait is the longest that a node holds a request which has nothing to answer yet.
	Wait = 3 * time.Second
	// LaunchWait is the same for a launch's own pull.
	LaunchWait = 20 * time.Millisecond
	// MaxPullBytes bounds a pull. One that asks for this much gets a record of any size.
	MaxPullBytes = 1 << 20
	// MaxLineBytes is the longest line that is sure to come in one record.
	MaxLineBytes = 256 << 10
	// MaxInputBytes bounds one InputRequest.
	MaxInputBytes = 512 << 10
	// MaxSenders bounds the clients that push to one step in its life.
	MaxSenders = 10_000
)

// LaunchRequest starts a node's tasks of a step that is in the log. Only the first one counts. What
// becomes of the tasks is told in records. The reply is a PullReply, which is empty without PullBytes.
type LaunchRequest struct {
	RunID  nodeapi.RunID `json:"run_id"`
	Launch Launch        `json:"launch"`
	// PullBytes, if set, makes this the first pull too, so that a short step takes one request.
	PullBytes int `json:"pull_bytes,omitempty"`
}

// Launch is one node's part of a step.
type Launch struct {
	// Env is for all tasks. The node adds SLURMD_NODENAME, SLURM_TASK_PID, SLURM_TOPOLOGY_ADDR and
	// SLURM_TOPOLOGY_ADDR_PATTERN, and sets PWD and TMPDIR.
	Env []string `json:"env,omitempty"`
	// Dir is an absolute path.
	Dir   string `json:"dir"`
	Umask uint32 `json:"umask"`
	// Tasks are in the order of their local ids. There may be no more than the log gives the node.
	Tasks []Task `json:"tasks"`

	// Append keeps what the tasks' files hold.
	Append bool `json:"append,omitempty"`
	// LabelWidth, if set, puts the rank before each line in the tasks' files, padded to this many digits.
	LabelWidth int `json:"label_width,omitempty"`
	// Unbuffered passes output on without waiting for the end of a line.
	Unbuffered bool `json:"unbuffered,omitempty"`
	// Terminal gives the first of Tasks a pseudo-terminal in place of its three streams.
	Terminal *Window `json:"terminal,omitempty"`

	// Prologs run in order before each task, and may print "export N=V", "unset N" and "print TEXT".
	// Epilogs run after it.
	Prologs []string `json:"prologs,omitempty"`
	Epilogs []string `json:"epilogs,omitempty"`
	// CPUBind is the value of srun's --cpu-bind.
	CPUBind string `json:"cpu_bind,omitempty"`
	// Container is the path of an OCI bundle.
	Container string `json:"container,omitempty"`
	// GPUBind is the value of --gpu-bind.
	GPUBind string `json:"gpu_bind,omitempty"`
	// PMI gives each task a socket to the node's PMI server, and names it in PMI_FD.
	PMI *PMI `json:"pmi,omitempty"`
}

// Task is one process of a step.
type Task struct {
	Rank int `json:"rank"`
	// Argv[0], unless it has a slash, is looked for on PATH and then in the working folder.
	Argv []string `json:"argv"`
	// Env goes over the step's.
	Env []string `json:"env,omitempty"`
	// Each of these is a file on the node, which tasks may share, or is empty for the client's stream.
	Stdin  string `json:"stdin,omitempty"`
	Stdout string `json:"stdout,omitempty"`
	Stderr string `json:"stderr,omitempty"`
}

// Window is the size of a terminal.
type Window struct {
	Rows    uint16 `json:"rows"`
	Columns uint16 `json:"columns"`
}

// PMI describes the whole step to a node's PMI server.
type PMI struct {
	// Size is the number of tasks on all nodes.
	Size int `json:"size"`
	// Mapping is the value of PMI_process_mapping.
	Mapping string `json:"mapping,omitempty"`
}

// Kind is what a Record holds.
type Kind uint8

// The kinds that a node sends.
const (
	KindStdout  Kind = iota + 1 // Rank, Data
	KindStderr                  // Rank, Data
	KindStarted                 // all of the node's tasks have started, or have failed to
	KindExit                    // Rank, Exit; after what that task wrote
	KindEnd                     // the last record: no process is left
	KindPMI                     // Data, which only the two ends of PMI read; the client sends it too
)

// The kinds that only a client sends.
const (
	KindSignal Kind = iota + 32 // Signal, for every process
	KindResize                  // Window
	KindCancel                  // stop as scancel does: a notice, SIGTERM, and after KillWait SIGKILL
)

// Record is one item of a stream.
type Record struct {
	Kind   Kind     `json:"kind"`
	Rank   int      `json:"rank,omitempty"`
	Data   []byte   `json:"data,omitempty"`
	Exit   api.Exit `json:"exit,omitzero"`
	Signal int      `json:"signal,omitempty"`
	Window *Window  `json:"window,omitempty"`
	// Stopped, on KindExit and KindEnd, says that the step was told to stop before then.
	Stopped bool `json:"stopped,omitempty"`
	// OutOfMemory, on KindExit and KindEnd, says that the kernel had killed a process at a memory limit.
	OutOfMemory bool `json:"out_of_memory,omitempty"`
}

// recordOverheadBytes is about what a record takes without its data.
const recordOverheadBytes = 128

// Size is what a record counts against a limit.
func (r *Record) Size() int { return len(r.Data) + recordOverheadBytes }

// IsText reports whether the record holds a task's output.
func (r *Record) IsText() bool { return r.Kind == KindStdout || r.Kind == KindStderr }

// PullRequest asks for a node's records, which count from 0. If there are none it waits.
type PullRequest struct {
	RunID    nodeapi.RunID `json:"run_id"`
	From     uint64        `json:"from,omitempty"`
	MaxBytes int           `json:"max_bytes"`
	// Follow is for an onlooker. It acknowledges nothing, and skips records that are no longer kept.
	Follow bool `json:"follow,omitempty"`
}

// PullReply is a run of records.
type PullReply struct {
	First   uint64   `json:"first,omitempty"`
	Records []Record `json:"records,omitempty"`
	// More says that further records did not fit.
	More bool `json:"more,omitempty"`
}

// Batch numbers what one sender pushes with one op, from 1. A node ignores a batch that it has had.
type Batch struct {
	// Sender is up to 64 letters and digits.
	Sender string `json:"sender"`
	Serial uint64 `json:"serial"`
}

// InputRequest adds to the input of the tasks that read the client's stream.
type InputRequest struct {
	RunID nodeapi.RunID `json:"run_id"`
	Batch Batch         `json:"batch"`
	Data  []byte        `json:"data,omitempty"`
	// Rank keeps Data to one task.
	Rank *int `json:"rank,omitempty"`
	// End closes the tasks' input after Data.
	End bool `json:"end,omitempty"`
}

// InputReply says what became of the input.
type InputReply struct {
	// Full means that the tasks have not read enough yet, so the batch must be sent again.
	Full bool `json:"full,omitempty"`
	// Closed means that no task will read any more.
	Closed bool `json:"closed,omitempty"`
}

// ControlRequest carries records that must not wait behind input. The reply is api.Empty.
type ControlRequest struct {
	RunID   nodeapi.RunID `json:"run_id"`
	Batch   Batch         `json:"batch"`
	Records []Record      `json:"records"`
}

// StatRequest asks about a running step, or with Part 0 about a batch script.
type StatRequest struct {
	RunID nodeapi.RunID `json:"run_id"`
}

// StatReply lists a node's tasks.
type StatReply struct {
	Tasks []TaskStat `json:"tasks"`
	// Terminal says that the first of them has one.
	Terminal bool `json:"terminal,omitempty"`
	// Metered is for all of them together.
	Metered *api.Metered `json:"metered,omitempty"`
}

// TaskStat is what a task's processes have used so far. One that has ended has no PIDs and no figures.
type TaskStat struct {
	Rank         int   `json:"rank"`
	PIDs         []int `json:"pids,omitempty"`
	UserMicros   int64 `json:"user_micros,omitempty"`
	SystemMicros int64 `json:"system_micros,omitempty"`
	RSSBytes     int64 `json:"rss_bytes,omitempty"`
	MaxRSSBytes  int64 `json:"max_rss_bytes,omitempty"`
	VMBytes      int64 `json:"vm_bytes,omitempty"`
	MaxVMBytes   int64 `json:"max_vm_bytes,omitempty"`
	MajorFaults  int64 `json:"major_faults,omitempty"`
	ReadBytes    int64 `json:"read_bytes,omitempty"`
	WriteBytes   int64 `json:"write_bytes,omitempty"`
}

// Limits on one BroadcastRequest.
const (
	// MaxPieceBytes bounds a piece before compression, and all of a request's pieces after it.
	MaxPieceBytes = 4 << 20
	MaxPieces     = 256
)

// BroadcastRequest writes pieces of files on a node of a running job, as its owner. The reply is api.Empty.
type BroadcastRequest struct {
	// RunID names the attempt.
	RunID nodeapi.RunID `json:"run_id"`
	// Batch.Sender is also part of the files' temporary names.
	Batch  Batch   `json:"batch"`
	Pieces []Piece `json:"pieces"`
}

// Piece is part of a file. A file's pieces come in order.
type Piece struct {
	File   File   `json:"file"`
	Offset int64  `json:"offset,omitempty"`
	Data   []byte `json:"data,omitempty"`
	// Compressed says that Data is an LZ4 block.
	Compressed bool `json:"compressed,omitempty"`
	// Last gives the file its name. Discard removes what has been written of it.
	Last    bool `json:"last,omitempty"`
	Discard bool `json:"discard,omitempty"`
}

// File says where a broadcast file goes and what it is like.
type File struct {
	// Path is absolute.
	Path string `json:"path"`
	// Mode holds the permission bits.
	Mode uint32 `json:"mode"`
	// Force replaces a file that is there.
	Force bool `json:"force,omitempty"`
	// MakeFolder makes the missing folders of Path, for the user alone.
	MakeFolder bool `json:"make_folder,omitempty"`
	// The times are kept if ModTime is set. Both are in nanoseconds since 1970.
	AccessTime int64 `json:"access_time,omitempty"`
	ModTime    int64 `json:"mod_time,omitempty"`
}
