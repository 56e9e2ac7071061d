package cluster

import (
	"strconv"

	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// Steps describes every step of a job's current attempt, the script first.
func (s *State) Steps(job *Job) (steps []api.Step) {
	if job.Run == nil {
		return nil
	}
	if script, launched := BatchStep(job); launched {
		steps = append(steps, script)
	}
	for _, step := range job.Run.Steps {
		steps = append(steps, step.View())
	}
	return steps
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
		NodeList: host.Node, Nodes: 1, CPUs: host.CPUs, Mem: host.Mem, Tasks: 1,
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
	}
	var lost []string
	for i, share := range s.Shares {
		view.CPUs, view.Mem, view.Tasks = view.CPUs+share.CPUs, view.Mem+share.Mem, view.Tasks+share.Tasks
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
	case s.End.Stopped && s.Stop == nodeapi.StopTimeLimit:
		view.State = api.Timeout
	case s.End.Stopped:
		view.State = api.Cancelled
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
