package submission

import (
	"slices"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/jobref"
	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/internal/writer"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Import is a request to add another workload manager's jobs to history.
type Import struct {
	writer.Request
	By      events.Actor
	Records []api.Record
}

// Decide needs a round of its own, since it moves the next job id.
func (r *Import) Decide(state *cluster.State, round *writer.Round) {
	if round.Repeat(r.Request, &api.Empty{}) {
		return
	}
	if !state.Rights(r.By.User).Admin() {
		r.Refuse(api.ErrAccessDenied.WithDetail("only administrators may import jobs"))
		return
	}
	for i := range r.Records {
		if refusal := checkImported(state, &r.Records[i]); refusal != nil {
			r.Refuse(refusal)
			return
		}
	}
	before := round.Builder
	round.Add(&events.JobsImported{Records: r.Records, By: r.By})
	if round.Remember(r.Request, &api.Empty{}); round.Overflowing() {
		round.Undo(before, r.Request)
		r.Refuse(errTooLarge)
		return
	}
	round.Answer(r, &api.Empty{})
}

func checkImported(state *cluster.State, record *api.Record) *api.Error {
	job := &record.Job
	switch ids := cluster.IDsOf(job); {
	case job.JobID == 0 || len(ids) == 0 || job.Restarts < 0:
		return api.ErrInvalidJobID.WithDetail("%d is not an id that Slurm gives", job.JobID)
	case slices.ContainsFunc(append(ids, job.JobID), state.Issued):
		return api.ErrInvalidJobID.WithDetail("this cluster has given the id of job %s to a job of its own; import before running jobs, "+
			"or set FirstJobId above the old cluster's ids", jobref.Format(job))
	case !job.State.Finished() && job.State != api.Requeued || job.EndTime <= 0 || record.StepsApart != 0:
		return api.Errorf(api.CodeBadRequest, "job %s has not finished, or does not have its steps with it", jobref.Format(job))
	}
	return nil
}

func (s *service) receiveImport(call *rpc.Call) error {
	var body api.ImportRequest
	if err := call.Decode(&body); err != nil {
		return err
	}
	if len(body.Records) == 0 || len(body.Records) > api.MaxJobsPerRequest {
		return api.Errorf(api.CodeBadRequest, "a request imports from 1 to %d jobs", api.MaxJobsPerRequest)
	}
	request, account, err := writer.Identify(call, body.Key)
	if err != nil {
		return err
	}
	return s.imports.Put(call.Caller, call.Size(), &Import{request, events.Actor{User: account.User, UID: account.UID}, body.Records})
}
