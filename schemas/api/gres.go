package api

// The generic resources that Sluice knows more about than their count.
const (
	GPU = "gpu"
	// Shard and MPS are parts of one GPU.
	Shard = "shard"
	MPS   = "mps"
)

// The flags of a generic resource that scheduling heeds.
const (
	// GresNoConsume is for a resource that any number of jobs may ask for at once.
	GresNoConsume = "no_consume"
	// GresExplicit keeps a resource from exclusive jobs that did not ask for it.
	GresExplicit = "explicit"
	// GresCountOnly says that there is no hardware to look for.
	GresCountOnly = "CountOnly"
	// GresDynamic marks the MIG instances that a GPU is cut into when jobs ask for their type.
	GresDynamic = "dynamic"
)

// The flags that say which variables tell a job of its GPUs. With none of them, all are set.
const (
	GresNvidiaEnv = "nvidia_gpu_env"
	GresAMDEnv    = "amd_gpu_env"
	GresIntelEnv  = "intel_gpu_env"
	GresOpenCLEnv = "opencl_env"
	GresNoEnv     = "no_gpu_env"
)

// Gres is a node's generic resources of one name and type.
type Gres struct {
	Name  string   `json:"name"`
	Type  string   `json:"type,omitempty"`
	Count int64    `json:"count"`
	Flags []string `json:"flags,omitempty"`
	// Devices is empty for a resource that is only counted. GPUs that nobody has described are numbered
	// in order, and shards or MPS that name no device are divided evenly among the node's GPUs.
	Devices []Device `json:"devices,omitempty"`
}

// Device is one GPU or other piece of hardware. In a Shard or MPS resource it names the GPU with that Index.
type Device struct {
	// Index numbers the node's devices of one name, across types.
	Index int      `json:"index"`
	Files []string `json:"files,omitempty"`
	// Cores are those near the device, numbered socket by socket.
	Cores []int `json:"cores,omitempty"`
	// Links counts the direct links to each device, by Index.
	Links []int `json:"links,omitempty"`
	// Count is the shards or MPS on this GPU.
	Count int64 `json:"count,omitempty"`

	// The rest is known only for a device that the node's agent has found.

	// UUID is that of the whole GPU, also for a part of one.
	UUID string `json:"uuid,omitempty"`
	// Selector names the device to CUDA or ROCm: a number, or a UUID.
	Selector string `json:"selector,omitempty"`
	// Part is set for a MIG instance.
	Part *GPUPart `json:"part,omitempty"`
}

// GPUPart places a MIG instance on its GPU.
type GPUPart struct {
	// Place counts the GPU's instances from 0, and Of is how many there are.
	Place int `json:"place"`
	Of    int `json:"of"`
}

// The makers of GPUs that agents can find.
const (
	Nvidia = "nvidia"
	AMD    = "amd"
)

// FoundGPU is a GPU as its driver describes it. A machine lists them in the order of the PCI bus.
type FoundGPU struct {
	Vendor string `json:"vendor"`
	UUID   string `json:"uuid"`
	// Model is in lower case, with _ for each space.
	Model string `json:"model"`
	Mem   int64  `json:"mem,omitempty"`
	File  string `json:"file"`
	// Cores and Links are as in Device, with Links by the place in the machine's list.
	Cores []int `json:"cores,omitempty"`
	Links []int `json:"links,omitempty"`
	// MIG says that only the Instances can be used, and not the GPU as a whole.
	MIG       bool          `json:"mig,omitempty"`
	Instances []MIGInstance `json:"instances,omitempty"`
	// Profiles are the ways in which it can be cut into equal instances.
	Profiles []MIGProfile `json:"profiles,omitempty"`
}

// MIGInstance is a part of a GPU that works as one of its own.
type MIGInstance struct {
	UUID string `json:"uuid"`
	// Profile is a name such as "1g.5gb".
	Profile string `json:"profile"`
	// Files are needed beside the GPU's own.
	Files []string `json:"files,omitempty"`
}

// MIGProfile is a size of instance, and how many of them a GPU holds.
type MIGProfile struct {
	Name  string `json:"name"`
	Count int    `json:"count"`
}

// GresCount is a count of one generic resource. In a request, no Type means any.
type GresCount struct {
	Name  string `json:"name"`
	Type  string `json:"type,omitempty"`
	Count int64  `json:"count"`
}

// DeviceFault is why a GPU is out of service.
type DeviceFault struct {
	Device int    `json:"device"`
	Cause  string `json:"cause"`
	Time   int64  `json:"time"`
}

// Grant is what a job or a step holds of one device, or of a resource that is only counted.
type Grant struct {
	Name string `json:"name"`
	Type string `json:"type,omitempty"`
	// Device is the Index of the device, or NoDevice.
	Device int   `json:"device"`
	Count  int64 `json:"count"`
}

// NoDevice is the Device of a resource that is only counted.
const NoDevice = -1
