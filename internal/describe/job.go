// Package describe works out the values that several commands show about jobs and nodes, so that
// they agree.
package describe

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/internal/gres"
	"github.com/sluice-hpc/sluice/internal/memsize"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Null is what Slurm prints for text that is not there.
const Null = "(null)"

// RunTime is the seconds that a job has run by now, without those for which it was suspended.
func RunTime(job *api.Job, now int64) int64 {
	if job.State == api.Pending || job.StartTime == 0 {
		return 0
	}
	if job.State == api.Suspended {
		now = job.SuspendTime
	} else if job.State != api.Running && job.EndTime != 0 {
		now = min(now, job.EndTime)
	}
	return max(0, now-job.StartTime-job.SuspendedSeconds)
}

// BatchFlag is 1 for a job that was submitted with a script, and 0 for one of srun's or salloc's.
func BatchFlag(job *api.Job) int64 {
	if job.Spec.Client != "" {
		return 0
	}
	return 1
}

// HetIDs is the range of a heterogeneous job's ids, as "12-13".
func HetIDs(het *api.HetPart) string {
	return fmt.Sprintf("%d-%d", het.JobID, het.JobID+uint64(het.Size)-1)
}

// Exit writes "CODE:SIGNAL".
func Exit(exit api.Exit) string { return strconv.Itoa(exit.Code) + ":" + strconv.Itoa(exit.Signal) }

// MinCPUsPerNode is the fewest CPUs that a job takes on each node.
func MinCPUsPerNode(job *api.Job) int64 {
	r := &job.Spec.Resources
	return int64(max(r.MinCPUs, max(1, r.CPUsPerTask)*max(1, r.TasksPerNode)))
}

// Tasks is a job's number of tasks: by default, one for each node.
func Tasks(job *api.Job) int64 {
	r := &job.Spec.Resources
	return int64(cmp.Or(r.Tasks, job.Nodes*max(1, r.TasksPerNode)))
}

// OverSubscribe is "NO" for a job that wants whole nodes.
func OverSubscribe(job *api.Job) string {
	if job.Spec.Resources.Exclusive {
		return "NO"
	}
	return "OK"
}

// Command is a job's script and its arguments.
func Command(job *api.Job) string {
	if job.Spec.Command == "" {
		return Null
	}
	return strings.Join(append([]string{job.Spec.Command}, job.Spec.Args...), " ")
}

// Licenses lists what a job asks for, as "matlab:1,ansys:2".
func Licenses(job *api.Job) string { return cmp.Or(LicenseList(job.Spec.Licenses), Null) }

// LicenseList is Licenses for any list. It is empty if that is.
func LicenseList(licenses []api.License) string {
	items := make([]string, len(licenses))
	for i, license := range licenses {
		items[i] = license.Name + ":" + strconv.Itoa(license.Count)
	}
	return strings.Join(items, ",")
}

// TRES is an amount of Slurm's trackable resources.
type TRES struct {
	CPUs, Nodes int
	Mem         int64
	Gres        []api.GresCount
	Licenses    []api.License
	// Billing is nil where it is the same as CPUs.
	Billing *int64
}

// JobTRES is what a job was given, or else the least that would do.
func JobTRES(job *api.Job) TRES {
	return TRES{CPUs: job.CPUs, Nodes: job.Nodes, Mem: job.Mem, Gres: job.Gres, Licenses: job.Spec.Licenses, Billing: job.Billing}
}

// RequestedTRES is what a job that has run asked for, which may be less than it was given.
func RequestedTRES(job *api.Job) TRES {
	r := &job.Spec.Resources
	nodes := cmp.Or(r.MinNodes, job.Nodes, 1)
	tasks := cmp.Or(r.Tasks, nodes*max(r.TasksPerNode, 1))
	asked := requestedGres(job, nodes, tasks)
	gpus := gres.Total(asked, api.GPU)
	cpus := max(tasks*max(r.CPUsPerTask, 1), int(gpus)*max(r.CPUsPerGPU, r.TasksPerGPU))
	mem := cmp.Or(r.MemPerNode*int64(nodes), r.MemPerCPU*int64(cpus), r.MemPerGPU*gpus, job.Mem/int64(max(job.Nodes, 1))*int64(nodes))
	return TRES{CPUs: cpus, Nodes: nodes, Mem: mem, Gres: asked, Licenses: job.Spec.Licenses, Billing: job.Billing}
}

// Format writes "cpu=2,mem=1G,node=1,billing=2,license/matlab=1".
func (t TRES) Format(sizes memsize.Style) string {
	memory := ""
	if t.Mem > 0 {
		memory = ",mem=" + sizes.Format(float64(t.Mem), memsize.MiB)
	}
	items := []string{fmt.Sprintf("cpu=%d%s,node=%d,billing=%d", t.CPUs, memory, t.Nodes, *cmp.Or(t.Billing, new(int64(t.CPUs))))}
	items = append(items, GresTRES(t.Gres)...)
	for _, license := range t.Licenses {
		items = append(items, fmt.Sprintf("license/%s=%d", license.Name, license.Count))
	}
	return strings.Join(items, ",")
}
