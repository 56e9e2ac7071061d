package client_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice-hpc/sluice/internal/bus/bustest"
	"github.com/sluice-hpc/sluice/internal/identity"
	"github.com/sluice-hpc/sluice/internal/relay"
	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/stepio"
	"github.com/sluice-hpc/sluice/tools/client"
)

// These tests answer requests by hand on a real bus, to make each fault happen at a chosen moment.

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func receive[T any](t *testing.T, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(time.Minute):
		t.Fatal("nothing arrived")
		panic("unreachable")
	}
}

func dial(t *testing.T, b *bustest.Bus, options ...client.Option) (*client.Client, error) {
	t.Helper()
	base := []client.Option{client.WithURL(b.URL), client.WithSocket(b.Socket), client.WithRetry(time.Minute)}
	c, err := client.Connect(t.Context(), append(base, options...)...)
	if err == nil {
		t.Cleanup(c.Close)
	}
	return c, err
}

func TestAChangeIsRetriedWithItsKeyAcrossARestart(t *testing.T) {
	b := bustest.Start(t)
	calls := make(chan *rpc.Call, 10)
	must(rpc.ServeUsers(b.Service(t), api.OpSubmit, func(call *rpc.Call) { calls <- call }))
	next := func() (*rpc.Call, string) {
		var request api.SubmitRequest
		call := receive(t, calls)
		return call, must(&request, call.Decode(&request)).Key
	}
	c := must(dial(t, b))
	request, done := &api.SubmitRequest{}, make(chan error, 1)
	submit := func() { done <- c.Call(t.Context(), api.OpSubmit, request, &api.SubmitReply{}) }

	go submit()
	_, first := next()
	b.Restart(t)
	call, second := next()
	call.Refuse(api.Errorf(api.CodeUnavailable, "starting"))
	call, third := next()
	call.Reply(&api.SubmitReply{})
	if err := receive(t, done); err != nil || first == "" || second != first || third != first {
		t.Errorf("got %v, with the keys %q, %q and %q", err, first, second, third)
	}

	go submit()
	call, another := next()
	call.Refuse(api.ErrAccessDenied)
	if err := receive(t, done); !api.HasCode(err, api.CodeAccessDenied) || another == first {
		t.Errorf("a second call got %v, with the key %q again", err, another)
	}
}

func TestAnOutageEndsInSlurmsWords(t *testing.T) {
	b := bustest.Start(t)
	brief := client.WithRetry(50 * time.Millisecond)
	c := must(dial(t, b, brief))
	_, noService := c.Ping(t.Context())
	b.Stop()
	_, noBus := c.Ping(t.Context())
	_, noConnection := dial(t, b, brief)
	_, noSocket := dial(t, b, brief, client.WithSocket(b.Socket+".gone"))
	for _, err := range []error{noService, noBus, noConnection, noSocket} {
		if !errors.Is(err, client.ErrUnreachable) || err.Error() != "Unable to contact slurm controller (connect failure)" {
			t.Errorf("got %v, from %v", err, errors.Unwrap(err))
		}
	}
	c.Close()
	if _, err := c.Ping(t.Context()); !errors.Is(err, client.ErrClosed) {
		t.Errorf("after Close: got %v", err)
	}
}

