package agent

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/sluice-hpc/sluice/agent/keeper"
	"github.com/sluice-hpc/sluice/internal/bus"
	"github.com/sluice-hpc/sluice/internal/bus/bustest"
	"github.com/sluice-hpc/sluice/internal/busdial"
	"github.com/sluice-hpc/sluice/internal/identity"
	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

const (
	nodeName = "n1"
	patience = 30 * time.Second
)

// TestMain makes the test binary serve as the agent and as the keeper too.
func TestMain(m *testing.M) {
	switch {
	case len(os.Args) > 1 && os.Args[1] == "keeper":
		os.Exit(keeper.Main(os.Args[2:]))
	case len(os.Args) > 1 && os.Args[1] == "agent":
		conn, err := bus.ConnectAgent(busdial.Target{URL: os.Args[2]}, nodeName, func() string { return os.Getenv("TOKEN") })
		if err == nil {
			err = Run(context.Background(), Options{
				Node: nodeName, StateDir: os.Args[3], Conn: conn, KeeperCommand: []string{"/proc/self/exe", "keeper"},
				JobEnv: []string{"SLUICE_URL=here"}, BinDir: "/cluster/bin",
			})
		}
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// rig is one node, with its agent in a process of its own. It plays the node service.
type rig struct {
	t        testing.TB
	bus      *bustest.Bus
	conn     *nats.Conn
	stateDir string
	workDir  string
	agent    *exec.Cmd
	// agentUser is who the agent runs as, if not the tests' user.
	agentUser *syscall.Credential

	mutex    sync.Mutex
	sequence uint64
	lastJob  uint64
	orders   map[uint64]*nodeapi.Order
	payloads map[uint64]*nodeapi.PayloadReply
	ends     map[uint64]*nodeapi.RunEnd
	machine  *api.Machine
	fetches  int
	// deaf makes the service refuse every request.
	deaf bool
	// onEnd is called with the mutex held.
	onEnd func()
}

func newRig(t testing.TB) *rig {
	r := &rig{
		t: t, bus: bustest.Start(t), workDir: openTempDir(t),
		// Too long for a socket's address, and closed to other users.
		stateDir: filepath.Join(t.TempDir(), strings.Repeat("long", 30)),
		orders:   map[uint64]*nodeapi.Order{}, payloads: map[uint64]*nodeapi.PayloadReply{}, ends: map[uint64]*nodeapi.RunEnd{},
	}
	r.conn = r.bus.Service(t)
	for op, handle := range map[api.Op]func(*rpc.Call){nodeapi.OpSync: r.serveSync, nodeapi.OpPayload: r.servePayload} {
		_, err := rpc.ServeAgents(r.conn, op, func(call *rpc.Call) {
			r.mutex.Lock()
			defer r.mutex.Unlock()
			if r.deaf {
				call.Refuse(api.Errorf(api.CodeUnavailable, "not now"))
			} else {
				handle(call)
			}
		})
		r.must(err)
	}
	t.Cleanup(r.shutDown)
	return r
}

func startRig(t *testing.T) *rig {
	t.Parallel()
	r := newRig(t)
	r.startAgent()
	return r
}

// openTempDir returns a folder that every user can reach and write to.
func openTempDir(t testing.TB) string {
	dir, err := os.MkdirTemp("", "agent-test-") //nolint:usetesting // The parent of t.TempDir is private.
	if err == nil {
		err = os.Chmod(dir, 0o777)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) startAgent() {
	r.agent = exec.Command("/proc/self/exe", "agent", r.bus.URL, r.stateDir)
	r.agent.Env, r.agent.Stderr = append(os.Environ(), "TOKEN="+r.bus.Keys.AgentToken(nodeName)), r.t.Output()
	r.agent.Dir, r.agent.SysProcAttr = "/", &syscall.SysProcAttr{Credential: r.agentUser}
	r.must(r.agent.Start())
}

func (r *rig) killAgent() {
	r.must(r.agent.Process.Kill())
	_ = r.agent.Wait()
	r.agent = nil
}

func (r *rig) keeperPID() int {
	return r.pidIn(filepath.Join(r.stateDir, keeperDirName, keeper.PIDName))
}

// shutDown also proves that a keeper with no agent and no job exits.
func (r *rig) shutDown() {
	pid := r.keeperPID()
	if r.agent != nil {
		r.killAgent()
	}
	if r.t.Failed() {
		log, _ := os.ReadFile(filepath.Join(r.stateDir, keeperDirName, "log"))
		r.t.Logf("the keeper's log:\n%s", log)
		_ = syscall.Kill(pid, syscall.SIGTERM)
	}
	r.awaitGone(pid)
}

func (r *rig) serveSync(call *rpc.Call) {
	var request nodeapi.SyncRequest
	if err := call.Decode(&request); err != nil {
		call.Refuse(err)
		return
	}
	if request.Machine != nil {
		r.machine = request.Machine
	}
	for _, report := range request.Reports {
		job := report.RunID.Job
		if order := r.orders[job]; order != nil && report.Started {
			order.Started, order.Launch = true, nil
		}
		if report.End != nil && r.ends[job] == nil {
			r.ends[job] = report.End
			delete(r.orders, job)
			if r.onEnd != nil {
				r.onEnd()
			}
		}
	}
	call.Reply(r.nextOrders())
}

func (r *rig) servePayload(call *rpc.Call) {
	var request nodeapi.PayloadRequest
	if err := call.Decode(&request); err != nil || r.payloads[request.RunID.Job] == nil {
		call.Refuse(api.ErrInvalidJobID)
		return
	}
	r.fetches++
	call.Reply(r.payloads[request.RunID.Job])
}

func (r *rig) nextOrders() *nodeapi.Orders {
	r.sequence++
	orders := &nodeapi.Orders{Sequence: r.sequence, KillWait: 1, Heartbeat: 300, Register: r.machine == nil}
	for _, job := range slices.Sorted(maps.Keys(r.orders)) {
		orders.Runs = append(orders.Runs, *r.orders[job])
	}
	return orders
}

func (r *rig) publish(orders *nodeapi.Orders) {
	body, err := orders.MarshalMsg(nil)
	r.must(err)
	r.must(r.conn.Publish(nodeapi.OrdersSubject(nodeName), body))
}

// change edits the service's state and publishes new orders.
func (r *rig) change(edit func()) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	edit()
	r.publish(r.nextOrders())
}

// option changes a job before it is ordered.
type option func(*api.Job, *nodeapi.PayloadReply)

// submit orders a shell script, or one with its own #! line. Its output goes to "<id>.out".
func (r *rig) submit(script string, options ...option) (job uint64) {
	r.change(func() { job = r.add(script, options...) })
	return job
}

func (r *rig) add(script string, options ...option) uint64 {
	if !strings.HasPrefix(script, "#!") {
		script = "#!/bin/sh\n" + script + "\n"
	}
	self, err := identity.LookupUID(uint32(os.Geteuid()))
	r.must(err)
	r.lastJob++
	payload := &nodeapi.PayloadReply{Script: script, Env: []string{"PATH=" + os.Getenv("PATH")}}
	launch := &nodeapi.Launch{Cluster: "test", Job: api.Job{
		JobID: r.lastJob, Owner: api.Owner{User: self.Name, UID: self.UID, GID: self.GID},
		Spec:   api.JobSpec{WorkDir: r.workDir, Output: "%j.out", Umask: 0o022},
		Shares: []api.Share{{Node: nodeName, CPUs: 1, Tasks: 1}},
	}}
	for _, apply := range options {
		apply(&launch.Job, payload)
	}
	launch.ScriptHash = fmt.Sprintf("%x", sha256.Sum256([]byte(payload.Script)))
	launch.EnvHash = fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(payload.Env, "\x00"))))
	r.payloads[r.lastJob] = payload
	r.orders[r.lastJob] = &nodeapi.Order{RunID: nodeapi.RunID{Job: r.lastJob}, Launch: launch}
	return r.lastJob
}

