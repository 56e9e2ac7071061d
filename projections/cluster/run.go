package cluster

import (
	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

const (
	// keptSignals bounds the signals that wait for an agent that is out of touch.
	keptSignals = 32
	// lateReportSeconds is how old a report must be before the node's clock is believed over the
	// log's. Below that, the difference is more likely skew than an outage.
	lateReportSeconds = 5
)

// currentRun returns the job that holds an allocation for this attempt.
func (s *State) currentRun(id nodeapi.RunID) *Job {
	if job := s.Job(id.Job); job != nil && job.Active() && job.Restarts == id.Run {
		return job
	}
	return nil
}

// OpenRun returns the job whose current run this is, unless the run has ended.
func (s *State) OpenRun(id nodeapi.RunID) *Job {
	if job := s.currentRun(id); job != nil && id == id.Attempt() && job.Run.End == nil {
		return job
	}
	return nil
}

func (s *State) ordersChanged(shares []api.Share) {
	for _, share := range shares {
		if node := s.Node(share.Node); node != nil {
			s.changes.Nodes = append(s.changes.Nodes, node)
		}
	}
}

func (s *State) signalled(e *events.JobSignalled) {
	job := s.Job(e.Job)
	if job == nil || !job.Active() {
		return
	}
	run := job.Run
	if e.Step == nil {
		run.Signals = withSignal(run.Signals, nodeapi.Signal{Number: e.Signal, Batch: e.Batch, Full: e.Full})
	}
	for _, step := range run.open {
		if e.Step == nil && (!e.Batch || e.Full) || e.Step != nil && *e.Step == step.Number {
			step.Signals = withSignal(step.Signals, nodeapi.Signal{Number: e.Signal})
		}
	}
	run.Warned = run.Warned || e.Warning
	s.ordersChanged(run.Shares)
	s.recheck(job)
}

func withSignal(signals []nodeapi.Signal, signal nodeapi.Signal) []nodeapi.Signal {
	if signal.Serial = 1; len(signals) > 0 {
		signal.Serial += signals[len(signals)-1].Serial
	}
	return append(signals[max(0, len(signals)+1-keptSignals):], signal)
}

func (s *State) stopOrdered(e *events.JobStopOrdered) {
	job := s.Job(e.Job)
	if job == nil || !job.Active() {
		return
	}
	s.resume(job)
	job.Run.Stop, job.Run.StopBy = e.Cause, e.By
	s.ordersChanged(job.Run.Shares)
	if job.State != api.Completing {
		job.Run.StopTime = s.Now()
		s.enter(job, api.Completing)
	}
	if (job.Scriptless() || !job.Run.Ready()) && job.Run.End == nil {
		s.endRun(job, &nodeapi.RunEnd{Stopped: true})
	}
}

func (s *State) suspended(e *events.JobSuspended) {
	if job := s.Job(e.Job); job != nil && job.State == api.Running && job.Run.End == nil && !job.Run.Booting {
		job.Run.SuspendTime = s.Now()
		for _, step := range job.Run.open {
			step.SuspendTime = s.Now()
			s.stepChanged(job, step)
		}
		s.holdCPUs(job, -1)
		s.enter(job, api.Suspended)
	}
}

// resume also comes before anything that ends a suspended job, so that every end frees the same things.
func (s *State) resume(job *Job) {
	if job != nil && job.State == api.Suspended {
		if p := job.Run.Preemption; p != nil && p.Mode == api.PreemptSuspend {
			job.Run.Preemption = nil
		}
		job.Run.SuspendedSeconds += s.Now() - job.Run.SuspendTime
		job.Run.SuspendTime = s.Now()
		for _, step := range job.Run.open {
			step.resume(s.Now())
			s.stepChanged(job, step)
		}
		s.holdCPUs(job, +1)
		s.enter(job, api.Running)
	}
}

func (s *State) holdCPUs(job *Job, sign int) {
	for _, share := range job.Run.Shares {
		if index, found := s.Site.NodeIndex(share.Node); found {
			node := s.Nodes[index]
			node.Held = node.Held.Plus(s.Site.Held(index, &api.Share{CPUs: share.CPUs, Sockets: share.Sockets}), sign)
		}
	}
	s.ordersChanged(job.Run.Shares)
}

func (s *State) runStarted(e *events.RunStarted) {
	if job := s.OpenRun(e.Run); job != nil {
		job.Run.Started = true
		s.report(job)
	}
}

func (s *State) runEnded(e *events.RunEnded) {
	job := s.OpenRun(e.Run)
	if job == nil {
		return
	}
	s.endRun(job, &e.End)
	if job.Het == nil || job.Het.Offset > 0 {
		return
	}
	// The other parts hold nodes for this one's script. They share its fate if that was cut short.
	for _, other := range s.Components(job)[1:] {
		if other != nil && other.Active() && other.Run.End == nil {
			other.Run.Stop, other.Run.StopBy = job.Run.Stop, job.Run.StopBy
			s.endRun(other, &nodeapi.RunEnd{Time: e.End.Time, Stopped: e.End.Stopped, Lost: e.End.Lost})
		}
	}
}

func (s *State) endRun(job *Job, end *nodeapi.RunEnd) {
	s.resume(job)
	job.Run.End, job.Run.EndTime = end, s.endTime(end, job.Run.StartTime)
	s.windUp(job)
	s.ordersChanged(job.Run.Shares)
	s.touch(job)
}

func (s *State) endTime(end *nodeapi.RunEnd, start int64) int64 {
	if end.Time != 0 && s.Now()-end.Time > lateReportSeconds {
		return max(end.Time, start)
	}
	return s.Now()
}
