package srun

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sluice-hpc/sluice/internal/gres"
	"github.com/sluice-hpc/sluice/internal/jobopts"
	"github.com/sluice-hpc/sluice/internal/jobspec"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// gresCounts are the options by which a step asks for other generic resources than its job's way.
var gresCounts = []string{"gres", "gpus", "gpus-per-node", "gpus-per-socket", "gpus-per-task", "tres-per-task", "ntasks-per-gpu"}

// demandGres adds the generic resources to a step's part. One that names none keeps its job's counts
// for each task, and otherwise gets all that the job has on its nodes.
func (o *options) demandGres(part *api.StepPart, job *api.Job, ownsJob bool) error {
	res, ofJob := &part.Resources, &job.Spec.Resources
	if ownsJob || !slices.ContainsFunc(gresCounts, func(option string) bool { return o.typed[option] }) {
		res.GresPerTask, res.TasksPerGPU = ofJob.GresPerTask, ofJob.TasksPerGPU
		if res.Tasks == 0 && res.TasksPerNode == 0 && ownsJob && (res.GresPerTask != "" || res.TasksPerGPU > 0) {
			for _, share := range job.Shares {
				res.Tasks += share.Tasks
			}
		}
		// What a job has only for being exclusive must not make its steps wait for one another.
		part.Spec.SharesGres = ofJob.GresPerJob+ofJob.GresPerNode+ofJob.GresPerSocket+ofJob.GresPerTask == "" && res.TasksPerGPU == 0
	} else if err := o.readTypedGres(part); err != nil {
		return err
	}
	if res.CPUsPerTask == 0 {
		res.CPUsPerGPU = cmp.Or(o.Request.CPUsPerGPU, ofJob.CPUsPerGPU)
	}
	o.impliedGPUBind = impliedBinding(res)
	return nil
}

// readTypedGres leaves out what only the job's variables say, such as a count for all of its nodes.
func (o *options) readTypedGres(part *api.StepPart) error {
	all, res := &o.Request, &part.Resources
	typed := api.JobRequest{
		Gres: ifTyped(o, "gres", all.Gres), GPUs: ifTyped(o, "gpus", all.GPUs), GPUsPerNode: ifTyped(o, "gpus-per-node", all.GPUsPerNode),
		GPUsPerSocket: ifTyped(o, "gpus-per-socket", all.GPUsPerSocket), GPUsPerTask: ifTyped(o, "gpus-per-task", all.GPUsPerTask),
		TresPerTask: all.TresPerTask, SocketsPerNode: all.SocketsPerNode, NtasksPerGPU: all.NtasksPerGPU, MemPerGPU: ifTyped(o, "mem-per-gpu", all.MemPerGPU),
	}
	if refusal := jobspec.ReadGres(&typed, res); refusal != nil {
		return fmt.Errorf("Unable to create step for job %d: %w", part.JobID, refusal)
	}
	part.OnlyNamedGres = o.typed["gres"] || typed.GPUs == "0" || typed.GPUsPerNode == "0" || typed.GPUsPerTask == "0"
	if perGPU := res.TasksPerGPU; perGPU > 0 {
		amounts, _ := gres.Parse(res.GresPerJob) // ReadGres wrote it.
		if len(amounts) > 0 && !o.typed["ntasks"] {
			res.Tasks = int(amounts[0].Count) * perGPU
		} else if res.GresPerJob+res.GresPerNode == "" && res.Tasks > 0 {
			res.GresPerJob = fmt.Sprintf("%s:%d", api.GPU, (res.Tasks+perGPU-1)/perGPU)
		}
	}
	return nil
}

func ifTyped[T ~string](o *options, option string, value T) T {
	if o.typed[option] {
		return value
	}
	return ""
}

// impliedBinding is the --gpu-bind that follows from counting GPUs by the task, or tasks by the GPU.
func impliedBinding(res *api.Resources) string {
	if res.TasksPerGPU > 0 {
		return fmt.Sprint("single:", res.TasksPerGPU)
	}
	amounts, _ := gres.Parse(res.GresPerTask) // The cluster, or ReadGres, wrote it.
	if i := slices.IndexFunc(amounts, func(a gres.Amount) bool { return a.Name == api.GPU }); i >= 0 {
		return fmt.Sprint("per_task:", amounts[i].Count)
	}
	return ""
}

func (o *options) gpuBinding() string {
	if o.external || o.interactive {
		return ""
	}
	return cmp.Or(o.StepEnv[jobopts.EnvGPUBind], o.impliedGPUBind)
}
