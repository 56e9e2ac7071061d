package accounting_test

import (
	"context"
	"errors"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/events/eventlog"
	"github.com/sluice-hpc/sluice/events/payloads"
	"github.com/sluice-hpc/sluice/internal/bus/bustest"
	"github.com/sluice-hpc/sluice/internal/jobref"
	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/internal/slurmconf"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
	"github.com/sluice-hpc/sluice/services/accounting"
)

// site is a real bus and log. The test writes the frames that other services would.
type site struct {
	t     testing.TB
	bus   *bustest.Bus
	log   *eventlog.Log
	store *payloads.Store
	users map[string]*nats.Conn
	last  uint64
	// config is the first that was logged.
	config api.Config
}

func newSite(t testing.TB, storeFlags api.StoreFlags) *site {
	s := &site{t: t, bus: bustest.Start(t), users: map[string]*nats.Conn{}}
	for _, name := range []string{"alice", "bob", "admin"} {
		s.users[name] = s.bus.User(t, name)
	}
	var logErr, storeErr error
	s.log, logErr = eventlog.Open(t.Context(), s.bus.Log(t), 1)
	s.store, storeErr = payloads.Open(t.Context(), s.bus.Log(t), 1)
	config, err := slurmconf.Parse("ClusterName=test\nNodeName=c1 CPUs=64\nPartitionName=main Nodes=c1 Default=YES\n")
	s.check(errors.Join(logErr, storeErr, err))
	config.Admins, config.Store = []string{"admin"}, storeFlags
	s.config = *config
	s.append(&events.Configured{Config: s.config, Digest: "1"})
	return s
}

func (s *site) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) append(facts ...events.Event) {
	var frame events.Builder
	frame.Add(facts...)
	var err error
	s.last, err = s.log.Append(s.t.Context(), events.Scheduling, s.last, frame.Encode(events.Header{Writer: events.Scheduling, Term: 1}))
	s.check(err)
}

// serve runs the service until stop is called or the test ends.
func (s *site) serve(dsn string) (stop func()) {
	ctx, cancel := context.WithCancel(s.t.Context())
	ready := make(chan struct{})
	options := accounting.Options{
		Conn: s.bus.Service(s.t), LogConn: s.bus.Log(s.t), Log: s.log, Payloads: s.store, DSN: dsn, Unavailable: "install npm",
		Logger: slog.New(slog.NewTextHandler(s.t.Output(), nil)), Ready: func() { close(ready) },
	}
	var running sync.WaitGroup
	running.Go(func() {
		if err := accounting.Run(ctx, options); err != nil {
			s.t.Error(err)
		}
	})
	stop = func() { cancel(); running.Wait(); _ = options.Conn.Flush() }
	s.t.Cleanup(stop)
	<-ready
	return stop
}

func (s *site) await(what string, done func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (s *site) call(user string, op api.Op, request, reply rpc.Message) error {
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Minute)
	defer cancel()
	return rpc.Request(ctx, s.users[user], api.RequestSubject(user, op), request, reply)
}

func (s *site) history(req api.HistoryRequest) ([]api.Record, error) {
	var reply api.HistoryReply
	err := s.call("alice", api.OpHistory, &req, &reply)
	return reply.Records, err
}

// expect checks every attempt at one job or array, and its steps.
func (s *site) expect(id uint64, want string) {
	s.t.Helper()
	ids := []api.Value{api.Value(strconv.FormatUint(id, 10))}
	records, err := s.history(api.HistoryRequest{Filter: api.JobFilter{IDs: ids}, Duplicates: true, Steps: true})
	var lines []string
	for _, record := range records {
		line := jobref.Format(&record.Job) + " " + string(record.Job.State)
		for _, step := range record.Steps {
			line += "/" + string(step.State)
		}
		lines = append(lines, line)
	}
	if got := strings.Join(lines, ", "); err != nil || got != want {
		s.t.Fatalf("job %d: got %q, %v; want %q", id, got, err, want)
	}
}

func (s *site) sql(query string) (string, error) {
	var reply api.SQLReply
	err := s.call("admin", api.OpSQL, &api.SQLRequest{Query: query}, &reply)
	return strings.Join(reply.Rows, " "), err
}

func submitted(id uint64) *events.JobSubmitted {
	return &events.JobSubmitted{
		Job: id, Owner: api.Owner{User: "alice", UID: 1001},
		Spec: api.JobSpec{Name: "align", Comment: "a note", Partitions: []string{"main"}, TimeLimit: 10},
	}
}

func started(id uint64, run int) []events.Event {
	return []events.Event{
		&events.JobAllocated{Job: id, Partition: "main", Shares: []api.Share{{Node: "c1", CPUs: 1}}},
		&events.RunStarted{Run: nodeapi.RunID{Job: id, Run: run}},
	}
}

func completed(id uint64, run int) []events.Event {
	return []events.Event{
		&events.RunEnded{Run: nodeapi.RunID{Job: id, Run: run}, End: nodeapi.RunEnd{Usage: &api.Usage{UserMicros: 1_500_000}}},
		&events.JobFinished{Job: id, State: api.Completed},
	}
}
