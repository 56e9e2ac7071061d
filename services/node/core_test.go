package node_test

import (
	"testing"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/writer"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
	"github.com/sluice-hpc/sluice/services/node"
)

func TestEachReportIsLoggedOnceAndOnlyFromItsOwnNode(t *testing.T) {
	w := newWorld(t)
	job, end := w.run(""), &nodeapi.RunEnd{Exit: api.Exit{Code: 3}}
	expect(t, "orders", w.orders("n1")+"|"+w.orders("n2"), "script:launch|")
	expect(t, "another node's report", w.report("n2", job, end), "")
	expect(t, "another run's report", w.report("n1", nodeapi.RunID{Job: job.Job, Run: 1}, end), "")
	expect(t, "the start, twice", w.report("n1", job, nil)+"|"+w.report("n1", job, nil), "RunStarted|")
	expect(t, "orders", w.orders("n1"), "script:runs")
	expect(t, "the end, twice", w.report("n1", job, end)+"|"+w.report("n1", job, end), "RunEnded|")
}

func TestEveryNodeOfAJobKnowsItsOwner(t *testing.T) {
	w := newWorld(t)
	job := w.run("")
	expect(t, "allocations", node.Orders(w.state, w.state.Node("n2")).Allocations, []nodeapi.Allocation{{RunID: job, CPUs: 2, Owner: ann}})
}

func TestRegistration(t *testing.T) {
	w := newWorld(t)
	expect(t, "the same machine again", w.hear("n1", nodeapi.SyncRequest{Machine: &machine}), "")
	w.hear("n1", nodeapi.SyncRequest{Machine: &api.Machine{CPUs: 2, Mem: 500}})
	expect(t, "the reason", w.state.Node("n1").Reason.Text, "Low RealMemory (reported:500 < configured:1000)")
	if err := w.core.Hear(w.state, writer.NewRound(w.state), &node.Sync{Node: "n9"}); !api.HasCode(err, api.ErrInvalidNode.Code) {
		t.Errorf("a node that is not configured got %v", err)
	}
}

func TestSilentNodeIsLostWithItsPartOfAStep(t *testing.T) {
	w := newWorld(t)
	job := w.run("")
	w.ask("ann", "", wholeStep(job))
	tick := func() string {
		w.hear("n1", nodeapi.SyncRequest{})
		return w.decide(func(round *writer.Round) { w.core.Tick(w.state, round) })
	}
	for range slurmdTimeout {
		expect(t, "within the timeout", tick(), "")
	}
	expect(t, "after it", tick(), "NodeLost")
	expect(t, "giving up", w.decide(func(round *writer.Round) { node.GiveUp(w.state, w.state.Node("n2"), round) }), "StepEnded")
	expect(t, "the lost nodes", w.state.Job(job.Job).Run.Step(0).View().LostNodes, "n2")
	expect(t, "orders", w.orders("n1")+"|"+w.orders("n2"), "script:launch step0:node_failure|")

	expect(t, "asked to register", node.Orders(w.state, w.state.Node("n2")).Register, true)
	w.hear("n2", nodeapi.SyncRequest{Machine: &machine})
	expect(t, "down after its return", w.state.Node("n2").Down, false)
}

// A frame that is too large for the log would be tried again for ever, and hold up every other node's reports.
func TestLostNodeWithManyStepsIsGivenUpOverSeveralFrames(t *testing.T) {
	w := newWorld(t)
	job, lost := w.run(""), w.state.Node("n2")
	w.decide(func(round *writer.Round) {
		for number := range api.MaxSteps / 3 {
			round.Add(&events.StepCreated{Step: job.ForStep(number), Spec: api.StepSpec{Overlap: true}, Shares: []api.Share{{Node: lost.Name}}})
		}
		round.Add(&events.NodeLost{Node: lost.Name})
	})
	frames := 0
	for w.decide(func(round *writer.Round) { node.GiveUp(w.state, lost, round) }) != "" {
		frames++
	}
	expect(t, "frames", frames, 2)
	expect(t, "open steps", len(w.state.Job(job.Job).Run.OpenSteps()), 0)
}
