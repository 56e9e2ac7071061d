package scheduling_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/audit"
	"github.com/sluice-hpc/sluice/internal/backfill"
	"github.com/sluice-hpc/sluice/internal/jobref"
	"github.com/sluice-hpc/sluice/internal/jobspec"
	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/internal/slurmconf"
	"github.com/sluice-hpc/sluice/internal/writer"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
	"github.com/sluice-hpc/sluice/services/scheduling"
)

const twoNodes = `
ClusterName=test
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=100
MaxArraySize=1000001
Licenses=cad:2
MinJobAge=300
NodeName=n[1-2] CPUs=4 RealMemory=1000
PartitionName=main Nodes=n[1-2] Default=YES DefaultTime=60
PartitionName=side Nodes=n2 DefaultTime=60 MaxCPUsPerNode=2
`

// world is the real core and the real fold, on a log in memory and a clock that the test moves.
type world struct {
	t     testing.TB
	state *cluster.State
	chain *audit.Verifier
	log   []events.Stored
	now   time.Time
	core  scheduling.Core
	// unchecked skips the recount after each frame, for worlds too large for it.
	unchecked bool
}

func newWorld(t testing.TB, conf string) *world {
	t.Helper()
	config, err := slurmconf.Parse(conf)
	if err != nil {
		t.Fatal(err)
	}
	config.Admins = []string{"root"}
	w := &world{t: t, state: cluster.New(), chain: audit.NewVerifier(), now: time.Unix(1_800_000_000, 0)}
	w.facts(&events.Configured{Config: *config, Digest: "first"})
	registered := writer.NewRound(w.state)
	for _, node := range config.Nodes {
		registered.Add(&events.NodeRegistered{Node: node.Name})
	}
	w.commit(registered)
	return w
}

// facts appends what another service would.
func (w *world) facts(list ...events.Event) {
	w.t.Helper()
	round := writer.NewRound(w.state)
	round.Add(list...)
	w.commitAs(events.Node, round)
}

func (w *world) commit(round *writer.Round) {
	w.t.Helper()
	w.commitAs(events.Scheduling, round)
}

func (w *world) commitAs(from events.Writer, round *writer.Round) {
	w.t.Helper()
	defer round.Settle(nil)
	if round.Idle() {
		return
	}
	stored := events.Stored{Seq: w.state.Seq + 1, Nanos: w.now.UnixNano(), Data: round.Frame(events.Header{Writer: from, Serial: w.state.Seq})}
	entry, err := w.chain.Next(stored)
	if err != nil {
		w.t.Fatal(err)
	}
	w.state.Apply(entry)
	if w.unchecked {
		return
	}
	w.log = append(w.log, stored)
	if err := w.state.Check(); err != nil {
		w.t.Fatalf("after frame %d: %v", stored.Seq, err)
	}
}

func (w *world) decide() *writer.Round {
	round := writer.NewRound(w.state)
	w.core.Decide(w.state, w.now, round)
	return round
}

// settle lets scheduling work until it has nothing to say.
func (w *world) settle() {
	w.t.Helper()
	for range 10_000 {
		round := w.decide()
		if w.commit(round); round.Idle() && len(w.core.Requests) == 0 {
			return
		}
	}
	w.t.Fatal("scheduling does not come to rest")
}

func (w *world) propose() {
	slots := backfill.Plan(w.state.BackfillInput(w.now.Unix(), 100))
	w.core.Proposals, _ = scheduling.Divide(slots, w.now.Unix())
}

func (w *world) pass(span time.Duration) {
	w.t.Helper()
	w.now = w.now.Add(span)
	w.settle()
}

func who(user string) jobspec.Who {
	return jobspec.Who{Owner: api.Owner{User: user, UID: map[string]uint32{"ann": 1, "bob": 2}[user]}, Home: "/"}
}

// offer does what the submission service would.
func (w *world) offer(user string, job api.JobRequest) (uint64, *api.Error) {
	w.t.Helper()
	job.Script = "#!/bin/sh\ntrue"
	valid, refusal := jobspec.Validate(&job, who(user), w.state.Rules(), w.now)
	if refusal != nil {
		return 0, refusal
	}
	for _, dependency := range valid.Spec.Dependencies {
		if !w.state.CanDependOn(dependency) {
			return 0, jobspec.ErrDependency
		}
	}
	event := &events.JobSubmitted{Job: w.state.NextJobID(), Owner: who(user).Owner, Spec: valid.Spec, Array: valid.Array}
	if job.Hold {
		event.Hold = events.HeldByUser
	}
	w.facts(event)
	return event.Job, nil
}

func (w *world) submit(job api.JobRequest) uint64 {
	w.t.Helper()
	id, refusal := w.offer("ann", job)
	if refusal != nil {
		w.t.Fatal(refusal)
	}
	w.settle()
	return id
}

func (w *world) end(id uint64, end nodeapi.RunEnd) {
	w.t.Helper()
	w.facts(&events.RunEnded{Run: w.state.Job(id).RunID(), End: end})
}

// answer takes what a request is told.
type answer struct {
	reply rpc.Message
	err   error
}

func (a *answer) Reply(reply rpc.Message) { a.reply = reply }
func (a *answer) Refuse(err error)        { a.err = err }

// ask queues a request. Its answer is there once the world has settled.
func ask[Body any](w *world, user, key string, build func(scheduling.Asked, *Body) (scheduling.Request, error), body Body) *answer {
	got := &answer{}
	asked := scheduling.Asked{Request: writer.Request{RequestKey: events.RequestKey{User: user, Key: key}, Responder: got}, Who: who(user)}
	if request, err := build(asked, &body); err != nil {
		got.err = err
	} else {
		w.core.Requests = append(w.core.Requests, request)
	}
	return got
}

func ids(list ...api.Value) api.JobFilter { return api.JobFilter{IDs: list} }

// queue prints each record as "id state reason".
func (w *world) queue() string {
	var rows []string
	explainer := w.state.Explainer()
	for job := range w.state.Jobs() {
		view := w.state.View(job)
		if job.State == api.Pending {
			view.Reason = explainer.Reason(job)
		}
		rows = append(rows, strings.TrimSpace(fmt.Sprint(jobref.Format(&view), " ", view.State, " ", view.Reason)))
	}
	return strings.Join(rows, "; ")
}

func (w *world) expect(want string) {
	w.t.Helper()
	w.settle()
	if got := w.queue(); got != want {
		w.t.Fatalf("the queue is\n\t%s\nand should be\n\t%s", got, want)
	}
}
