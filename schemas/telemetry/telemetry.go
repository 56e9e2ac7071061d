// Package telemetry is the contract for the samples that agents publish, in MessagePack. Fields are
// only ever added. Whatever was not measured is missing, and never 0.
package telemetry

import "github.com/sluice-hpc/sluice/schemas/api"

//go:generate go tool msgp -file telemetry.go -o msgp_gen.go -io=false -tests=false -d "tag json"

// SubjectPrefix is followed by the name of the node, which is how readers know it.
const SubjectPrefix = "sluice.telemetry."

// Subject is where a node's agent publishes a Batch. Nobody answers.
func Subject(node string) string { return SubjectPrefix + api.EscapeName(node) }

// Batch is one round of a node's samples. Each covers the Millis before Time.
type Batch struct {
	// Time is in Unix milliseconds, by the node's clock.
	Time   int64        `json:"time"`
	Millis int64        `json:"millis"`
	GPUs   []GPUSample  `json:"gpus,omitempty"`
	Jobs   []JobSample  `json:"jobs,omitempty"`
	Ports  []PortSample `json:"ports,omitempty"`
}

// Holder is the attempt at a job that a sample is credited to. It is empty for none.
type Holder struct {
	Job     uint64 `json:"job,omitempty"`
	Run     int    `json:"run,omitempty"`
	User    string `json:"user,omitempty"`
	Account string `json:"account,omitempty"`
}

// GPUSample is one job's part of one GPU, or a GPU that no job holds.
type GPUSample struct {
	Holder Holder `json:"holder"`
	// Index is the GPU's place on the machine.
	Index int    `json:"index"`
	UUID  string `json:"uuid"`
	Model string `json:"model"`
	// Millis is less than the batch's for a job that came meanwhile.
	Millis int64 `json:"millis"`
	// Share is the fraction of the GPU that the job holds.
	Share float64 `json:"share,omitempty"`
	// Busy, a fraction of the whole GPU, and the two below it are the job's part.
	Busy        *float64 `json:"busy,omitempty"`
	MemBytes    *int64   `json:"mem_bytes,omitempty"`
	Millijoules *int64   `json:"millijoules,omitempty"`
	// Idle says that Busy is below the cluster's threshold, relative to Share.
	Idle bool `json:"idle,omitempty"`

	// The rest is of the whole GPU.
	Milliwatts *int64 `json:"milliwatts,omitempty"`
	Celsius    *int64 `json:"celsius,omitempty"`
	// Throttling is NVML's mask of reasons for a lowered clock.
	Throttling *int64 `json:"throttling,omitempty"`
	// The ECC errors are counted since the driver was loaded, and the XIDs since the last sample.
	CorrectedErrors   *int64   `json:"corrected_errors,omitempty"`
	UncorrectedErrors *int64   `json:"uncorrected_errors,omitempty"`
	XIDs              []uint32 `json:"xids,omitempty"`
}

// JobSample is all of a job's steps on the node.
type JobSample struct {
	Holder    Holder       `json:"holder"`
	CPUMicros *int64       `json:"cpu_micros,omitempty"`
	MemBytes  *int64       `json:"mem_bytes,omitempty"`
	Network   *api.Traffic `json:"network,omitempty"`
	Fabric    *api.Traffic `json:"fabric,omitempty"`
}

// The kinds of port.
const (
	Ethernet   = "ethernet"
	InfiniBand = "infiniband"
	RoCE       = "roce"
	OmniPath   = "omnipath"
	Slingshot  = "slingshot"
)

// PortSample is one of the node's network ports. It has a Holder only if one job had the node to itself.
type PortSample struct {
	Holder     Holder `json:"holder"`
	Name       string `json:"name"`
	Kind       string `json:"kind"`
	InBytes    *int64 `json:"in_bytes,omitempty"`
	OutBytes   *int64 `json:"out_bytes,omitempty"`
	InPackets  *int64 `json:"in_packets,omitempty"`
	OutPackets *int64 `json:"out_packets,omitempty"`
	Errors     *int64 `json:"errors,omitempty"`
}
