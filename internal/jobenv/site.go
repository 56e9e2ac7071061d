package jobenv

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/internal/gres"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// ForSiteScript describes a job to a prolog, an epilog or MailProg. node is empty where none runs it.
func ForSiteScript(job *api.Job, cluster string, script nodeapi.Script, node string) []string {
	v := variables(ForJob(job, cluster))
	v.set(map[nodeapi.Script]string{
		nodeapi.Prolog: "prolog_slurmd", nodeapi.Epilog: "epilog_slurmd",
		nodeapi.ControllerProlog: "prolog_slurmctld", nodeapi.ControllerEpilog: "epilog_slurmctld",
	}[script], "SCRIPT_CONTEXT")
	v.set(job.Owner.Group, "JOB_GROUP")
	v.set(job.Spec.WorkDir, "JOB_WORK_DIR")
	v.set(job.Spec.Comment, "JOB_COMMENT")
	v.set(job.Spec.Resources.Constraint, "JOB_CONSTRAINTS")
	v.set(job.Spec.WCKey, "WCKEY")
	v.set(number(job.Restarts), "JOB_RESTART_COUNT")
	if job.Het != nil {
		v.set(number(job.Het.JobID), "HET_JOB_ID")
		v.set(number(job.Het.Offset), "HET_JOB_OFFSET")
	}
	if script != nodeapi.Prolog && script != nodeapi.ControllerProlog {
		v.set(waitStatus(job.Exit), "JOB_EXIT_CODE")
		v.set(number(job.Exit.Code)+":"+number(job.Exit.Signal), "JOB_EXIT_CODE2")
		v.set(waitStatus(job.DerivedExit), "JOB_DERIVED_EC")
	}
	i := slices.IndexFunc(job.Shares, func(share api.Share) bool { return share.Node == node })
	if i < 0 {
		return v
	}
	var gpus []string
	for _, grant := range job.Shares[i].Gres {
		if gres.OnGPU(grant) {
			gpus = append(gpus, strconv.Itoa(grant.Device))
		}
	}
	if list := strings.Join(gpus, ","); list != "" {
		v = append(v, "SLURM_JOB_GPUS="+list, "CUDA_VISIBLE_DEVICES="+list, "ROCR_VISIBLE_DEVICES="+list, "GPU_DEVICE_ORDINAL="+list)
	}
	return append(v, "SLURMD_NODENAME="+node)
}

func waitStatus(exit api.Exit) string { return number(exit.Code<<8 | exit.Signal) }
