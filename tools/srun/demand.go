package srun

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/internal/jobspec"
	"github.com/sluice-hpc/sluice/internal/layout"
	"github.com/sluice-hpc/sluice/internal/memsize"
	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// jobRequest is the job that these options need when there is none.
func (o *options) jobRequest() api.JobRequest {
	req := o.Request
	if len(o.command) > 0 {
		req.Command = o.command[0]
	}
	if hosts := o.hostOfEachRank(); hosts != nil {
		perNode := map[string]int{}
		for _, host := range hosts {
			perNode[host]++
			req.NtasksPerNode = max(req.NtasksPerNode, perNode[host])
		}
		req.Ntasks, req.Nodes = 0, api.Value(fmt.Sprint(len(perNode)))
	}
	if o.overcommit {
		// One task's CPUs on each node will do.
		if req.Nodes == "" && req.Ntasks > 0 && req.NtasksPerNode > 0 {
			req.Nodes = api.Value(fmt.Sprint((req.Ntasks + req.NtasksPerNode - 1) / req.NtasksPerNode))
		}
		req.Ntasks, req.NtasksPerNode = 0, 0
	}
	return req
}

// hostOfEachRank is nil unless the distribution is arbitrary.
func (o *options) hostOfEachRank() []string {
	if o.method().Method != layout.Arbitrary {
		return nil
	}
	hosts, _ := hostlist.Expand(o.Request.Nodelist) // The cluster refuses a bad list.
	if o.typed["ntasks"] {
		hosts = hosts[:min(len(hosts), o.Request.Ntasks)]
	}
	return hosts
}

// demand is what these options ask of a job, which srun may have made for them.
func (o *options) demand(job *api.Job, ownsJob bool) (part api.StepPart, warnings []string, err error) {
	req := &o.Request
	part = api.StepPart{
		JobID: job.JobID, Relative: o.relative, Overcommit: o.overcommit,
		Exact: o.exact || !o.typed["whole"] && (o.typed["cpus-per-task"] || req.Exclusive && !ownsJob),
		Spec: api.StepSpec{
			Name: req.Name, Overlap: o.overlap, CPUsPerTask: req.CPUsPerTask, Distribution: o.distribution,
			Container: req.Container, SubmitLine: req.SubmitLine, SubmitHost: req.SubmitHost,
		},
		Resources: api.Resources{
			Tasks: req.Ntasks, TasksPerNode: req.NtasksPerNode, CPUsPerTask: req.CPUsPerTask,
			Required: req.Nodelist, Excluded: req.Exclude,
		},
	}
	res := &part.Resources
	if ownsJob {
		res.MinNodes, res.MaxNodes = len(job.Shares), len(job.Shares)
		res.MemPerNode, res.MemPerCPU = job.Spec.Resources.MemPerNode, job.Spec.Resources.MemPerCPU
	} else {
		// The values were checked as they were read, and a missing one gives 0.
		res.MemPerNode, _ = memsize.Parse(string(req.Mem))
		res.MemPerCPU, _ = memsize.Parse(string(req.MemPerCPU))
		limit, _ := timespec.ParseLimit(string(req.Time))
		part.Spec.TimeLimit = max(limit, 0)
		warnings, err = o.settleCounts(res, job)
	}
	if err == nil {
		err = o.demandGres(&part, job, ownsJob)
	}
	if hosts := o.hostOfEachRank(); hosts != nil {
		if res.Required, res.TasksPerNode = hostlist.Fold(hosts), 0; !o.typed["ntasks"] {
			res.Tasks = len(hosts)
		}
	}
	if o.external || o.interactive {
		part.Exact, part.Overcommit, part.Spec.Overlap, part.Spec.CPUsPerTask = false, true, true, 0
		res.CPUsPerTask, res.MemPerNode, res.MemPerCPU, res.MemPerGPU = 0, 0, 0, 0
		res.GresPerTask, res.TasksPerGPU = "", 0
	}
	if o.interactive {
		part.Spec.Name, part.Spec.Distribution, part.Relative = "interactive", "", nil
		*res = api.Resources{Tasks: 1, Required: job.Shares[0].Node}
	}
	return part, warnings, err
}

// settleCounts makes the counts of a step in an existing job agree. What was typed beats what was inherited.
func (o *options) settleCounts(res *api.Resources, job *api.Job) (warnings []string, err error) {
	if err := o.countNodes(res, job); err != nil {
		return nil, err
	}
	// A job that counts tasks by the node sets SLURM_NTASKS only as a courtesy.
	derived := job.Spec.Resources.Tasks == 0 && res.Tasks == job.Spec.Resources.TasksPerNode*len(job.Shares)
	if !o.typed["ntasks"] && res.TasksPerNode > 0 && (derived || o.external) {
		res.Tasks = 0
	}
	if res.Tasks == 0 {
		return nil, nil
	}
	if res.MinNodes > res.Tasks {
		if o.typed["nodes"] {
			warnings = append(warnings, fmt.Sprintf("can't run %d processes on %d nodes, setting nnodes to %[1]d", res.Tasks, res.MinNodes))
		}
		res.MinNodes = res.Tasks
	}
	if hosts, _ := hostlist.Expand(res.Required); len(hosts) > res.Tasks {
		res.Required = hostlist.Fold(hosts[:res.Tasks])
	}
	if nodes := cmp.Or(res.MaxNodes, len(job.Shares)); res.TasksPerNode > 0 && res.Tasks > nodes*res.TasksPerNode {
		if o.typed["ntasks-per-node"] {
			warnings = append(warnings, fmt.Sprintf("can't honor --ntasks-per-node set to %d which doesn't match the requested tasks %d "+
				"with the number of requested nodes %d. Ignoring --ntasks-per-node.", res.TasksPerNode, res.Tasks, nodes))
		}
		res.TasksPerNode = 0
	}
	return warnings, nil
}

func (o *options) countNodes(res *api.Resources, job *api.Job) error {
	excluded, _ := hostlist.Expand(res.Excluded) // The cluster refuses a bad list.
	slices.Sort(excluded)
	usable := 0
	for i, share := range job.Shares {
		if _, out := slices.BinarySearch(excluded, share.Node); !out && (o.relative == nil || i >= *o.relative) {
			usable++
		}
	}
	if o.Request.Nodes != "" {
		res.MinNodes, res.MaxNodes, _ = jobspec.ParseNodes(string(o.Request.Nodes))
	}
	switch {
	case usable == 0:
		return errors.New("--exclude or --relative leaves none of the job's nodes")
	case o.typed["nodes"] && res.MinNodes > usable:
		return fmt.Errorf("Only allocated %d nodes asked for %d", usable, res.MinNodes)
	case o.typed["nodes"]:
	case res.Required != "" && (o.typed["ntasks"] || res.Tasks == 0):
		res.MinNodes, res.MaxNodes = 0, 0
	case res.MinNodes > 0:
		res.MinNodes, res.MaxNodes = min(res.MinNodes, usable), min(res.MaxNodes, usable)
	case res.Tasks == 0:
		res.MinNodes = usable
	}
	return nil
}
