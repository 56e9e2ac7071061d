package relayd

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/sluice-hpc/sluice/internal/bus/bustest"
	"github.com/sluice-hpc/sluice/internal/identity"
	"github.com/sluice-hpc/sluice/internal/locate"
	"github.com/sluice-hpc/sluice/internal/relay"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/stepio"
)

const (
	patience = time.Minute
	nobody   = 65534
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// start runs a relay, and a service that answers every request with the subject that it came on.
func start(t *testing.T) *bustest.Bus {
	b := bustest.Start(t)
	service := b.Service(t)
	must(service.Subscribe("sluice.api.>", func(msg *nats.Msg) { _ = msg.Respond([]byte(msg.Subject)) }))
	must(service.RTT())
	go func() {
		_ = Serve(t.Context(), []string{locate.EnvURL + "=" + b.URL, locate.EnvSocket + "=" + b.Socket})
	}()
	return b
}

func dial(b *bustest.Bus) (*relay.Conn, error) {
	conn, err := relay.Dial(b.Socket)
	if err != nil {
		return nil, err
	}
	if _, err = conn.Greeting(b.URL); err != nil {
		_ = conn.Close()
	}
	return conn, err
}

// join dials as uid. It tries again, since a busy machine can make the greeting late.
func join(t *testing.T, b *bustest.Bus, uid int) *relay.Conn {
	t.Helper()
	joined := make(chan *relay.Conn, 1)
	go func() {
		defer close(joined)
		runtime.LockOSThread() // The thread has another uid, so it ends with the goroutine.
		if _, _, errno := syscall.RawSyscall(syscall.SYS_SETRESUID, ^uintptr(0), uintptr(uid), ^uintptr(0)); errno != 0 {
			return
		}
		for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
			if conn, err := dial(b); err == nil {
				joined <- conn
				return
			}
		}
	}()
	conn := <-joined
	if conn == nil {
		t.Fatalf("uid %d could not join the relay", uid)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func checkSpeaksAs(t *testing.T, conn *relay.Conn, uid int) {
	t.Helper()
	want := api.RequestSubject(must(identity.LookupUID(uint32(uid))).Name, api.OpPing)
	if got, err := conn.Ask(relay.Request{Op: api.OpPing}); string(got) != want {
		t.Errorf("the request came on %q (%v), want %q", got, err, want)
	}
}

func TestEachUserSpeaksAsThemselves(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("acting as two users needs root")
	}
	b := start(t)
	for _, dir := range []string{filepath.Dir(b.Socket), filepath.Dir(filepath.Dir(b.Socket))} {
		if err := os.Chmod(dir, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	root, other := join(t, b, 0), join(t, b, nobody)
	checkSpeaksAs(t, root, 0)
	checkSpeaksAs(t, other, nobody)
	checkSpeaksAs(t, root, 0)
}

func TestAReplyAskedAheadGoesOnlyToTheSameRequest(t *testing.T) {
	b := start(t)
	for _, ahead := range []api.Op{api.OpPing, api.OpJobs} {
		conn := join(t, b, os.Getuid())
		if err := conn.AskAhead(relay.Request{Op: ahead}); err != nil {
			t.Fatal(err)
		}
		checkSpeaksAs(t, conn, os.Getuid())
		want := api.RequestSubject(must(identity.LookupUID(uint32(os.Getuid()))).Name, api.OpDiag)
		if got, err := conn.Ask(relay.Request{Op: api.OpDiag}); string(got) != want {
			t.Errorf("after %s, the next reply is %q (%v), want %q", ahead, got, err, want)
		}
	}
}

func TestAnOpCannotChangeTheSubject(t *testing.T) {
	b := start(t)
	for _, op := range []api.Op{"bob.ping", "*", ">", "ping x", "ping\r\nPING", ""} {
		if reply, err := join(t, b, os.Getuid()).Ask(relay.Request{Op: op}); err == nil {
			t.Errorf("the op %q was answered with %q", op, reply)
		}
	}
	checkSpeaksAs(t, join(t, b, os.Getuid()), os.Getuid())
}

func TestANodesNameStaysOneToken(t *testing.T) {
	b := start(t)
	conn, user := join(t, b, os.Getuid()), must(identity.LookupUID(uint32(os.Getuid()))).Name
	for _, node := range []string{"n1", "n1.bob", "n1.*", "n1 x\r\nPING"} {
		agent := b.Agent(t, node)
		must(agent.Subscribe(stepio.Subject(node, user, stepio.OpStat), func(msg *nats.Msg) { _ = msg.Respond([]byte(node)) }))
		must(agent.RTT())
		if got, err := conn.Ask(relay.Request{Node: node, Op: stepio.OpStat}); string(got) != node {
			t.Errorf("a request for %q reached %q (%v)", node, got, err)
		}
	}
}

func TestARequestIsPassedOnAfterItsCommandHasGone(t *testing.T) {
	b := start(t)
	service := b.Service(t)
	heard := must(service.SubscribeSync("sluice.api.>"))
	must(service.RTT())
	conn := join(t, b, os.Getuid())
	if err := errors.Join(conn.Tell(relay.Request{Op: api.OpPing, Body: []byte("last words")}), conn.Close()); err != nil {
		t.Fatal(err)
	}
	if got := must(heard.NextMsg(patience)).Data; string(got) != "last words" {
		t.Errorf("the service heard %q", got)
	}
}

func TestUnreadLongRepliesAreBounded(t *testing.T) {
	b := start(t)
	agent, user := b.Agent(t, "n1"), must(identity.LookupUID(uint32(os.Getuid()))).Name
	must(agent.Subscribe(stepio.Subject("n1", user, stepio.OpPull), func(msg *nats.Msg) { _ = msg.Respond(make([]byte, 2<<20)) }))
	must(agent.RTT())
	pull := relay.Request{Node: "n1", Op: stepio.OpPull}
	for range maxLongReplies {
		conn := join(t, b, os.Getuid())
		if err := conn.Tell(pull); err != nil {
			t.Fatal(err)
		}
		must(conn.Read(make([]byte, 1))) // The rest is more than the socket holds.
	}
	if _, err := join(t, b, os.Getuid()).Ask(pull); err == nil {
		t.Error("one more long reply was sent")
	}
	checkSpeaksAs(t, join(t, b, os.Getuid()), os.Getuid())
}

func TestCommandsPastTheLimitAreTurnedAway(t *testing.T) {
	b := start(t)
	var last *relay.Conn
	for range maxSockets {
		last = join(t, b, os.Getuid())
	}
	if _, err := dial(b); err == nil {
		t.Error("one more was let in")
	}
	_ = last.Close()
	checkSpeaksAs(t, join(t, b, os.Getuid()), os.Getuid())
}
