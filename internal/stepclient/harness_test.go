package stepclient_test

import (
	"bufio"
	"context"
	"crypto/rand"
	"io"
	"os"
	"path/filepath"
	"strconv"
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

// allocation is an interactive job on n1 and n2.
type allocation struct {
	t       *testing.T
	ctx     context.Context
	cluster *clustertest.Cluster
	conn    *client.Client
	id      uint64
	name    string
	dir     string
}

// startCluster does without cgroups, so that the tests see the same for every user.
func startCluster(t *testing.T, settings string) *clustertest.Cluster {
	t.Helper()
	conf := filepath.Join(clustertest.SharedDir(t), "slurm.conf")
	check(t, os.WriteFile(conf, []byte(clustertest.DefaultConf+"ProctrackType=proctrack/pgid\n"+settings), 0o644))
	return clustertest.Start(t, clustertest.Options{ConfPath: conf})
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
	a := &allocation{t: t, ctx: ctx, cluster: cluster, conn: connect(t, cluster), name: rand.Text(), dir: clustertest.SharedDir(t)}
	user := a.conn.User()
	presence := must(nats.Connect(cluster.Getenv("SLUICE_URL"), nats.Token(must(a.conn.Token(ctx, "", 0))),
		nats.CustomInboxPrefix(api.InboxPrefix(user)), nats.MaxReconnects(-1), nats.ReconnectWait(50*time.Millisecond)))
	t.Cleanup(presence.Close)
	must(presence.Subscribe(api.PresenceSubject(user, a.name), func(*nats.Msg) {}))
	result := must(a.conn.Submit(ctx, api.JobRequest{Client: a.name, Chdir: a.dir, Nodes: "2", Exclusive: true, Partition: "short"}))[0]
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
		JobID: a.id, Spec: api.StepSpec{Client: a.name, Overlap: true}, Resources: api.Resources{MinNodes: count, MaxNodes: count, Tasks: count},
	}}}
	var reply api.CreateStepReply
	err := a.conn.Call(a.ctx, api.OpCreateStep, request, &reply)
	for ; api.HasCode(err, api.ErrJobPending.Code); err = a.conn.Call(a.ctx, api.OpCreateStep, request, &reply) {
		pause()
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

// watch starts a step, whose output is taken only as fast as the test reads it.
func (a *allocation) watch(nodes []stepclient.Node) (*stepclient.Step, *bufio.Reader) {
	reader, writer := io.Pipe()
	context.AfterFunc(a.ctx, func() { _ = writer.CloseWithError(a.ctx.Err()) })
	return a.start(nodes, writer), bufio.NewReader(reader)
}

// stat measures a step's first task.
func (a *allocation) stat(nodes []stepclient.Node) stepio.TaskStat {
	return must(stepclient.Stat(a.ctx, a.conn, nodes))[0].Tasks[0]
}

func (a *allocation) idText() string { return strconv.FormatUint(a.id, 10) }

// script writes a program in the job's folder, and returns its path. No child of this process may
// hold it open for writing when it runs, so a shell writes it.
func (a *allocation) script(name, commands string) string {
	path := filepath.Join(a.dir, name)
	a.cluster.Run("sh", "-c", `printf '#!/bin/sh\n%s\n' "$1" >"$0" && chmod +x "$0"`, path, commands)
	return path
}

func (a *allocation) read(name string) string {
	return string(must(os.ReadFile(filepath.Join(a.dir, name))))
}
