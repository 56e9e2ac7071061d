package keeper

import (
	"github.com/sluice-hpc/sluice/agent/confine"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

//go:generate go tool msgp -file protocol.go -o msgp_gen.go -io=false -tests=false -unexported

//msgp:replace api.Op with:string

// A keeper outlives an upgrade of its agent, so these messages only ever gain fields.

// ID names a task: one process tree.
type ID struct {
	Job  uint64 `msg:"job"`
	Run  int    `msg:"run,omitempty"`
	Part int    `msg:"part,omitempty"`
}

// IDOf names the task for a script or a step.
func IDOf(run nodeapi.RunID) ID { return ID(run) }

// RunID is the reverse of IDOf.
func (id ID) RunID() nodeapi.RunID { return nodeapi.RunID(id) }

// Command is one request from the agent. Repeating it changes nothing.
type Command struct {
	ID     ID              `msg:"id"`
	Start  *Spec           `msg:"start,omitempty"`
	Signal *nodeapi.Signal `msg:"signal,omitempty"`
	Stop   *Stop           `msg:"stop,omitempty"`
	// Forget drops the task's Outcome.
	Forget bool `msg:"forget,omitempty"`
	// Confine concerns the whole node, and comes alone.
	Confine *confine.Orders `msg:"confine,omitempty"`
}

// Spec says how to start a task.
type Spec struct {
	// Step, if set, makes the task wait for a step's commands. Of the fields below it has only the
	// user, Given, PIDVar, and in Env what the node adds.
	Step *StepSpec `msg:"step,omitempty"`
	// Script is copied to a file that only the user can read, and run with Args.
	Script string   `msg:"script"`
	Args   []string `msg:"args,omitempty"`
	Env    []string `msg:"env,omitempty"`
	// Prolog and Epilog run round a script.
	Prolog string `msg:"prolog,omitempty"`
	Epilog string `msg:"epilog,omitempty"`
	// PIDVar names a variable that gets the first process's id.
	PIDVar string `msg:"pid_var,omitempty"`

	User   string   `msg:"user,omitempty"`
	UID    uint32   `msg:"uid"`
	GID    uint32   `msg:"gid"`
	Groups []uint32 `msg:"groups,omitempty"`
	Umask  uint32   `msg:"umask"`
	// Given is what the task is confined to.
	Given confine.Request `msg:"given"`

	// Dir is the working folder. TempDir becomes TMPDIR, and is made if it is missing. Where the
	// user cannot have one of them, /tmp takes its place and stderr says so.
	Dir     string `msg:"dir"`
	TempDir string `msg:"temp_dir"`
	// The missing folders of Stdout and Stderr are made.
	Stdin  string `msg:"stdin"`
	Stdout string `msg:"stdout"`
	Stderr string `msg:"stderr"`
	Append bool   `msg:"append,omitempty"`
	// Notices are errors to print on stderr before the script starts.
	Notices []string `msg:"notices,omitempty"`
}

// StepSpec is what a node knows of a step before its client calls.
type StepSpec struct {
	Node string `msg:"node"`
	// Tasks is the most that the client may launch.
	Tasks int `msg:"tasks"`
	// Leads marks the step's first node, which prints the notice of a stop.
	Leads bool `msg:"leads,omitempty"`
	// Path is searched for the commands of a step that has no PATH.
	Path string `msg:"path"`
	// KillWait is for a stop that the client asks for.
	KillWait int `msg:"kill_wait"`
}

// Call comes before a user's request of package stepio. The answer is an api.Refusal, and then the
// reply if that is empty.
type Call struct {
	Op api.Op `msg:"op"`
	ID ID     `msg:"id"`
	// Caller is the user who sent the request, and Node the node that it was sent to.
	Caller string `msg:"caller"`
	Node   string `msg:"node"`
	// As has the identity for a broadcast, whose job the agent has found to be the caller's.
	As *Spec `msg:"as,omitempty"`
	// Confined says that the job may have private folders, which the broadcast must wait for.
	Confined bool `msg:"confined,omitempty"`
}

// Survey is the reply to the agent's own call, which has opSurvey and an empty request.
type Survey struct {
	Tasks []Surveyed `msg:"tasks"`
}

// Surveyed is what a running task has, and has used so far.
type Surveyed struct {
	ID        ID    `msg:"id"`
	AgeMillis int64 `msg:"age_millis"`
	PIDs      []int `msg:"pids,omitempty"`
	// GPUs has the Index of each that it was given.
	GPUs      []int        `msg:"gpus,omitempty"`
	CPUMicros int64        `msg:"cpu_micros"`
	MemBytes  int64        `msg:"mem_bytes"`
	Network   *api.Traffic `msg:"network,omitempty"`
}

// Stop ends a task: it prints Notice, sends SIGCONT and SIGTERM, and KillWait seconds later SIGKILL.
type Stop struct {
	Notice   string `msg:"notice"`
	KillWait int    `msg:"kill_wait"`
	// ClientLost says that nobody will read a step's output.
	ClientLost bool `msg:"client_lost,omitempty"`
}

// Outcome is how a task ended. None of its processes is left.
type Outcome struct {
	ID  ID             `msg:"id"`
	End nodeapi.RunEnd `msg:"end"`
}

// Status is a message from the keeper. The first lists all that it has, and the rest add to Ended.
type Status struct {
	// Epoch changes when a keeper dies with its records incomplete. Within one epoch, a task that is
	// neither listed nor forgotten was never started.
	Epoch   uint64    `msg:"epoch,omitempty"`
	Running []ID      `msg:"running,omitempty"`
	Ended   []Outcome `msg:"ended,omitempty"`
	// Warning is for the administrator, who reads the agent's log.
	Warning string `msg:"warning,omitempty"`
}

// record is an entry in the keeper's journal. Only a snapshot has the first three fields.
type record struct {
	Epoch uint64 `msg:"epoch,omitempty"`
	Spool string `msg:"spool,omitempty"`
	// Clean says that the keeper exited with no task running.
	Clean     bool      `msg:"clean,omitempty"`
	Ended     []Outcome `msg:"ended,omitempty"`
	Forgotten []ID      `msg:"forgotten,omitempty"`
}
