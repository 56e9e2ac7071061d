package main

import (
	"bytes"
	"fmt"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/audit"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// referee sees every frame, answer and script at once, and stops the run at the first broken promise.
type referee struct {
	*world
	// verifier checks the chain and the fences, and that nothing is allocated, started or ended twice.
	verifier *audit.Verifier
	state    *cluster.State

	// jobs are by tag.
	jobs     map[string]*offer
	runs     map[nodeapi.RunID]*mark
	answered map[events.RequestKey]uint64
}

// offer is a job or an array that a user has sent. It has an id once it is in the log.
type offer struct {
	script script
	id     uint64
}

// mark is what really became of a run.
type mark struct {
	node string
	end  *nodeapi.RunEnd
}

func newReferee(w *world) *referee {
	return &referee{
		world: w, verifier: audit.NewVerifier(), state: cluster.New(),
		jobs: map[string]*offer{}, runs: map[nodeapi.RunID]*mark{}, answered: map[events.RequestKey]uint64{},
	}
}

func (r *referee) offered(s script) (tag string) {
	tag = fmt.Sprint("j", len(r.jobs))
	r.jobs[tag] = &offer{script: s}
	return tag
}

func (r *referee) acknowledged(tag string, id uint64) {
	if logged := r.jobs[tag].id; logged != id {
		failf("%s was acknowledged as job %d, and the log has it as %d", tag, id, logged)
	}
}

func (r *referee) logged(stored events.Stored) {
	r.traceFrame(stored)
	entry := must(r.verifier.Next(stored))
	for _, event := range entry.Events {
		r.checkOnce(entry.Seq, event)
	}
	for _, change := range r.state.Apply(entry).Transitions {
		r.checkOutcome(change.Job)
	}
	if err := r.state.Check(); err != nil {
		failf("after frame %d: %v", stored.Seq, err)
	}
}

// checkOnce sees that a request takes effect once, however often it is sent.
func (r *referee) checkOnce(seq uint64, event events.Event) {
	switch e := event.(type) {
	case *events.JobSubmitted:
		job := r.jobs[e.Spec.Comment]
		if job.id != 0 {
			failf("%s exists twice, as jobs %d and %d", e.Spec.Comment, job.id, e.Job)
		}
		job.id = e.Job
	case *events.RequestAnswered:
		if first, repeated := r.answered[e.Request]; repeated {
			failf("request %v took effect twice, in frames %d and %d", e.Request, first, seq)
		}
		r.answered[e.Request] = seq
	}
}

// checkOutcome sees that a job is said to have ended by itself only if it did, and with that status.
func (r *referee) checkOutcome(job *cluster.Job) {
	if job.State != api.Completed && job.State != api.Failed {
		return
	}
	run := r.runs[job.RunID()]
	switch {
	case run == nil || run.end == nil || run.node != job.Run.Shares[0].Node:
		failf("job %d is %s, but its script has not run to an end on %s", job.ID, job.State, job.Run.Shares[0].Node)
	case run.end.Exit != job.Run.End.Exit || (job.State == api.Completed) != (run.end.Exit == api.Exit{}):
		failf("job %d is %s with %+v, but its script ended with %+v", job.ID, job.State, job.Run.End.Exit, run.end.Exit)
	}
}

func (r *referee) scriptStarted(id nodeapi.RunID, node string) {
	r.tracef("%s starts run %d of job %d", node, id.Run, id.Job)
	if first := r.runs[id]; first != nil {
		failf("run %d of job %d started twice, on %s and on %s", id.Run, id.Job, first.node, node)
	}
	r.runs[id] = &mark{node: node}
}

func (r *referee) scriptEnded(id nodeapi.RunID, end nodeapi.RunEnd) {
	r.tracef("run %d of job %d ends with %+v", id.Run, id.Job, end.Exit)
	r.runs[id].end = &end
}

// unfinished names something that is still to be done, or is empty.
func (r *referee) unfinished() string {
	for job := range r.state.Jobs() {
		if !job.State.Finished() {
			return fmt.Sprintf("job %d is %s", job.ID, job.State)
		}
	}
	for _, m := range r.machines {
		if len(m.kept.Running)+len(m.kept.Ended)+len(m.agent.state.Snapshot().Claims) > 0 {
			return m.node.Name + " still has runs"
		}
	}
	for _, in := range r.instances {
		if in.state.Seq != r.state.Seq {
			return in.name + " is behind the log"
		}
	}
	if r.login.waiting > 0 {
		return "a user has no answer"
	}
	return ""
}

// checkFolds sees that every service has the state that a replay gives, wherever it started from.
func (r *referee) checkFolds() {
	want := must(r.state.Snapshot())
	for _, in := range r.instances {
		if !bytes.Equal(must(in.state.Snapshot()), want) {
			failf("%s has another state than a replay of the log", in.name)
		}
	}
}
