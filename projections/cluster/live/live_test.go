package live

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/events/eventlog"
	"github.com/sluice-hpc/sluice/events/eventlog/logtest"
	"github.com/sluice-hpc/sluice/projections/cluster"
)

const partBytes = 1 << 10

var must = logtest.Must

// startLog has 13 frames, with snapshots after frames 5 and 9.
func startLog(t *testing.T) *logtest.Log {
	log := logtest.Start(t)
	log.Write(events.Scheduling, logtest.Configured(300))
	for id := range uint64(3) {
		if logtest.Lives(1+3*id, 3, log.Write); id < 2 {
			must(t, Save(t.Context(), log.Log, stateAt(t, log, Moment{}), partBytes))
		}
	}
	return log
}

func stateAt(t *testing.T, log *logtest.Log, moment Moment) *cluster.State {
	t.Helper()
	state, err := StateAt(t.Context(), log.Log, moment)
	must(t, err)
	return state
}

// firstFolded runs a fold to the head, and returns the first frame that its watcher saw.
func firstFolded(t *testing.T, log *logtest.Log, fold *Fold) (first uint64) {
	t.Helper()
	fold.Watch(func(state *cluster.State, _ *cluster.Changes) {
		if first == 0 {
			first = state.Seq
		}
	})
	go fold.Run(t.Context()) //nolint:errcheck // It runs until the test ends.
	must(t, fold.Sync(t.Context()))
	fold.Read(func(state *cluster.State, _ time.Time) {
		if state.Position != log.At || state.Counts.Completed != 9 || state.Records() != 9 {
			t.Errorf("the fold is at frame %d, with %+v", state.Seq, state.Counts)
		}
	})
	return first
}

func TestAFoldStartsFromTheLatestSnapshotThatItMayUse(t *testing.T) {
	log := startLog(t)
	log.ArchiveAll(partBytes)
	if first := firstFolded(t, log, New(log.Log)); first != 10 {
		t.Errorf("a fold began with frame %d", first)
	}
	for from, want := range map[uint64]uint64{0: 1, 5: 1, 6: 6, 9: 6, 10: 10} {
		if first := firstFolded(t, log, NewFrom(log.Log, from)); first != want {
			t.Errorf("a fold that must see frame %d began with %d, not %d", from, first, want)
		}
	}
}

func TestAPastStateIsTheSameWithOrWithoutSnapshots(t *testing.T) {
	log := startLog(t)
	replayed, chain := cluster.New(), events.NewChain(events.Position{})
	for stored, err := range log.Frames(t.Context(), 0) {
		must(t, err)
		entry, err := chain.Next(stored)
		must(t, err)
		replayed.Apply(entry)
		want, _ := replayed.Snapshot()
		for _, moment := range []Moment{{Seq: entry.Seq}, {Nanos: entry.Nanos}} {
			if got, err := stateAt(t, log, moment).Snapshot(); err != nil || !bytes.Equal(got, want) {
				t.Errorf("the state at %+v differs (%v)", moment, err)
			}
		}
	}
}

func expectFallback(t *testing.T, log *logtest.Log, wantFirst uint64, wantCause string) {
	t.Helper()
	var report bytes.Buffer
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&report, &slog.HandlerOptions{Level: slog.LevelError})))
	if first := firstFolded(t, log, New(log.Log)); first != wantFirst {
		t.Errorf("the fold began with frame %d", first)
	}
	if text := report.String(); !strings.Contains(text, "SNAPSHOT CANNOT BE USED") || !strings.Contains(text, wantCause) {
		t.Errorf("the report is %q, and should have %q", text, wantCause)
	}
}

func TestADamagedSnapshotIsReportedAndAnEarlierOneUsed(t *testing.T) {
	for name, harm := range logtest.Harms {
		t.Run(name, func(t *testing.T) {
			log := startLog(t)
			parts := log.Subjects(eventlog.SnapshotStream)
			log.Damage(eventlog.SnapshotStream, parts[len(parts)-2], harm)
			expectFallback(t, log, 6, "frame=9")
		})
	}
}

func TestASnapshotOfAnotherLogIsNotBelieved(t *testing.T) {
	log, other := startLog(t), startLog(t)
	must(t, Save(t.Context(), log.Log, stateAt(t, other, Moment{Seq: 12}), partBytes))
	expectFallback(t, log, 10, "another hash at frame 12")
}

func TestNoSnapshotLetsAFoldPastAVersionThatItDoesNotKnow(t *testing.T) {
	log := startLog(t)
	later := stateAt(t, log, Moment{})
	log.Write(events.Scheduling, &events.VersionStarted{Version: events.Version + 1})
	log.Write(events.Node)
	later.Position, later.Version = log.At, events.Version+1
	must(t, Save(t.Context(), log.Log, later, partBytes))
	if err := New(log.Log).Run(t.Context()); !errors.Is(err, events.ErrNewerFormat) || !strings.Contains(err.Error(), "frame 14") {
		t.Errorf("the fold ended with %v", err)
	}
}

func TestATrailingFoldSharesSpecsAndGivesTheSnapshot(t *testing.T) {
	log := startLog(t)
	leader, trailer := New(log.Log), New(log.Log)
	firstFolded(t, log, leader)
	trailer.Trail(leader)
	firstFolded(t, log, trailer)
	log.Write(events.Submission, logtest.Submitted(10))
	must(t, trailer.Sync(t.Context()))
	for _, job := range []uint64{1, 10} { // One is from a snapshot, and one from a frame.
		if spec := leader.lend(job); spec == nil || trailer.lend(job) != spec {
			t.Errorf("job %d has a spec in each fold", job)
		}
	}

	// A state that was folded afresh would lack this mark.
	trailer.Read(func(state *cluster.State, _ time.Time) { state.PayloadsSealed = 77 })
	saved, err := leader.SaveAside(t.Context(), log.Log, partBytes)
	must(t, err)
	if state := stateAt(t, log, Moment{}); saved.Seq != log.At.Seq || state.PayloadsSealed != 77 || state.Records() != 10 {
		t.Errorf("the snapshot %+v is not the trailer's state", saved)
	}
}

func TestASnapshotNeedsNoTrailer(t *testing.T) {
	log := startLog(t)
	leader, trailer := New(log.Log), New(log.Log)
	firstFolded(t, log, leader)
	trailer.Trail(leader)
	ctx, stop := context.WithCancel(t.Context())
	stop()
	_ = trailer.Run(ctx)
	if leader.trailer.Load() != nil {
		t.Fatal("a fold that has ended still trails")
	}
	if saved, err := leader.SaveAside(t.Context(), log.Log, partBytes); err != nil || saved.Seq != log.At.Seq {
		t.Errorf("saved %+v: %v", saved, err)
	}
}
