package events

import (
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// ScriptEnded says how one of the site's scripts ended for a job. The first for each script and node stands.
// The node service writes everything in this file, unless another writer is named.
type ScriptEnded struct {
	ID nodeapi.ScriptID `json:"id"`
	// Node is set for a Prolog and an Epilog.
	Node    string                 `json:"node,omitempty"`
	Failure *nodeapi.ScriptFailure `json:"failure,omitempty"`
	// Lost means that the node was given up first.
	Lost bool `json:"lost,omitempty"`
	// Env is what slurm_bb_paths adds to the job's environment.
	Env []string `json:"env,omitempty"`
}

// StagingBegan gives a pending job its burst buffer. From then on it is owed a teardown.
type StagingBegan struct {
	Job uint64 `json:"job"`
}

// StagingHurried says that a job's data is not to be staged out. Scheduling writes it.
type StagingHurried struct {
	Job uint64 `json:"job"`
	By  Actor  `json:"by"`
}

// Power is where a node is in being powered down and up again.
type Power string

// The stages. Most nodes are always On.
const (
	On           Power = ""
	PoweringDown Power = "powering_down"
	PoweredDown  Power = "powered_down"
	PoweringUp   Power = "powering_up"
)

// NodesPowered takes nodes to PoweringDown, or from there to PoweredDown. Powering up needs no event of
// its own: it follows from an allocation or an order, and ends when the node registers.
type NodesPowered struct {
	Nodes []string `json:"nodes"`
	Power Power    `json:"power"`
	// TimedOut says that they did not come up within ResumeTimeout, and are down.
	TimedOut bool `json:"timed_out,omitempty"`
}

// PowerProgram is a key of slurm.conf that names one.
type PowerProgram string

// The programs.
const (
	ResumeProgram     PowerProgram = "ResumeProgram"
	ResumeFailProgram PowerProgram = "ResumeFailProgram"
	SuspendProgram    PowerProgram = "SuspendProgram"
)

// PowerProgramEnded says how a program ended for some nodes.
type PowerProgramEnded struct {
	Nodes   []string               `json:"nodes"`
	Program PowerProgram           `json:"program"`
	Failure *nodeapi.ScriptFailure `json:"failure,omitempty"`
}

// NodesCapped says that a spending cap keeps nodes from being powered up, or no longer does.
type NodesCapped struct {
	Nodes  []string `json:"nodes"`
	Capped bool     `json:"capped,omitempty"`
}

// NodesCreated adds dynamic nodes, also to the partitions that take them. One that exists stays as it is.
// Scheduling writes it for an administrator, and the node service for an agent that joins.
type NodesCreated struct {
	Nodes []api.NodeConfig `json:"nodes"`
	// By is missing for a node whose agent joined by itself.
	By Actor `json:"by,omitzero"`
}

// NodesDeleted removes dynamic nodes. One that has a job stays. Scheduling writes it.
type NodesDeleted struct {
	Nodes []string `json:"nodes"`
	By    Actor    `json:"by"`
}
