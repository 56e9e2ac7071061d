package api

import "cmp"

// Limits on presets.
const (
	MaxPresets     = 50 // of one user
	MaxPresetBytes = 64 << 10
	// MaxAllPresetBytes bounds all users' together, so that one message holds them.
	MaxAllPresetBytes = 4 << 20
	// MaxGeneratedJobs bounds one run of a workload, and MaxPilots one pool.
	MaxGeneratedJobs = 100_000
	MaxPilots        = 10_000
)

// Preset is something that a user keeps on the cluster under a name. It has one of Workload and Glidein.
type Preset struct {
	// Owner is the caller unless set. Only an administrator may delete another's.
	Owner    string    `json:"owner,omitempty"`
	Name     string    `json:"name"`
	Workload *Workload `json:"workload,omitempty"`
	Glidein  *Glidein  `json:"glidein,omitempty"`
}

// Workload describes test jobs. Each draws its figures evenly from the ranges.
type Workload struct {
	// Users take turns at owning the jobs. With none, they are the caller's.
	Users []string `json:"users,omitempty"`
	Jobs  int      `json:"jobs"`
	// Span is the seconds over which the jobs arrive.
	Span int `json:"span,omitempty"`
	// Tasks is a job's parallel degree, and Seconds how long it runs.
	Tasks   Range `json:"tasks"`
	Seconds Range `json:"seconds"`
	// CPUs and Mem, in MiB, are for each task, and GPUs for the whole job. A 0 asks for nothing.
	CPUs Range `json:"cpus"`
	Mem  Range `json:"mem"`
	GPUs Range `json:"gpus"`
	// Busy makes the tasks compute, where they would sleep.
	Busy      bool   `json:"busy,omitempty"`
	Partition string `json:"partition,omitempty"`
	Account   string `json:"account,omitempty"`
	// Seed makes the same description give the same jobs.
	Seed uint64 `json:"seed,omitempty"`
}

// Glidein is a pool of pilot jobs that the cluster keeps running.
type Glidein struct {
	// Template is a batch script, with its #SBATCH lines.
	Template string `json:"template"`
	Min      int    `json:"min,omitempty"`
	Max      int    `json:"max"`
	// Demand is a shell command that prints how many pilots are wanted. Without one, Max are.
	Demand string `json:"demand,omitempty"`
	// Interval is the seconds between looks at the pool.
	Interval int `json:"interval"`
}

// PresetsRequest asks for the caller's presets, or with All an administrator's for everyone's.
type PresetsRequest struct {
	All bool `json:"all,omitempty"`
}

// PresetsReply lists presets by owner and name.
type PresetsReply struct {
	Presets []Preset `json:"presets"`
	// Pools says how the pools among them stood when they were last looked at.
	Pools []PoolStatus `json:"pools,omitempty"`
}

// PoolStatus is what the keeper of a Glidein last saw. It is not logged.
type PoolStatus struct {
	Owner   string `json:"owner"`
	Name    string `json:"name"`
	Time    int64  `json:"time"`
	Wanted  int    `json:"wanted"`
	Running int    `json:"running"`
	Pending int    `json:"pending"`
	// Trouble says what failed.
	Trouble string `json:"trouble,omitempty"`
}

// SavePresetRequest adds or replaces a preset, or deletes the one of that name. The reply is Empty.
type SavePresetRequest struct {
	Key    string `json:"key,omitempty"`
	Preset Preset `json:"preset"`
	Delete bool   `json:"delete,omitempty"`
}

// Check refuses a workload whose figures make no sense.
func (w *Workload) Check() *Error {
	const year = 366 * 24 * 3600
	return cmp.Or(
		within("jobs", Range{w.Jobs, w.Jobs}, 1, MaxGeneratedJobs), within("span", Range{w.Span, w.Span}, 0, year),
		within("tasks", w.Tasks, 1, 1<<20), within("seconds", w.Seconds, 0, year),
		within("cpus", w.CPUs, 0, 1<<16), within("mem", w.Mem, 0, 1<<30), within("gpus", w.GPUs, 0, 1<<20),
		within("the number of users", Range{0, len(w.Users)}, 0, 1000))
}

// Check refuses a pool whose figures make no sense. The template is checked when a pilot is submitted.
func (g *Glidein) Check() *Error {
	return cmp.Or(within("min and max", Range{g.Min, g.Max}, 0, MaxPilots), within("interval", Range{g.Interval, g.Interval}, 1, 24*3600))
}

func within(what string, r Range, least, most int) *Error {
	if least <= r.Min && r.Min <= r.Max && r.Max <= most {
		return nil
	}
	return Errorf(CodeInvalidOption, "Invalid %s: expected from %d to %d, and in a range the lower first", what, least, most)
}
