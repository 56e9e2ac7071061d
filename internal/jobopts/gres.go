package jobopts

import (
	"errors"
	"fmt"
	"strings"

	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/gpubind"
	"github.com/sluice-hpc/sluice/internal/jobspec"
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// EnvGPUBind carries --gpu-bind from a job to its steps.
const EnvGPUBind = "SLURM_GPU_BIND"

var errTasksPerGPU = errors.New("--gpus-per-task is mutually exclusive with --ntasks-per-gpu and SLURM_NTASKS_PER_GPU")

func (o *Options) gresOptions(env variable) getopt.Table {
	req := &o.Request
	const typed = "[type:]count"
	return getopt.Table{
		{Long: "gres", Arg: "name[:type][:count],...", Env: env("GRES"), Help: "take these generic resources on each node; a step may say none", Set: getopt.String(&req.Gres)},
		{Long: "gpus", Short: 'G', Arg: typed, Env: env("GPUS"), Help: "take this many GPUs in all", Set: text(&req.GPUs)},
		{Long: "gpus-per-node", Arg: typed, Env: env("GPUS_PER_NODE"), Help: "take this many GPUs on each node", Set: o.setGPUsPerNode},
		{Long: "gpus-per-socket", Arg: typed, Env: env("GPUS_PER_SOCKET"), Help: "take this many GPUs for each of --sockets-per-node", Set: text(&req.GPUsPerSocket)},
		{Long: "gpus-per-task", Arg: typed, Env: env("GPUS_PER_TASK"), Help: "give each task this many GPUs of its own", Set: text(&req.GPUsPerTask)},
		{Long: "sockets-per-node", Arg: "count", Help: "what --gpus-per-socket is multiplied by; nodes are not chosen by it", Set: count(&req.SocketsPerNode, "sockets-per-node")},
		{Long: "tres-per-task", Arg: "list", Env: env("TRES_PER_TASK"), Help: "give each task these, such as cpu=4,gres/gpu=1", Set: getopt.String(&req.TresPerTask)},
		{Long: "cpus-per-gpu", Arg: "count", Env: env("CPUS_PER_GPU"), Help: "take this many CPUs for each GPU", Set: count(&req.CPUsPerGPU, "cpus-per-gpu")},
		{Long: "mem-per-gpu", Arg: "size", Env: env("MEM_PER_GPU"), Help: "take this much memory for each GPU", Set: checked(&req.MemPerGPU, "mem-per-gpu", isSize)},
		{Long: "ntasks-per-gpu", Arg: "count", Help: "run this many tasks on each GPU", Set: count(&req.NtasksPerGPU, "ntasks-per-gpu")},
		{Long: "gres-flags", Arg: "flags", Env: env("GRES_FLAGS"), Help: "with enforce-binding, take only CPUs on the GPUs' sockets", Set: o.setGresFlags},
		{
			Long: "gpu-bind", Arg: "[verbose,]type", Env: env("GPU_BIND"), Set: o.setGPUBind,
			Help: "show each task some of its step's GPUs: closest, single:TASKS, per_task:GPUS, map_gpu:LIST, mask_gpu:LIST or none",
		},
		{Long: "tres-bind", Arg: "gres/gpu:type", Env: env("TRES_BIND"), Help: "the same as --gpu-bind", Set: o.setTresBind},
	}
}

// setGPUsPerNode tells the job so itself, since its spec does not say whether this or --gres was used.
func (o *Options) setGPUsPerNode(value string) error {
	o.Request.GPUsPerNode = api.Value(value)
	o.setStepEnv("SLURM_GPUS_PER_NODE", value)
	return nil
}

func (o *Options) setGresFlags(list string) error {
	o.Request.GresFlags = list
	if refusal := jobspec.CheckGresFlags(list); refusal != nil {
		return refusal
	}
	return nil
}

// Lead is what goes before the message of a job's refusal. Slurm's commands find a fault in generic
// resources themselves, and print it with nothing before it.
func Lead(lead string, refusal error) string {
	if cause, refused := errors.AsType[*api.Error](refusal); refused && cause.Message == placement.ErrInvalidGres.Message {
		return ""
	}
	return lead + ": "
}

func (o *Options) setGPUBind(value string) error {
	o.setStepEnv(EnvGPUBind, value)
	_, err := gpubind.Parse(value)
	return err
}

func (o *Options) setTresBind(value string) error {
	for _, prefix := range []string{"gres/gpu:", "gpu:"} {
		if binding, forGPUs := strings.CutPrefix(value, prefix); forGPUs {
			return o.setGPUBind(binding)
		}
	}
	return fmt.Errorf("--tres-bind binds only GPUs, as in gres/gpu:closest, not %.40q", value)
}
