package cluster

import (
	"cmp"
	"iter"
	"slices"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// JobStep is a step with its job.
type JobStep struct {
	Job  *Job
	Step *Step
}

// ID names the step.
func (js JobStep) ID() nodeapi.RunID { return js.Job.RunID().ForStep(js.Step.Number) }

// StopCause is why the step must end, or "". No step outlasts its job's script.
func (js JobStep) StopCause() nodeapi.StopCause {
	run := js.Job.Run
	if cause := cmp.Or(js.Step.Stop, run.Stop); cause != "" || run.End == nil {
		return cause
	}
	return nodeapi.StopJobEnded
}

// OpenSteps are those that have not ended on every node. The caller must not change the list.
func (r *Run) OpenSteps() []*Step { return r.open }

// Step returns the step with the given number, or nil.
func (r *Run) Step(number int) *Step {
	if i, found := slices.BinarySearchFunc(r.Steps, number, func(step *Step, n int) int { return step.Number - n }); found {
		return r.Steps[i]
	}
	return nil
}

// NextStep is the lowest number that a new step may have.
func (r *Run) NextStep() int {
	if len(r.Steps) == 0 {
		return 0
	}
	return r.Steps[len(r.Steps)-1].Number + 1
}

// Limit is when the step has had all of its own time, or 0 if it has no limit or is already stopping.
func (s *Step) Limit() int64 {
	if s.Spec.TimeLimit <= 0 || s.Stop != "" {
		return 0
	}
	return s.StartTime + s.SuspendedSeconds + int64(s.Spec.TimeLimit)*60 + 1
}

// On is how far the step has come on a node. One where it never ran counts as ended.
func (s *Step) On(node string) Progress {
	if i := s.shareOn(node); i >= 0 {
		return s.Progress[i]
	}
	return Ended
}

func (s *Step) shareOn(node string) int {
	return slices.IndexFunc(s.Shares, func(share api.Share) bool { return share.Node == node })
}

// OpenSteps yields the steps that have not ended on the node.
func (n *Node) OpenSteps() iter.Seq[JobStep] {
	return func(yield func(JobStep) bool) {
		for job := range n.Jobs() {
			for _, step := range job.Run.open {
				if step.On(n.Name) < Ended && !yield(JobStep{job, step}) {
					return
				}
			}
		}
	}
}

// OpenStep finds a step of a current run, unless it has ended on every node.
func (s *State) OpenStep(id nodeapi.RunID) (JobStep, bool) {
	number, isStep := id.Step()
	if job := s.currentRun(id); job != nil && isStep {
		step := job.Run.Step(number)
		return JobStep{job, step}, step != nil && step.EndTime == 0
	}
	return JobStep{}, false
}

func (s *State) stepCreated(e *events.StepCreated) {
	job := s.currentRun(e.Step)
	number, isStep := e.Step.Step()
	if job == nil || !isStep || number < job.Run.NextStep() || len(e.Shares) == 0 {
		return
	}
	step := &Step{Number: number, Spec: e.Spec, Shares: e.Shares, Progress: make([]Progress, len(e.Shares)), StartTime: s.Now()}
	if job.State == api.Suspended {
		step.SuspendTime = s.Now()
	}
	job.Run.Steps, job.Run.open = append(job.Run.Steps, step), append(job.Run.open, step)
	s.ordersChanged(step.Shares)
	s.stepChanged(job, step)
}

func (s *State) stepChanged(job *Job, step *Step) {
	s.changes.Steps = append(s.changes.Steps, StepChange{job.RunID(), step})
	s.touch(job)
}

func (s *State) stepStarted(e *events.StepStarted) {
	if open, found := s.OpenStep(e.Step); found && open.Step.On(e.Node) == Ordered {
		open.Step.Progress[open.Step.shareOn(e.Node)] = Started
	}
}

func (s *State) stepStopOrdered(id nodeapi.RunID, cause nodeapi.StopCause, by events.Actor) {
	if open, found := s.OpenStep(id); found && open.Step.Stop == "" {
		open.Step.Stop, open.Step.StopBy = cause, by
		s.ordersChanged(open.Step.Shares)
		s.recheck(open.Job)
	}
}

func (s *State) stepEnded(e *events.StepEnded) {
	open, found := s.OpenStep(e.Step)
	if !found || open.Step.On(e.Node) >= Ended {
		return
	}
	step, share := open.Step, open.Step.shareOn(e.Node)
	step.End = combine(step.End, &e.End)
	if step.Progress[share] = Ended; e.End.Lost {
		step.Progress[share] = Lost
		s.stepStopOrdered(e.Step, nodeapi.StopNodeFailure, events.Actor{})
	}
	s.ordersChanged(step.Shares[share : share+1])
	if slices.Min(step.Progress) >= Ended {
		s.closeStep(open)
	}
}

func (s *State) closeStep(open JobStep) {
	run, step := open.Job.Run, open.Step
	step.EndTime = s.endTime(&step.End, step.StartTime)
	step.resume(step.EndTime)
	if step.Stop == "" && run.Stop == nodeapi.StopCancel {
		step.StopBy = run.StopBy
	}
	run.open = slices.DeleteFunc(run.open, func(other *Step) bool { return other == step })
	run.addEnded(step)
	s.stepChanged(open.Job, step)
}

// addEnded keeps running totals, so that describing a job takes no longer for its many steps.
func (r *Run) addEnded(step *Step) {
	r.derivedExit = r.derivedExit.Worse(step.End.Exit)
	if step.End.Usage != nil {
		usage := *step.End.Usage
		usage.Tasks = nil
		r.stepUsage = r.stepUsage.Plus(usage)
	}
}

// indexSteps derives again what a snapshot leaves out.
func (r *Run) indexSteps() {
	for _, step := range r.Steps {
		if step.EndTime == 0 {
			r.open = append(r.open, step)
		} else {
			r.addEnded(step)
		}
	}
}

func (s *Step) resume(now int64) {
	if s.SuspendTime != 0 {
		s.SuspendTime, s.SuspendedSeconds = 0, s.SuspendedSeconds+max(0, now-s.SuspendTime)
	}
}

// closeSteps ends the steps whose creation crossed the end of their job.
func (s *State) closeSteps(job *Job) {
	for len(job.Run.open) > 0 {
		step := job.Run.open[0]
		step.Stop, step.End.Stopped = cmp.Or(step.Stop, nodeapi.StopJobEnded), true
		s.closeStep(JobStep{job, step})
	}
}

// combine adds one node's end to the sum of the others'.
func combine(sum nodeapi.RunEnd, end *nodeapi.RunEnd) nodeapi.RunEnd {
	sum.Time, sum.Exit, sum.Failure = max(sum.Time, end.Time), sum.Exit.Worse(end.Exit), cmp.Or(sum.Failure, end.Failure)
	sum.Stopped, sum.Lost, sum.OutOfMemory = sum.Stopped || end.Stopped, sum.Lost || end.Lost, sum.OutOfMemory || end.OutOfMemory
	if sum.Usage == nil || end.Usage == nil {
		sum.Usage = cmp.Or(sum.Usage, end.Usage)
	} else {
		sum.Usage = new(sum.Usage.Plus(*end.Usage))
	}
	return sum
}
