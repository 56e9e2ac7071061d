package slurmconf

import "github.com/sluice-hpc/sluice/internal/rlimits"

// stepKeys are read from the settings by whoever starts a job's processes.
func stepKeys() []key {
	return []key{
		honoured("PropagateResourceLimits", "The caller's soft limits that a job gets: ALL, NONE, or names such as STACK",
			valid(rlimits.ParseList)).byDefault("ALL"),
		honoured("PropagateResourceLimitsExcept", "The caller's soft limits that a job does not get, such as MEMLOCK", valid(rlimits.ParseList)),
		honoured("KillOnBadExit", "The default for `srun --kill-on-bad-exit`", valid(count)).byDefault("0"),
		honoured("WaitTime", "The default for `srun --wait`", valid(count)).byDefault("0").in("sec"),
		honoured("SrunProlog", "The default for `srun --prolog`", valid(anyText)),
		honoured("SrunEpilog", "The default for `srun --epilog`", valid(anyText)),
		honoured("TaskProlog", "A program that runs before each task of a step, but not before a batch script", valid(anyText)),
		honoured("TaskEpilog", "A program that runs after each task of a step, but not after a batch script", valid(anyText)),
		openListOf("LaunchParameters", []key{
			honoured("use_interactive_step", "Put `salloc`'s shell on the job's first node", valid(nothing)),
		}),
		honoured("InteractiveStepOptions", "The options and command with which `srun` starts that shell", valid(anyText)),
	}
}
