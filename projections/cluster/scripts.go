package cluster

import (
	"iter"
	"slices"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// A phase is when in a run a script is due. Those of one phase run side by side.
type phase int

const (
	onController phase = iota
	onNodes
	afterRun
)

func (o Owed) phase() phase {
	switch o.Script {
	case nodeapi.ControllerProlog, nodeapi.BufferPreRun:
		return onController
	case nodeapi.Prolog:
		return onNodes
	default:
		return afterRun
	}
}

// scriptsFor lists, in order of phase, all that a new run needs.
func (s *State) scriptsFor(job *Job, shares []api.Share) (owed []Owed) {
	site := &s.Config().Scripts
	for _, next := range []struct {
		script nodeapi.Script
		wanted bool
	}{
		{nodeapi.ControllerProlog, len(site.ControllerProlog) > 0},
		{nodeapi.BufferPreRun, job.Staging != nil},
		{nodeapi.Prolog, len(site.Prolog) > 0},
		{nodeapi.Epilog, len(site.Epilog) > 0},
		{nodeapi.ControllerEpilog, len(site.ControllerEpilog) > 0},
		{nodeapi.BufferPostRun, job.Staging != nil},
	} {
		switch {
		case !next.wanted:
		case next.script == nodeapi.Prolog || next.script == nodeapi.Epilog:
			for _, share := range shares {
				owed = append(owed, Owed{next.script, share.Node})
			}
		default:
			owed = append(owed, Owed{Script: next.script})
		}
	}
	return owed
}

// Ready reports whether the run's nodes are up and its prologs have ended.
func (r *Run) Ready() bool { return !r.Booting && (len(r.Owed) == 0 || r.Owed[0].phase() == afterRun) }

// ScriptsDue yields what should be running for an active job on a node, or with "" in the node service.
func (j *Job) ScriptsDue(node string) iter.Seq[nodeapi.ScriptID] {
	return func(yield func(nodeapi.ScriptID) bool) {
		run := j.Run
		if !j.Active() || run.Booting || run.Ready() && (run.End == nil || len(run.open) > 0) {
			return
		}
		for _, o := range run.Owed {
			if o.phase() != run.Owed[0].phase() || o.Node == node && !yield(nodeapi.ScriptID{RunID: j.RunID(), Script: o.Script}) {
				return
			}
		}
	}
}

// ControllerScripts yields the scripts that the node service should be running for active jobs, in order of job.
func (s *State) ControllerScripts() iter.Seq2[*Job, nodeapi.ScriptID] {
	return func(yield func(*Job, nodeapi.ScriptID) bool) {
		s.scripted.Scan(func(_ uint64, job *Job) bool {
			for id := range job.ScriptsDue("") {
				if !yield(job, id) {
					return false
				}
			}
			return true
		})
	}
}

// Owes reports whether a script is due, on a node or with "" in the node service.
func (s *State) Owes(id nodeapi.ScriptID, node string) bool {
	job := s.Job(id.RunID.Job)
	if job == nil {
		return false
	}
	staging, due := job.StagingDue()
	return due && staging == id || slices.Contains(slices.Collect(job.ScriptsDue(node)), id)
}

func (s *State) fileScripted(job *Job) {
	if job.Active() && len(job.Run.Owed) > 0 && job.Run.End != nil {
		s.ordersChanged(job.Run.Shares) // Its last step may have just ended.
	}
	due := false
	for range job.ScriptsDue("") {
		due = true
	}
	fileIf(&s.scripted, job, due)
}

func (s *State) scriptEnded(e *events.ScriptEnded) {
	if !s.Owes(e.ID, e.Node) {
		return
	}
	job := s.Job(e.ID.RunID.Job)
	if s.touch(job); !job.Active() {
		s.stageEnded(job, e.Failure)
		return
	}
	run := job.Run
	run.Owed = slices.DeleteFunc(run.Owed, func(o Owed) bool { return o == Owed{e.ID.Script, e.Node} })
	if node := s.Node(e.Node); node != nil && e.Failure != nil {
		s.orderNode(node, events.Drain, s.reason(scriptReason(e), events.Actor{}))
	}
	switch {
	case run.End != nil:
	case e.Lost:
		s.endRun(job, &nodeapi.RunEnd{Lost: true})
	case e.Failure != nil:
		run.FailedScript = e.ID.Script
		s.endRun(job, &nodeapi.RunEnd{Failure: string(e.ID.Script) + ": " + e.Failure.Error()})
	default:
		run.Env = append(run.Env, e.Env...)
	}
	s.readied(job)
}

// scriptReason is Slurm's for a script that said nothing.
func scriptReason(e *events.ScriptEnded) string {
	reason := string(e.ID.Script) + " error"
	if e.Failure.Output != "" {
		reason += ": " + e.Failure.Output
	}
	return reason
}

// readied tells the nodes of all of a job's components, since its script waits for them all.
func (s *State) readied(job *Job) {
	for _, component := range s.Components(job) {
		if component != nil && component.Active() {
			s.ordersChanged(component.Run.Shares)
		}
	}
}

// windUp drops the scripts that a run which has ended no longer needs. It is completing until the rest have run.
func (s *State) windUp(job *Job) {
	switch run := job.Run; {
	case run.Booting:
		run.Booting, run.Owed = false, nil
	case len(run.Owed) > 0 && run.Owed[0].phase() == onController:
		run.Owed = slices.DeleteFunc(run.Owed, func(o Owed) bool { return o.Node != "" })
	}
	if len(job.Run.Owed) > 0 && job.State != api.Completing {
		job.Run.StopTime = s.Now()
		s.enter(job, api.Completing)
	}
}
