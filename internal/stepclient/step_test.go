package stepclient_test

import (
	"bytes"
	"crypto/rand"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sluice-hpc/sluice/internal/stepclient"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/stepio"
	"github.com/sluice-hpc/sluice/tools/client"
)

func TestSteps(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t, "")
	for name, test := range map[string]func(*testing.T, *allocation){
		"input reaches every node, and output and exits come back": testRoundTrip,
		"a large input comes back unchanged":                       testLargeInput,
		"a command that cannot start says why":                     testLaunchFailures,
		"files get labels, and hooks run round the task":           testFilesAndHooks,
		"signals and a cancel reach the tasks":                     testSignals,
		"a terminal follows the window":                            testTerminal,
		"an onlooker sees past output and can type":                testAttach,
		"a broadcast file arrives whole":                           testBroadcast,
		"a slow reader slows the task and loses nothing":           testSlowReader,
		"another user is refused everything":                       testOtherUser,
		"a suspended job's tasks stop and go on":                   testSuspend,
		"a step and its job outlast the services and the agents":   testRestart,
	} {
		t.Run(name, func(t *testing.T) { test(t, allocate(t, cluster)) })
	}
}

func testRoundTrip(t *testing.T, a *allocation) {
	out, exits := a.run(a.create(2, `echo "$SLURMD_NODENAME $(cat)"; echo oops >&2; exit 3`), "hello")
	expect(t, "lines", slices.Sorted(strings.Lines(out)), []string{"n1 hello\n", "n2 hello\n", "oops\n", "oops\n"})
	expect(t, "exits", exits, map[int]api.Exit{0: {Code: 3}, 1: {Code: 3}})
}

func noise(size int) []byte { return must(io.ReadAll(io.LimitReader(rand.Reader, int64(size)))) }

func testLargeInput(t *testing.T, a *allocation) {
	input := string(noise(5 * stepio.MaxPullBytes))
	if out, _ := a.run(a.create(1, "cat"), input); out != input {
		t.Errorf("%d bytes went in, and %d different ones came out", len(input), len(out))
	}
}

func testLaunchFailures(t *testing.T, a *allocation) {
	for want, spoil := range map[string]func(*stepio.Launch){
		"execve(): no-such-program: No such file": func(l *stepio.Launch) { l.Tasks[0].Argv[0] = "no-such-program" },
		"Could not open stdin file":               func(l *stepio.Launch) { l.Tasks[0].Stdin = "missing" },
		"TaskProlog failed status=1":              func(l *stepio.Launch) { l.Prologs = []string{"/bin/false"} },
		"needs an oci.conf":                       func(l *stepio.Launch) { l.Container = "/bundle" },
	} {
		nodes := a.create(1, "echo ran")
		spoil(nodes[0].Launch)
		if out, exits := a.run(nodes, ""); !strings.Contains(out, want) || strings.Contains(out, "ran\n") || exits[0].Code == 0 {
			t.Errorf("got %q and %v, want a failure with %q", out, exits, want)
		}
	}
	nodes := a.create(1, "true")
	nodes[0].Launch.Tasks = slices.Repeat(nodes[0].Launch.Tasks, 2)
	if event := <-a.start(nodes, io.Discard).Events(); !api.HasCode(event.Err, api.CodeBadRequest) {
		t.Errorf("more tasks than the log allows gave %+v", event)
	}
}

func testFilesAndHooks(t *testing.T, a *allocation) {
	nodes := a.create(1, `echo "$FROM_PROLOG"; printf unfinished`)
	l := nodes[0].Launch
	l.LabelWidth, l.Tasks[0].Stdout = 2, "new/out"
	l.Prologs = []string{a.script("prolog", "echo export FROM_PROLOG=set; echo print first")}
	l.Epilogs = []string{a.script("epilog", "echo $FROM_PROLOG >after")}
	out, _ := a.run(nodes, "")
	expect(t, "the client's output", out, "")
	expect(t, "the file", a.read("new/out"), " 0: first\n 0: set\n 0: unfinished\n")
	expect(t, "the epilog's file", a.read("after"), "set\n")
}

func testSignals(t *testing.T, a *allocation) {
	step, lines := a.watch(a.create(1, `trap 'echo warned' USR1; echo ready; while :; do sleep 300 & wait; done`))
	awaitLine(t, lines, "ready")
	step.Signal(int(syscall.SIGUSR1))
	awaitLine(t, lines, "warned")
	step.Cancel()
	awaitLine(t, lines, "CANCELLED AT")
	expect(t, "exits", a.finish(step), map[int]api.Exit{0: {Signal: int(syscall.SIGTERM)}})
}

func testTerminal(t *testing.T, a *allocation) {
	nodes := a.create(1, `trap 'stty size; exit' WINCH; stty size; while :; do sleep 0.02; done`)
	nodes[0].Launch.Terminal = &stepio.Window{Rows: 24, Columns: 80}
	step, lines := a.watch(nodes)
	awaitLine(t, lines, "24 80")
	step.Resize(stepio.Window{Rows: 50, Columns: 132})
	awaitLine(t, lines, "50 132")
	a.finish(step)
}

func testAttach(t *testing.T, a *allocation) {
	nodes := a.create(1, `echo before; read -r word; echo "$word"`)
	step, lines := a.watch(nodes)
	awaitLine(t, lines, "before")
	var seen strings.Builder
	onlooker := stepclient.Attach(a.ctx, a.conn, nodes, stepclient.NewPrinter(&seen, &seen, 0))
	check(t, onlooker.Feed(strings.NewReader("typed\n"), stepclient.AllTasks))
	awaitLine(t, lines, "typed")
	a.finish(step)
	a.finish(onlooker)
	expect(t, "what the onlooker saw", seen.String(), "before\ntyped\n")
}

