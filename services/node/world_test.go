package node_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/audit"
	"github.com/sluice-hpc/sluice/internal/jobspec"
	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/internal/slurmconf"
	"github.com/sluice-hpc/sluice/internal/writer"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
	"github.com/sluice-hpc/sluice/services/node"
)

const (
	slurmdTimeout = 8
	twoNodes      = `
ClusterName=test
SlurmdTimeout=8
ReturnToService=1
NodeName=n[1-2] CPUs=2 RealMemory=1000
PartitionName=main Nodes=ALL Default=YES
`
)

var (
	ann     = api.Owner{User: "ann", UID: 1}
	machine = api.Machine{CPUs: 2, Mem: 1000}
	now     = time.Unix(1_800_000_000, 0)
)

// world is the real core and the real fold, on a log in memory. The test plays the other services.
type world struct {
	t     *testing.T
	state *cluster.State
	chain *audit.Verifier
	core  *node.Core
}

func newWorld(t *testing.T) *world {
	t.Helper()
	config, err := slurmconf.Parse(twoNodes)
	if err != nil {
		t.Fatal(err)
	}
	w := &world{t: t, state: cluster.New(), chain: audit.NewVerifier(), core: node.NewCore()}
	w.facts(&events.Configured{Config: *config})
	w.hear("n1", nodeapi.SyncRequest{Machine: &machine})
	w.hear("n2", nodeapi.SyncRequest{Machine: &machine})
	return w
}

// decide logs one round, and returns the kinds of its facts.
func (w *world) decide(fill func(*writer.Round)) string {
	w.t.Helper()
	round := writer.NewRound(w.state)
	defer round.Settle(nil)
	if fill(round); round.Idle() {
		return ""
	}
	frame := round.Frame(events.Header{Writer: events.Node, Serial: w.state.Seq})
	entry, err := w.chain.Next(events.Stored{Seq: w.state.Seq + 1, Nanos: now.UnixNano(), Data: frame})
	if err == nil {
		w.state.Apply(entry)
		err = w.state.Check()
	}
	if err != nil {
		w.t.Fatal(err)
	}
	var kinds []string
	for _, event := range entry.Events {
		kinds = append(kinds, strings.TrimPrefix(fmt.Sprintf("%T", event), "*events."))
	}
	return strings.Join(kinds, " ")
}

func (w *world) facts(list ...events.Event) {
	w.t.Helper()
	w.decide(func(round *writer.Round) { round.Add(list...) })
}

func (w *world) hear(name string, request nodeapi.SyncRequest) string {
	w.t.Helper()
	return w.decide(func(round *writer.Round) {
		if err := w.core.Hear(w.state, round, &node.Sync{Node: name, SyncRequest: request}); err != nil {
			w.t.Fatal(err)
		}
	})
}

func (w *world) report(name string, id nodeapi.RunID, end *nodeapi.RunEnd) string {
	w.t.Helper()
	return w.hear(name, nodeapi.SyncRequest{Reports: []nodeapi.Report{{RunID: id, Started: true, End: end}}})
}

// run gives both nodes to a job of ann's, which is interactive if it has a client.
func (w *world) run(client string) nodeapi.RunID {
	w.t.Helper()
	request := &api.JobRequest{Client: client, Nodes: "2", Ntasks: 4}
	if client == "" {
		request.Script = "#!/bin/sh\ntrue"
	}
	valid, refusal := jobspec.Validate(request, jobspec.Who{Owner: ann, Home: "/"}, w.state.Rules(), now)
	if refusal != nil {
		w.t.Fatal(refusal)
	}
	id := w.state.NextJobID()
	w.facts(&events.JobSubmitted{Job: id, Owner: ann, Spec: valid.Spec}, &events.JobAllocated{
		Job: id, Partition: "main", Shares: []api.Share{{Node: "n1", CPUs: 2, Tasks: 2}, {Node: "n2", CPUs: 2, Tasks: 2}},
	})
	return nodeapi.RunID{Job: id}
}

// answer takes what a request is told.
type answer struct {
	reply rpc.Message
	err   error
}

func (a *answer) Reply(reply rpc.Message) { a.reply = reply }
func (a *answer) Refuse(err error)        { a.err = err }

// String is "waits", a step's number, "done" or a refusal's code.
func (a *answer) String() string {
	switch created, isStep := a.reply.(*api.CreateStepReply); {
	case a.err != nil:
		return string(rpc.AsRefusal(a.err).Code)
	case isStep:
		return fmt.Sprint("step ", created.Step)
	case a.reply != nil:
		return "done"
	}
	return "waits"
}

func (w *world) ask(user, key string, ask *node.Ask) *answer {
	w.t.Helper()
	told := new(answer)
	ask.Request = writer.Request{RequestKey: events.RequestKey{User: user, Key: key}, Responder: told}
	w.serve(false, ask)
	return told
}

func (w *world) serve(tick bool, asks ...*node.Ask) {
	w.t.Helper()
	w.decide(func(round *writer.Round) { w.core.Serve(w.state, round, asks, tick) })
}

// wholeStep asks for all of a job's CPUs.
func wholeStep(job nodeapi.RunID) *node.Ask {
	part := api.StepPart{JobID: job.Job, Spec: api.StepSpec{Client: "srun"}, Resources: api.Resources{Tasks: 4}}
	return &node.Ask{Create: &api.CreateStepRequest{Parts: []api.StepPart{part}, Wait: api.MaxStepWait}}
}

// orders sums up what a node is told to run.
func (w *world) orders(name string) string {
	var words []string
	for _, order := range node.Orders(w.state, w.state.Node(name)).Runs {
		what, how := "script", "runs"
		if number, isStep := order.RunID.Step(); isStep {
			what = fmt.Sprint("step", number)
		}
		if order.Stop != "" {
			how = string(order.Stop)
		} else if order.Launch != nil {
			how = "launch"
		}
		words = append(words, what+":"+how)
	}
	return strings.Join(words, " ")
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