func TestSilenceIsATimeout(t *testing.T) {
	t.Parallel()
	b := bustest.Start(t)
	must(rpc.ServeUsers(b.Service(t), api.OpPing, func(*rpc.Call) {}))
	c := must(dial(t, b, client.WithRetry(0)))
	if _, err := c.Ping(t.Context()); !errors.Is(err, client.ErrUnreachable) || err.Error() != "Socket timed out on send/recv operation" {
		t.Errorf("got %v", err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	if _, err := c.Ping(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("past the caller's own deadline: got %v", err)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	b := bustest.Start(t)
	foreign := must(identity.LoadOrCreateKeys(t.TempDir())).UserToken("root", time.Hour)
	for _, c := range []struct{ name, value, want string }{
		{"SLURM_JWT", "nonsense", "not a JWT"},
		{"SLURM_JWT", b.Keys.UserToken("alice", -time.Hour), "has expired"},
		{"SLUICE_TOKEN", foreign, "did not accept the token"},
		{"SLUICE_URL", "nats://127.0.0.1:port", "invalid cluster address"},
		{"SLUICE_RETRY", "-1", "invalid SLUICE_RETRY"},
	} {
		env := map[string]string{"SLUICE_URL": b.URL, "SLUICE_SOCKET": b.Socket}
		env[c.name] = c.value
		_, err := client.Connect(t.Context(), client.WithEnv(func(name string) string { return env[name] }))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.name, err, c.want)
		}
	}
}

func TestWatchSaysWhenItMayHaveMissedChanges(t *testing.T) {
	b := bustest.Start(t)
	c := must(dial(t, b))
	changes := must(c.Watch(t.Context()))
	b.Restart(t)
	if gap := receive(t, changes); len(gap.Changes) != 0 {
		t.Fatalf("got %+v, want a gap", gap)
	}
	if err := b.Service(t).Publish(api.JobChangesSubject(c.User()), []byte(`{"changes": [{"job_id": 7}]}`)); err != nil {
		t.Fatal(err)
	}
	if got := receive(t, changes); len(got.Changes) != 1 || got.Changes[0].JobID != 7 {
		t.Errorf("got %+v", got)
	}
	c.Close()
	if _, open := <-changes; open {
		t.Error("the channel outlived its client")
	}
}

func TestPresenceOutlastsRefusedLogins(t *testing.T) {
	t.Parallel()
	const refusals = 4
	b := bustest.Start(t)
	foreign, accepted := must(identity.LoadOrCreateKeys(t.TempDir())), make(chan struct{}, 1)
	var logins atomic.Int32
	c := must(client.ForUser("alice", func() string {
		if logins.Add(1) <= refusals {
			return foreign.UserToken("alice", time.Hour)
		}
		accepted <- struct{}{}
		return b.Keys.UserToken("alice", time.Hour)
	}, b.URL, nil))
	defer c.Close()
	c.Attend(t.Context())
	receive(t, accepted)
}

func TestCloseEndsACallThatIsWithTheRelay(t *testing.T) {
	b := bustest.Start(t)
	listener := must(net.ListenUnix("unix", &net.UnixAddr{Name: relay.Path(b.Socket), Net: "unix"}))
	defer func() { _ = listener.Close() }()
	connect := client.Begin(client.WithURL(b.URL), client.WithSocket(b.Socket), client.ViaRelay())
	silent := relay.Wrap(must(listener.AcceptUnix()))
	defer func() { _ = silent.Close() }()
	if err := silent.Greet(relay.Greeting{URL: b.URL, User: "alice"}); err != nil {
		t.Fatal(err)
	}
	c, done := must(connect(t.Context())), make(chan error, 1)
	go func() {
		done <- c.AskNode(t.Context(), "n1", stepio.OpStat, &stepio.StatRequest{}, &stepio.StatReply{})
	}()
	must(silent.Next())
	c.Close()
	if err := receive(t, done); !errors.Is(err, client.ErrClosed) {
		t.Errorf("got %v", err)
	}
}

func TestWaitFindsPurgedTasksInHistory(t *testing.T) {
	b := bustest.Start(t)
	task := func(id uint64, state api.JobState) api.Job {
		return api.Job{JobID: id, State: state, Array: &api.ArrayPart{JobID: 1}}
	}
	looks := [][]api.Job{{task(1, api.Running), task(3, api.Failed)}, {task(1, api.Completed)}, nil}
	must(rpc.ServeUsers(b.Service(t), api.OpJobs, func(call *rpc.Call) {
		live := looks[0]
		looks = looks[1:]
		call.Reply(&api.JobsReply{Jobs: live})
	}))
	must(rpc.ServeUsers(b.Service(t), api.OpHistory, func(call *rpc.Call) {
		var request api.HistoryRequest
		if must(&request, call.Decode(&request)).After == "" {
			call.Reply(&api.HistoryReply{Records: []api.Record{{Job: task(1, api.Completed)}}, Next: "more"})
		} else {
			call.Reply(&api.HistoryReply{Records: []api.Record{{Job: task(2, api.Timeout)}}})
		}
	}))
	c := must(dial(t, b))
	for _, want := range [][]api.JobState{{api.Completed, api.Timeout, api.Failed}, {api.Completed, api.Timeout}} {
		var got []api.JobState
		for _, job := range must(c.Wait(t.Context(), 1)) {
			got = append(got, job.State)
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestSubmitAllAccountsForEveryRequestAfterAFailure(t *testing.T) {
	b := bustest.Start(t)
	var requests atomic.Int32
	must(rpc.ServeUsers(b.Service(t), api.OpSubmit, func(call *rpc.Call) {
		var request api.SubmitRequest
		requests.Add(1)
		if must(&request, call.Decode(&request)).Jobs[0].Name == "2" {
			call.Refuse(api.ErrDisabled)
			return
		}
		call.Reply(&api.SubmitReply{Results: make([]api.SubmitResult, len(request.Jobs))})
	}))
	endless := func(yield func(api.JobRequest) bool) {
		for i := 0; yield(api.JobRequest{Name: fmt.Sprint(i)}); {
			i++
		}
	}
	var got []string
	for batch, err := range must(dial(t, b)).SubmitAll(t.Context(), endless, client.Pipeline{Batch: 2, Depth: 3}) {
		got = append(got, fmt.Sprint(batch.First, len(batch.Results), err != nil))
	}
	if want := []string{"0 2 false", "2 0 true", "4 2 false", "6 2 false"}; !slices.Equal(got, want) || int(requests.Load()) != len(want) {
		t.Errorf("%d requests gave %q, want %q", requests.Load(), got, want)
	}
}

// BenchmarkOneCommand is what every command pays: a token, a connection and one round trip.
func BenchmarkOneCommand(b *testing.B) {
	server := bustest.Start(b)
	must(rpc.ServeUsers(server.Service(b), api.OpPing, func(call *rpc.Call) { call.Reply(&api.PingReply{}) }))
	for b.Loop() {
		c := must(client.Connect(b.Context(), client.WithURL(server.URL), client.WithSocket(server.Socket)))
		must(c.Ping(b.Context()))
		c.Close()
	}
}
