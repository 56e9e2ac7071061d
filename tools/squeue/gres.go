package squeue

import (
	"cmp"

	"github.com/sluice-hpc/sluice/internal/describe"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func gresFields() fields {
	asked := func(show func(*api.Resources) string) func(row) string {
		return func(j row) string { return show(&j.Spec.Resources) }
	}
	list := func(of func(*api.Resources) string) func(row) string {
		return asked(func(r *api.Resources) string { return describe.GresRequest(of(r), na) })
	}
	return fields{
		field(0, "tres-per-job", "TRES_PER_JOB", "the GPUs asked for in all").Shows(list(func(r *api.Resources) string { return r.GresPerJob })),
		field('b', "tres-per-node gres", "TRES_PER_NODE", "the generic resources asked for on each node").
			Shows(list(func(r *api.Resources) string { return r.GresPerNode })),
		field(0, "tres-per-socket", "TRES_PER_SOCKET", "those for each socket").Shows(list(func(r *api.Resources) string { return r.GresPerSocket })),
		field(0, "tres-per-task", "TRES_PER_TASK", "those for each task").Shows(list(func(r *api.Resources) string { return r.GresPerTask })),
		field(0, "cpus-per-tres", "CPUS_PER_TRES", "the CPUs for each GPU").Shows(asked(func(r *api.Resources) string { return describe.PerGPU(r.CPUsPerGPU, na) })),
		field(0, "mem-per-tres", "MEM_PER_TRES", "the megabytes for each GPU").Shows(asked(func(r *api.Resources) string { return describe.PerGPU(r.MemPerGPU, na) })),
		field(0, "Prefer", "PREFER", "the features preferred").Shows(asked(func(r *api.Resources) string { return cmp.Or(r.Prefer, null) })),
	}
}
