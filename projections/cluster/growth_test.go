package cluster

import (
	"runtime"
	"testing"
	"time"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/events/eventlog/logtest"
)

// busyLog is the lives of some jobs, a hundred to a frame and a thousand a second, with Slurm's MinJobAge.
func busyLog(jobs int) (log []events.Stored, facts int) {
	var at events.Position
	write := func(writer events.Writer, list ...events.Event) {
		var frame events.Builder
		frame.Add(list...)
		stored := events.Stored{
			Seq: at.Seq + 1, Nanos: max(at.Nanos, 1e18) + int64(25*time.Millisecond),
			Data: frame.Encode(events.Header{Writer: writer, Seen: at.Seq, SeenHash: at.Hash}),
		}
		log, facts, at = append(log, stored), facts+len(list), at.After(stored)
	}
	write(events.Scheduling, logtest.Configured(300))
	for first := 1; first <= jobs; first += 100 {
		logtest.Lives(uint64(first), 100, write)
	}
	return log, facts
}

func replay(t testing.TB, log []events.Stored) *State {
	r := newReplica(New())
	for _, stored := range log {
		entry, err := r.chain.Next(stored)
		logtest.Must(t, err)
		r.Apply(entry)
	}
	return r.State
}

func TestAStateDoesNotGrowWithItsHistory(t *testing.T) {
	sizeAfter := func(jobs int) int {
		log, _ := busyLog(jobs)
		r := newReplica(replay(t, log))
		r.fold(t, events.Stored{Seq: r.Seq + 1, Nanos: r.Nanos + int64(time.Hour), Data: new(events.Builder).Encode(events.Header{Seen: r.Seq, SeenHash: r.Hash})})
		if held := r.Records() + r.timers.Len() + r.ended.Len() + r.namesakes.Len() + r.duties.Len() + len(r.waiters) + len(r.arrays); held > 0 {
			t.Errorf("%d things are left of %d jobs", held, jobs)
		}
		return len(snapshot(t, r.State))
	}
	if few, many := sizeAfter(100), sizeAfter(5000); many > few+20 { // Larger numbers take more bytes.
		t.Errorf("a snapshot has %d bytes after a few jobs, and %d after many", few, many)
	}
}

func TestABurstPushesTheOldestFinishedJobsOutEarly(t *testing.T) {
	state := New()
	write := func(_ events.Writer, list ...events.Event) {
		state.Apply(&events.Entry{Position: events.Position{Seq: state.Seq + 1, Nanos: 1e18}, Frame: &events.Frame{Events: list}})
	}
	write(events.Scheduling, logtest.Configured(300))
	write(events.Submission, logtest.Submitted(1))
	for first := 2; first < minKeptFinished+1000; first += 1000 {
		logtest.Lives(uint64(first), 1000, write)
	}
	if state.Records() != 1+minKeptFinished || state.Job(1) == nil || state.Job(1001) != nil || state.Job(1002) == nil {
		t.Errorf("%d records are in memory, or the wrong ones", state.Records())
	}
}

// BenchmarkReplay checks, decodes and folds the log of a million jobs, on one thread.
func BenchmarkReplay(b *testing.B) {
	log, facts := busyLog(1_000_000)
	runtime.GC()
	for b.Loop() {
		if state := replay(b, log); state.Counts.Completed != 1_000_000 {
			b.Fatalf("the totals are %+v", state.Counts)
		}
	}
	b.ReportMetric(float64(b.N*facts)/b.Elapsed().Seconds(), "events/s")
}