func (r *rig) stop(job uint64, cause nodeapi.StopCause) {
	r.change(func() { r.orders[job].Stop, r.orders[job].Launch = cause, nil })
}

func (r *rig) await(what string, happened func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(5 * time.Millisecond) {
		r.mutex.Lock()
		done := happened()
		r.mutex.Unlock()
		if done {
			return
		}
		if time.Now().After(deadline) {
			r.t.Fatalf("timed out waiting for %s", what)
		}
	}
}

func (r *rig) awaitStart(job uint64) {
	r.t.Helper()
	r.await("a job to start", func() bool { return r.orders[job].Started })
}

func (r *rig) awaitEnd(job uint64) (end *nodeapi.RunEnd) {
	r.t.Helper()
	r.await(fmt.Sprintf("job %d to end", job), func() bool { end = r.ends[job]; return end != nil })
	return end
}

// wantExit waits for a job's end, and returns its output.
func (r *rig) wantExit(job uint64, want api.Exit) string {
	r.t.Helper()
	end, output := r.awaitEnd(job), r.read(fmt.Sprintf("%d.out", job))
	if end.Exit != want || end.Lost || end.Failure != "" {
		r.t.Fatalf("job %d ended with %+v, want %+v; its output:\n%s", job, end, want, output)
	}
	return output
}

func (r *rig) path(name string) string { return filepath.Join(r.workDir, name) }

func (r *rig) read(name string) string {
	data, _ := os.ReadFile(r.path(name))
	return string(data)
}

func (r *rig) touch(name string) { r.must(os.WriteFile(r.path(name), nil, 0o666)) }

// pidIn waits for a file to hold a process id.
func (r *rig) pidIn(path string) (pid int) {
	r.t.Helper()
	r.await(path, func() bool {
		data, _ := os.ReadFile(path)
		pid, _ = strconv.Atoi(strings.TrimSpace(string(data)))
		return pid != 0
	})
	return pid
}

func alive(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err == nil && !bytes.Contains(stat, []byte(") Z "))
}

func (r *rig) awaitGone(pid int) {
	r.t.Helper()
	r.await(fmt.Sprintf("process %d to end", pid), func() bool { return !alive(pid) })
}

func (r *rig) wantText(got, want string) {
	r.t.Helper()
	if got != want {
		r.t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

// untilGo is a line of shell that waits for the file "go".
const untilGo = "until [ -e go ]; do sleep 0.02; done"
