package cluster

import (
	"strconv"

	"github.com/sluice-hpc/sluice/internal/gres"
	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// maxRecordSteps is the most numbered steps that a record holds. A record is written anew for each
// change, so the cost of holding all would grow with their square.
const maxRecordSteps = 8

func recordSteps(record *api.Record, job *Job) {
	run, usage := job.Run, job.Run.stepUsage
	if script, launched := BatchStep(job); launched {
		if record.Steps = append(record.Steps, script); script.Usage != nil {
			usage = usage.Plus(*script.Usage)
		}
	}
	if usage != (api.Usage{}) {
		record.Usage = &usage
	}
	if len(run.Steps) > maxRecordSteps {
		record.StepsApart = len(run.Steps)
		return
	}
	for _, step := range run.Steps {
		record.Steps = append(record.Steps, step.Record())
	}
}

// Record describes the step as history keeps it.
func (s *Step) Record() api.Step {
	view := s.View()
	view.Shares = nil
	return view
}

// RunningSteps describes the steps of a match that have not ended, or the one that it names.
func RunningSteps(match Match) (steps []api.Step) {
	run := match.Job.Run
	if run == nil {
		return nil
	}
	if number, err := strconv.Atoi(match.Step); err == nil && run.Step(number) != nil {
		return []api.Step{run.Step(number).View()}
	}
	if match.Step == "" {
		for _, step := range run.open {
			steps = append(steps, step.View())
		}
	}
	// A script counts from its allocation on, so that a running job is never seen without it.
	script, _ := BatchStep(match.Job)
	if !match.Job.Scriptless() && (match.Step == api.BatchStep || match.Step == "" && run.End == nil) {
		steps = append(steps, script)
	}
	return steps
}

// BatchStep describes the script of a job that has a run, and says whether it has been launched.
func BatchStep(job *Job) (step api.Step, launched bool) {
	run, host := job.Run, job.Run.Shares[0]
	step = api.Step{
		StepID: api.BatchStep, Name: api.BatchStep, State: api.Running, StartTime: run.StartTime,
		NodeList: host.Node, Nodes: 1, CPUs: host.CPUs, Mem: host.Mem, Tasks: 1, SuspendedSeconds: run.SuspendedSeconds,
		Gres: gres.Sum(nil, host.Gres),
	}
	if job.State == api.Suspended {
		step.State, step.SuspendTime = api.Suspended, run.SuspendTime
	}
	if end := run.End; end != nil {
		step.State, step.EndTime, step.Exit, step.Usage = stepState(end), run.EndTime, end.Exit, end.Usage
	}
	return step, run.Started || run.End != nil && run.End.Failure != ""
}

// View describes the step.
func (s *Step) View() api.Step {
	view := api.Step{
		StepID: strconv.Itoa(s.Number), Name: s.Spec.Name, State: api.Running, StartTime: s.StartTime, EndTime: s.EndTime,
		NodeList: NodeList(s.Shares), Nodes: len(s.Shares), Spec: &s.Spec, Shares: s.Shares,
		SuspendTime: s.SuspendTime, SuspendedSeconds: s.SuspendedSeconds,
	}
	if s.SuspendTime != 0 {
		view.State = api.Suspended
	}
	var lost []string
	for i, share := range s.Shares {
		view.CPUs, view.Mem, view.Tasks = view.CPUs+share.CPUs, view.Mem+share.Mem, view.Tasks+share.Tasks
		view.Gres = gres.Sum(view.Gres, share.Gres)
		if s.Progress[i] == Lost {
			lost = append(lost, share.Node)
		}
	}
	if view.LostNodes = hostlist.Fold(lost); s.EndTime == 0 {
		return view
	}
	view.Exit, view.Usage = s.End.Exit, s.End.Usage
	switch {
	case s.End.Lost:
		view.State = api.NodeFail
	case s.End.OutOfMemory:
		view.State = api.OutOfMemory
	case s.End.Stopped && s.Stop == nodeapi.StopTimeLimit:
		view.State = api.Timeout
	case s.End.Stopped:
		if view.State = api.Cancelled; !s.StopBy.IsZero() {
			view.CancelledBy = new(s.StopBy.UID)
		}
	default:
		view.State = stepState(&s.End)
	}
	return view
}

func stepState(end *nodeapi.RunEnd) api.JobState {
	switch {
	case end.OutOfMemory:
		return api.OutOfMemory
	case end.Lost || end.Exit.Signal != 0:
		return api.Cancelled
	case end.Exit.Code != 0 || end.Failure != "":
		return api.Failed
	}
	return api.Completed
}
