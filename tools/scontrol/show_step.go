package scontrol

import (
	"context"
	"fmt"
	"slices"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/describe"
	"github.com/sluice-hpc/sluice/internal/jobref"
	"github.com/sluice-hpc/sluice/internal/timespec"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

func (s *session) showSteps(ctx context.Context, args []string) error {
	const label = "slurm_get_job_steps error"
	request := api.JobsRequest{
		Filter: api.JobFilter{States: []api.JobState{api.Running, api.Suspended, api.Completing}},
		Steps:  true, SkipHidden: !s.all && len(args) == 0,
	}
	if len(args) > 0 {
		if _, err := jobref.Parse(args[0]); err != nil {
			return cli.Failf("%s: %v", label, api.ErrInvalidJobID)
		}
		request.Filter.IDs = []api.Value{api.Value(args[0])}
	}
	var reply *api.JobsReply
	if !s.ask(ctx, label, func(conn *client.Client) (err error) {
		reply, err = conn.Jobs(ctx, request)
		return err
	}) {
		return nil
	}
	records := stepRecords(reply.Jobs)
	switch {
	case len(reply.Unknown) > 0:
		s.refuse(label+": ", api.ErrInvalidJobID, "")
	case len(records) > 0:
		for _, r := range records {
			s.print(r)
		}
	case len(args) > 0:
		s.notFound("Job step", args[0])
	default:
		s.note("No job steps in the system")
	}
	return nil
}

// stepRecords describes the steps that have not ended, each job's script first.
func stepRecords(jobs []api.Job) (records []record) {
	for i := range jobs {
		job, first := &jobs[i], len(records)
		for j := range job.Steps {
			switch step := &job.Steps[j]; {
			case step.EndTime != 0:
			case step.StepID == api.BatchStep:
				records = slices.Insert(records, first, stepRecord(job, step))
			default:
				records = append(records, stepRecord(job, step))
			}
		}
	}
	return records
}

func stepRecord(job *api.Job, step *api.Step) record {
	var r record
	spec := describe.StepSpec(step)
	r.add("StepId=%s UserId=%d StartTime=%s TimeLimit=%s", jobref.FormatStep(job, step), job.Owner.UID, timespec.Stamp(step.StartTime), limit(spec.TimeLimit, "UNLIMITED"))
	r.add("State=%s Partition=%s NodeList=%s", step.State, job.Partition, step.NodeList)
	r.add("Nodes=%d CPUs=%d Tasks=%d Name=%s Network=(null)", step.Nodes, step.CPUs, step.Tasks, step.Name)
	r.add("TRES=%s%s,node=%d", commas(append([]string{fmt.Sprint("cpu=", step.CPUs)}, describe.GresTRES(step.Gres)...)), choose(step.Mem > 0, ",mem="+size(step.Mem), ""), step.Nodes)
	r.add("ResvPorts=(null)")
	r.add("CPUFreqReq=Default%s", choose(step.Spec != nil, " Dist="+describe.Layout(step), ""))
	r.add("SrunHost:Pid=%s:%d", orNull(spec.SubmitHost), spec.ClientPID)
	r.addSet("Container=%s", spec.Container)
	return r
}
