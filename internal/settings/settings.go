// Package settings has the keys of slurm.conf that srun and salloc follow, and that have no field of
// their own in a configuration.
package settings

import (
	"slices"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// Key is one of them.
type Key int

// The keys.
const (
	InteractiveStepOptions Key = iota
	KillOnBadExit
	LaunchParameters
	MpiDefault
	PropagateResourceLimits
	PropagateResourceLimitsExcept
	SrunEpilog
	SrunProlog
	TaskEpilog
	TaskProlog
	WaitTime
)

var names = [...]string{
	InteractiveStepOptions: "InteractiveStepOptions", KillOnBadExit: "KillOnBadExit", LaunchParameters: "LaunchParameters",
	MpiDefault: "MpiDefault", PropagateResourceLimits: "PropagateResourceLimits", PropagateResourceLimitsExcept: "PropagateResourceLimitsExcept",
	SrunEpilog: "SrunEpilog", SrunProlog: "SrunProlog", TaskEpilog: "TaskEpilog", TaskProlog: "TaskProlog", WaitTime: "WaitTime",
}

// Value returns a key's value as "scontrol show config" shows it, or nothing if it has none.
func Value(config *api.Config, key Key) string {
	for _, setting := range config.Settings {
		if setting.Key == names[key] && setting.Value != "(null)" {
			return setting.Value
		}
	}
	return ""
}

// ForLaunch is the part of a configuration that srun and salloc need. Each step asks for it, so it
// does not grow with the cluster.
func ForLaunch(config *api.Config) *api.Config {
	part := &api.Config{
		ClusterName: config.ClusterName, KillWait: config.KillWait, JobFileAppend: config.JobFileAppend, Broadcast: config.Broadcast,
	}
	for _, setting := range config.Settings {
		if slices.Contains(names[:], setting.Key) {
			part.Settings = append(part.Settings, setting)
		}
	}
	return part
}