func testBroadcast(t *testing.T, a *allocation) {
	nodes := a.create(1, "true")
	content := append(noise(stepio.MaxPieceBytes), make([]byte, 1<<20)...)
	send := func() error {
		source := stepclient.Source{File: stepio.File{Path: filepath.Join(a.dir, "copy"), Mode: 0o750}, Content: bytes.NewReader(content)}
		return stepclient.Broadcast(a.ctx, a.conn, nodes, []stepclient.Source{source}, stepclient.BroadcastOptions{Compress: true})
	}
	if check(t, send()); a.read("copy") != string(content) {
		t.Error("the copy differs")
	}
	if err := send(); err == nil || !strings.Contains(err.Error(), "n1: "+a.dir+"/copy: File exists") {
		t.Errorf("a second broadcast gave %v", err)
	}
}

// testSlowReader takes one line and then nothing, until the task is seen to wait in a write.
func testSlowReader(t *testing.T, a *allocation) {
	const (
		count = 4_000_000
		// Of 30 MB, the pipe, the keeper and the client may each hold a little.
		mostHeld = 6 * stepio.MaxPullBytes
	)
	nodes := a.create(1, "exec seq 4000000")
	step, lines := a.watch(nodes)
	awaitLine(t, lines, "1")
	var written, last int64
	for unchanged := 0; unchanged < 20; last = written {
		pause()
		task := a.stat(nodes)
		if written = task.WriteBytes; len(task.PIDs) == 0 || written > mostHeld {
			t.Fatalf("with nobody reading, the task got as far as %+v", task)
		}
		if unchanged++; written != last {
			unchanged = 0
		}
	}
	expectCounting(t, lines, 2, count)
	expect(t, "exits", a.finish(step), map[int]api.Exit{0: {}})
}

func testOtherUser(t *testing.T, a *allocation) {
	nodes := a.create(1, "echo secret; exec cat")
	step, lines := a.watch(nodes)
	awaitLine(t, lines, "secret")

	other, node, id := connect(t, a.cluster, client.AsUser("nobody")), nodes[0], nodes[0].RunID
	batch, file := stepio.Batch{Sender: "other", Serial: 1}, stepio.File{Path: filepath.Join(a.dir, "planted")}
	requests := map[api.Op]stepio.Request{
		stepio.OpLaunch:    &stepio.LaunchRequest{RunID: id, Launch: *node.Launch},
		stepio.OpPull:      &stepio.PullRequest{RunID: id, Follow: true, MaxBytes: stepio.MaxPullBytes},
		stepio.OpInput:     &stepio.InputRequest{RunID: id, Batch: batch, Data: []byte("intruder\n")},
		stepio.OpControl:   &stepio.ControlRequest{RunID: id, Batch: batch, Records: []stepio.Record{{Kind: stepio.KindCancel}}},
		stepio.OpStat:      &stepio.StatRequest{RunID: id},
		stepio.OpBroadcast: &stepio.BroadcastRequest{RunID: id.Attempt(), Batch: batch, Pieces: []stepio.Piece{{File: file, Last: true}}},
	}
	for _, op := range stepio.Ops() {
		_, reply := stepio.Messages(op)
		if err := other.AskNode(a.ctx, node.Name, op, requests[op], reply); !api.HasCode(err, api.ErrAccessDenied.Code) {
			t.Errorf("%s gave %v", op, err)
		}
	}
	check(t, step.Feed(strings.NewReader("owner\n"), stepclient.AllTasks))
	expect(t, "the rest of the output", string(must(io.ReadAll(io.LimitReader(lines, 6)))), "owner\n")
	expect(t, "exits", a.finish(step), map[int]api.Exit{0: {}})
	expect(t, "files", len(must(os.ReadDir(a.dir))), 0)
}

func testSuspend(t *testing.T, a *allocation) {
	nodes := a.create(1, "echo ready; exec cat")
	step, lines := a.watch(nodes)
	awaitLine(t, lines, "ready")
	pid := a.stat(nodes).PIDs[0]
	a.cluster.Run("scontrol", "suspend", a.idText())
	eventually(t, "the task to stop", func() bool { return processState(pid) == "T" })
	a.cluster.Run("scontrol", "resume", a.idText())
	check(t, step.Feed(strings.NewReader(""), stepclient.AllTasks))
	expect(t, "exits", a.finish(step), map[int]api.Exit{0: {}})
}

// testRestart kills the bus, the services and the agents while text is on its way in both directions.
func testRestart(t *testing.T, a *allocation) {
	const count = 1_500_000
	step, lines := a.watch(a.create(1, "cat; exit 7"))
	input := strings.NewReader(a.cluster.Run("seq", "1500000") + "\n")
	go func() { _ = step.Feed(input, stepclient.AllTasks) }() // A failure shows in the output.
	expectCounting(t, lines, 1, count/10)
	a.cluster.Crash()
	a.cluster.Up()
	expectCounting(t, lines, count/10+1, count)
	expect(t, "exits", a.finish(step), map[int]api.Exit{0: {Code: 7}})
	out, _ := a.run(a.create(2, "echo again"), "")
	expect(t, "the next step's output", out, "again\nagain\n")
}
