package node_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/writer"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
	"github.com/sluice-hpc/sluice/services/node"
)

func TestStepWaitsForTheCPUsOfAnother(t *testing.T) {
	w := newWorld(t)
	job := w.run("salloc")
	expect(t, "the first", w.ask("ann", "k", wholeStep(job)).String(), "step 0")
	expect(t, "its retry", w.ask("ann", "k", wholeStep(job)).String(), "step 0")
	second, third, overlapping := w.ask("ann", "", wholeStep(job)), w.ask("ann", "", wholeStep(job)), wholeStep(job)
	overlapping.Create.Parts[0].Spec.Overlap = true
	expect(t, "one that overlaps", w.ask("ann", "", overlapping).String(), "step 1")

	w.report("n1", job.ForStep(0), &nodeapi.RunEnd{})
	w.serve(false)
	expect(t, "with one node free", second.String(), "waits")
	w.report("n2", job.ForStep(0), &nodeapi.RunEnd{})
	w.serve(false)
	expect(t, "with both free", second.String()+", "+third.String(), "step 2, waits")
	for range api.MaxStepWait + 1 {
		w.serve(true)
	}
	expect(t, "after the longest wait", third.String(), string(api.CodeNodesBusy))
}

func TestANodeTakesOnlySoManyStepsAtOnce(t *testing.T) {
	w := newWorld(t)
	job := w.run("salloc")
	overlapping := func() fmt.Stringer {
		ask := wholeStep(job)
		ask.Create.Parts[0].Spec.Overlap = true
		return w.ask("ann", "", ask)
	}
	for range 4095 {
		overlapping()
	}
	expect(t, "the last that fits", overlapping().String(), "step 4095")
	next := overlapping()
	expect(t, "one more", next.String(), "waits")
	w.report("n1", job.ForStep(0), &nodeapi.RunEnd{})
	w.report("n2", job.ForStep(0), &nodeapi.RunEnd{})
	w.serve(false)
	expect(t, "after an end", next.String(), "step 4096")
}

func TestOnlyTheOwnerOfARunningJobMakesStepsOrReleasesIt(t *testing.T) {
	w := newWorld(t)
	job := w.run("salloc")
	release := func(user string) string {
		return w.ask(user, "", &node.Ask{Release: &api.ReleaseRequest{JobID: job.Job}}).String()
	}
	for _, user := range []string{"bob", "root"} {
		expect(t, user+"'s step", w.ask(user, "", wholeStep(job)).String(), string(api.ErrAccessDenied.Code))
		expect(t, user+"'s release", release(user), string(api.ErrAccessDenied.Code))
	}
	expect(t, "no such job", w.ask("ann", "", wholeStep(nodeapi.RunID{Job: 99})).String(), string(api.CodeInvalidJobID))
	w.ask("ann", "", wholeStep(job))
	expect(t, "the release, twice", release("ann")+release("ann"), "donedone")
	expect(t, "orders", w.orders("n2"), "step0:job_ended")
	expect(t, "a late step", w.ask("ann", "", wholeStep(job)).String(), string(api.ErrJobFinished.Code))
}

func TestClientIsGivenUpOnlyAfterAnUnbrokenAbsence(t *testing.T) {
	w := newWorld(t)
	job := w.run("")
	w.ask("ann", "", wholeStep(job))
	grace := int(api.PresenceGrace.Seconds())
	pass := func(seconds int, absent bool) (facts string) {
		for range seconds {
			unheard := map[string]bool{api.PresenceSubject("ann", "srun"): absent}
			facts += w.decide(func(round *writer.Round) { w.core.MissClients(w.state, round, unheard) })
		}
		return facts
	}
	expect(t, "two short absences", pass(grace-1, true)+pass(1, false)+pass(grace-1, true), "")
	w.facts(&events.JobSuspended{Job: job.Job})
	expect(t, "while the job is suspended", pass(2*grace, true), "")
	w.facts(&events.JobResumed{Job: job.Job})
	expect(t, "just after", pass(grace-1, true), "")
	expect(t, "a long absence", pass(grace, true), "ClientLost")
	expect(t, "orders", w.orders("n2"), "step0:client_lost")
}

func TestSenselessStepsAreRefused(t *testing.T) {
	part := api.StepPart{JobID: 1, Spec: api.StepSpec{Client: "srun"}}
	for want, parts := range map[string][]api.StepPart{
		"parts":              nil,
		"named twice":        {part, part},
		"letters and digits": {{Spec: api.StepSpec{Client: "a.>"}}},
		"at most":            {{Spec: api.StepSpec{Client: "srun", Name: strings.Repeat("x", 1<<20)}}},
	} {
		if refusal := node.CheckStep(&api.CreateStepRequest{Parts: parts}); refusal == nil || !strings.Contains(refusal.Error(), want) {
			t.Errorf("got %v, want a refusal with %q", refusal, want)
		}
	}
}
