package confine

import (
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

//go:generate go tool msgp -file protocol.go -o msgp_gen.go -io=false -tests=false

// These pass from an agent to its keeper, which may be older, so they only ever gain fields.

// Orders is the part of a node's orders that concerns confinement.
type Orders struct {
	Node string `msg:"node"`
	// Host is the machine's short name.
	Host string `msg:"host"`
	// Visible are the folders that jobs need, wherever they lie.
	Visible     []string             `msg:"visible,omitempty"`
	Config      *api.Confinement     `msg:"config,omitempty"`
	Allocations []nodeapi.Allocation `msg:"allocations,omitempty"`
}

// Request is what one node's part of a step was given, and asks for. A script asks for no CPUs or
// memory, and gets all of its job's.
type Request struct {
	User        string `msg:"user,omitempty"`
	UID         uint32 `msg:"uid,omitempty"`
	CPUs        int    `msg:"cpus,omitempty"`
	Mem         int64  `msg:"mem,omitempty"`
	Overlap     bool   `msg:"overlap,omitempty"`
	Tasks       int    `msg:"tasks,omitempty"`
	CPUsPerTask int    `msg:"cpus_per_task,omitempty"`
	// Bind is the value of --cpu-bind, and Container that of --container.
	Bind      string `msg:"bind,omitempty"`
	Container string `msg:"container,omitempty"`
	// Devices is missing on a node that has none. GPUBind is the value of --gpu-bind.
	Devices *Devices `msg:"devices,omitempty"`
	GPUBind string   `msg:"gpu_bind,omitempty"`
}

// Devices is what a script or a step is given of its node's devices.
type Devices struct {
	GPUs []GPU `msg:"gpus,omitempty"`
	// Denied are the files of all that it is not given.
	Denied []string `msg:"denied,omitempty"`
	// Env is the variables that are the same for all of its tasks.
	Env []string `msg:"env,omitempty"`
}

// GPU is one that is given, whole or in part.
type GPU struct {
	// Index and Cores are as in api.Device.
	Index int   `msg:"index"`
	Cores []int `msg:"cores,omitempty"`
	// Selector stands for it in each of Variables.
	Selector  string   `msg:"selector"`
	Variables []string `msg:"variables,omitempty"`
}
