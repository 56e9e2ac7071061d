package writer

import (
	"context"
	"errors"
	"log/slog"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/events/eventlog"
	"github.com/sluice-hpc/sluice/internal/bus/bustest"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/projections/cluster/live"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func openLog(t *testing.T, bus *bustest.Bus) *eventlog.Log {
	t.Helper()
	log, err := eventlog.Open(t.Context(), bus.Log(t), 1)
	if err != nil {
		t.Fatal(err)
	}
	return log
}

// start is one instance of a service, with a fold of its own.
func start(t *testing.T, bus *bustest.Bus) *Writer {
	t.Helper()
	fold, stopped := live.New(openLog(t, bus)), make(chan error)
	go func() { stopped <- fold.Run(t.Context()) }()
	t.Cleanup(func() {
		if err := <-stopped; !errors.Is(err, context.Canceled) {
			t.Error(err)
		}
	})
	w, err := TakeOver(t.Context(), fold, events.Submission, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func (w *Writer) nextJob() (round *Round) {
	w.log.Read(func(state *cluster.State, _ time.Time) {
		round = NewRound(state)
		round.Add(&events.JobSubmitted{Job: state.NextJobID()})
	})
	return round
}

func (w *Writer) expect(t *testing.T, jobs int, seq uint64) {
	t.Helper()
	if err := w.log.Sync(t.Context()); err != nil {
		t.Fatal(err)
	}
	w.log.Read(func(state *cluster.State, _ time.Time) {
		if state.Records() != jobs || state.Seq != seq {
			t.Errorf("%d jobs in %d frames, want %d in %d", state.Records(), state.Seq, jobs, seq)
		}
	})
}

func mustCommit(t *testing.T, w *Writer) {
	t.Helper()
	if err := w.Commit(t.Context(), w.nextJob()); err != nil {
		t.Fatal(err)
	}
}

func TestATakeOverFencesTheOldWriter(t *testing.T) {
	bus := bustest.Start(t)
	old := start(t, bus)
	mustCommit(t, old)
	stale := old.fence.Seal(old.nextJob())

	standby := start(t, bus)
	if _, err := old.log.Append(t.Context(), events.Submission, old.fence.Last, stale); !errors.Is(err, eventlog.ErrFenced) {
		t.Errorf("the log answered a stale writer with %v", err)
	}
	if err := old.Commit(t.Context(), old.nextJob()); !errors.Is(err, ErrDeposed) {
		t.Errorf("the old writer's commit gave %v", err)
	}
	mustCommit(t, standby)
	standby.expect(t, 2, 4)
}

func TestAFrameThatLandedUnansweredIsNotAppendedAgain(t *testing.T) {
	w := start(t, bustest.Start(t))
	round, copied := w.nextJob(), *w.fence
	if _, err := w.log.Append(t.Context(), events.Submission, w.fence.Last, copied.Seal(round)); err != nil {
		t.Fatal(err)
	}
	if err := w.Commit(t.Context(), round); err != nil {
		t.Fatal(err)
	}
	mustCommit(t, w)
	w.expect(t, 2, 3)
}

func TestACommitOutlastsARestartOfTheBus(t *testing.T) {
	bus := bustest.Start(t)
	w := start(t, bus)
	bus.Stop()
	committed := make(chan error)
	go func() { committed <- w.Commit(t.Context(), w.nextJob()) }()
	bus.Restart(t)
	if err := <-committed; err != nil {
		t.Fatal(err)
	}
	w.expect(t, 1, 2)
}

func TestAFollowerStopsAtAGap(t *testing.T) {
	bus := bustest.Start(t)
	w := start(t, bus)
	mustCommit(t, w)
	mustCommit(t, w)
	js, err := jetstream.New(bus.Log(t))
	if err != nil {
		t.Fatal(err)
	}
	stream, err := js.Stream(t.Context(), eventlog.StreamName)
	if err == nil {
		err = stream.Purge(t.Context(), jetstream.WithPurgeSequence(2))
	}
	if err != nil {
		t.Fatal(err)
	}
	if err := live.New(openLog(t, bus)).Run(t.Context()); err == nil || !strings.Contains(err.Error(), "frame 1 is missing") {
		t.Errorf("following a log with a gap gave %v", err)
	}
}

func TestCallersTakeTurnsAndAFloodIsRefused(t *testing.T) {
	inbox := NewInbox[string]()
	err := errors.Join(inbox.Put("ann", 1, "a1"), inbox.Put("ann", 1, "a2"), inbox.Put("ann", 1, "a3"), inbox.Put("bob", 1, "b1"))
	if got := inbox.Take(); err != nil || !reflect.DeepEqual(got, []string{"a1", "b1", "a2", "a3"}) {
		t.Errorf("took %v, %v", got, err)
	}
	for range 5 {
		err = inbox.Put("ann", api.MaxMessageBytes, "flood")
	}
	if other := inbox.Put("bob", 1, "b2"); !api.HasCode(err, api.CodeUnavailable) || other != nil {
		t.Errorf("the flood got %v, and the other caller %v", err, other)
	}
}

func TestAnInboxIsReadyUntilItIsEmpty(t *testing.T) {
	inbox := NewInbox[string]()
	wakes := func() bool {
		select {
		case <-inbox.Ready():
			return true
		default:
			return false
		}
	}
	if err := inbox.Put("ann", 1, "a1"); err != nil || !wakes() {
		t.Fatalf("a request did not wake the service: %v", err)
	}
	// A service that is busy with earlier requests takes nothing when it wakes.
	if !wakes() {
		t.Error("a request still waits, and nothing would wake the service for it")
	}
	if inbox.Take(); wakes() {
		t.Error("an empty inbox is ready")
	}
}
