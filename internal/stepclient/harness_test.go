package stepclient_test

import (
	"context"
	"crypto/rand"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/sluice-hpc/sluice/internal/clustertest"
	"github.com/sluice-hpc/sluice/internal/stepclient"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
	"github.com/sluice-hpc/sluice/schemas/stepio"
	"github.com/sluice-hpc/sluice/tools/client"
)

// patience bounds a test on a busy machine.
const patience = 3 * time.Minute

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// allocation is an interactive job on two nodes, with two CPUs on each.
type allocation struct {
	t    *testing.T
	ctx  context.Context
	conn *client.Client
	id   uint64
	name string
	dir  string
}

func connect(t *testing.T, cluster *clustertest.Cluster, options ...client.Option) *client.Client {
	t.Helper()
	conn := must(client.Connect(t.Context(), append(options, client.WithEnv(cluster.Getenv), client.WithRetry(time.Minute))...))
	t.Cleanup(conn.Close)
	return conn
}

func allocate(t *testing.T, cluster *clustertest.Cluster) *allocation {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	a := &allocation{t: t, ctx: ctx, conn: connect(t, cluster), name: rand.Text(), dir: clustertest.SharedDir(t)}
	user := a.conn.User()
	presence := must(nats.Connect(cluster.Getenv("SLUICE_URL"), nats.Token(must(a.conn.Token(ctx, "", 0))),
		nats.CustomInboxPrefix(api.InboxPrefix(user)), nats.MaxReconnects(-1), nats.ReconnectWait(50*time.Millisecond)))
	t.Cleanup(presence.Close)
	must(presence.Subscribe(api.PresenceSubject(user, a.name), func(*nats.Msg) {}))
	result := must(a.conn.Submit(ctx, api.JobRequest{Client: a.name, Chdir: a.dir, Nodes: "2", Ntasks: 4, NtasksPerNode: 2}))[0]
	if result.Error != nil {
		t.Fatal(result.Error)
	}
	a.id = result.JobID
	t.Cleanup(func() {
		if err := a.conn.Call(context.WithoutCancel(ctx), api.OpRelease, &api.ReleaseRequest{JobID: a.id}, new(api.Empty)); err != nil {
			t.Error(err)
		}
	})
	return a
}

// create logs a step of one task on each of some nodes, which runs a shell's commands.
func (a *allocation) create(count int, commands string) []stepclient.Node {
	a.t.Helper()
	request := &api.CreateStepRequest{Wait: api.MaxStepWait, Parts: []api.StepPart{{
		JobID: a.id, Spec: api.StepSpec{Client: a.name}, Resources: api.Resources{MinNodes: count, MaxNodes: count, Tasks: count},
	}}}
	var reply api.CreateStepReply
	err := a.conn.Call(a.ctx, api.OpCreateStep, request, &reply)
	for ; api.HasCode(err, api.ErrJobPending.Code); err = a.conn.Call(a.ctx, api.OpCreateStep, request, &reply) {
		time.Sleep(10 * time.Millisecond)
	}
	if err != nil {
		a.t.Fatal(err)
	}
	var nodes []stepclient.Node
	for rank, share := range reply.Parts[0].Shares {
		nodes = append(nodes, stepclient.Node{
			Name: share.Node, RunID: nodeapi.RunID{Job: a.id}.ForStep(reply.Step),
			Launch: &stepio.Launch{
				Env: []string{"PATH=" + os.Getenv("PATH")}, Dir: a.dir, Umask: 0o022,
				Tasks: []stepio.Task{{Rank: rank, Argv: []string{"sh", "-c", commands}}},
			},
		})
	}
	return nodes
}

func (a *allocation) start(nodes []stepclient.Node, out io.Writer) *stepclient.Step {
	step := stepclient.Start(a.ctx, a.conn, nodes, stepclient.NewPrinter(out, out, 0))
	a.t.Cleanup(step.Close)
	return step
}

// finish returns each rank's exit, once the step has ended.
func (a *allocation) finish(step *stepclient.Step) map[int]api.Exit {
	a.t.Helper()
	exits := map[int]api.Exit{}
	for event := range step.Events() {
		switch event.Kind {
		case stepclient.Exited:
			exits[event.Rank] = event.Exit
		case stepclient.Failed, stepclient.OutputFailed:
			a.t.Fatalf("node %d: %v", event.Node, event.Err)
		}
	}
	if a.ctx.Err() != nil {
		a.t.Fatal("the step did not end")
	}
	return exits
}

// run runs a step with the given input, and returns what it printed.
func (a *allocation) run(nodes []stepclient.Node, input string) (string, map[int]api.Exit) {
	a.t.Helper()
	var out strings.Builder
	step := a.start(nodes, &out)
	go func() { _ = step.Feed(strings.NewReader(input), stepclient.AllTasks) }()
	exits := a.finish(step)
	return out.String(), exits
}
