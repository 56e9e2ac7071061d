package slurmconf

import (
	"strings"

	"github.com/sluice-hpc/sluice/internal/rlimits"
)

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
		honoured("TaskProlog", "A program that runs before each task and batch script", to(anyText, func(t *target, v string) { t.cfg.Scripts.TaskProlog = v })),
		honoured("TaskEpilog", "A program that runs after each task and batch script", to(anyText, func(t *target, v string) { t.cfg.Scripts.TaskEpilog = v })),
		oneOf("MpiDefault", []key{
			honoured("none", "Tasks get no PMI server unless `srun --mpi` asks", valid(nothing)),
			honoured("pmi2", "Serve PMI-1 and PMI-2 to every step", valid(nothing)),
		}, unsupported("Only PMI-1 and PMI-2 are served; use mpirun or pmi2", texts("pmix pmix_v1 pmix_v2 pmix_v3 pmix_v4 pmix_v5 cray_shasta openmpi"))).
			byDefault("none").shownBy(strings.ToLower),
		openListOf("LaunchParameters", []key{
			honoured("use_interactive_step", "Put `salloc`'s shell on the job's first node", valid(nothing)),
		}),
		honoured("InteractiveStepOptions", "The options and command with which `srun` starts that shell", valid(anyText)),
	}
}
