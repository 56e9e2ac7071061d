package events

import (
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// NodeRegistered says that a node's agent has started or come back. The node service writes
// everything in this file.
type NodeRegistered struct {
	Node    string      `json:"node"`
	Machine api.Machine `json:"machine"`
	// Returned puts a node that was down back in service, as ReturnToService allows.
	Returned bool `json:"returned,omitempty"`
	// Fault drains a machine that is smaller than its configuration, and says why.
	Fault string `json:"fault,omitempty"`
}

// NodeLost says that a node has been silent for SlurmdTimeout. It is then down.
type NodeLost struct {
	Node string `json:"node"`
}

// RunStarted says that a run's script was launched.
type RunStarted struct {
	Run nodeapi.RunID `json:"run"`
}

// RunEnded says how a run ended. The first one for a run stands.
type RunEnded struct {
	Run nodeapi.RunID  `json:"run"`
	End nodeapi.RunEnd `json:"end"`
}

// StepCreated gives a step its part of a job's allocation.
type StepCreated struct {
	Step   nodeapi.RunID `json:"step"`
	Spec   api.StepSpec  `json:"spec"`
	Shares []api.Share   `json:"shares"`
}

// StepStarted says that a step's tasks were launched on one node.
type StepStarted struct {
	Step nodeapi.RunID `json:"step"`
	Node string        `json:"node"`
}

// StepEnded says how a step's tasks ended on one node. The first for each node stands.
type StepEnded struct {
	Step nodeapi.RunID  `json:"step"`
	Node string         `json:"node"`
	End  nodeapi.RunEnd `json:"end"`
}

// ClientLost says that the client of an interactive job, or of a step, has left the bus.
type ClientLost struct {
	Of nodeapi.RunID `json:"of"`
}

// GPUFailed takes one GPU out of service until its node is resumed. The first for a GPU stands.
type GPUFailed struct {
	Node   string `json:"node"`
	Device int    `json:"device"`
	Cause  string `json:"cause"`
	// Drain drains the node as well.
	Drain bool `json:"drain,omitempty"`
}

// GPURepartitioned says that a GPU has been cut into MIG instances of one profile, or else made whole.
// It changes no state, since the allocation that asked for it already has, and it may be repeated.
type GPURepartitioned struct {
	Node    string `json:"node"`
	Device  int    `json:"device"`
	Profile string `json:"profile,omitempty"`
}

// GPUsIdle says that a run has not used any of its GPUs for longer than the cluster allows.
type GPUsIdle struct {
	Run     nodeapi.RunID `json:"run"`
	Seconds int           `json:"seconds"`
	// Final has the job cancelled. Otherwise it is warned.
	Final bool `json:"final,omitempty"`
}

// NodeFaulted drains a node whose agent has found it unfit, as for want of a device's file.
type NodeFaulted struct {
	Node  string `json:"node"`
	Cause string `json:"cause"`
}
