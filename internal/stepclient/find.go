package stepclient

import (
	"context"
	"slices"
	"strconv"

	"github.com/sluice-hpc/sluice/internal/jobref"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
	"github.com/sluice-hpc/sluice/tools/client"
)

// FindJobs returns the jobs that an id such as "41", "41_7" or "41+1.batch" names, each with the
// running steps that it names. An array's own id means the one task that has it in SLURM_JOB_ID.
func FindJobs(ctx context.Context, conn *client.Client, id string) ([]api.Job, error) {
	ref, err := jobref.Parse(id)
	if err != nil {
		return nil, err
	}
	reply, err := conn.Jobs(ctx, api.JobsRequest{Filter: api.JobFilter{IDs: []api.Value{api.Value(id)}}, Steps: true, Brief: true})
	if err != nil {
		return nil, err
	}
	jobs := slices.DeleteFunc(reply.Jobs, func(job api.Job) bool { return job.Array != nil && ref.Tasks == nil && job.JobID != ref.ID })
	if len(jobs) == 0 {
		return nil, api.ErrInvalidJobID
	}
	for i := range jobs {
		jobs[i].Steps = slices.DeleteFunc(jobs[i].Steps, func(step api.Step) bool { return step.State != api.Running })
	}
	return jobs, nil
}

// NodesOf lists the nodes of one of a job's steps, or with nil those of the job.
func NodesOf(job *api.Job, step *api.Step) []Node {
	id, shares := nodeapi.RunID{Job: job.JobID, Run: job.Restarts}, job.Shares
	if step != nil {
		number, err := strconv.Atoi(step.StepID)
		if err != nil {
			return []Node{{Name: step.NodeList, RunID: id}}
		}
		id, shares = id.ForStep(number), step.Shares
	}
	nodes := make([]Node, len(shares))
	for i, share := range shares {
		nodes[i] = Node{Name: share.Node, RunID: id}
	}
	return nodes
}
