package archive

import (
	"slices"
	"testing"

	"github.com/sluice-hpc/sluice/events/eventlog"
)

func TestWhenASnapshotIsDue(t *testing.T) {
	const segment = 100
	archived := []eventlog.Span{{First: 1, Last: 10}, {First: 11, Last: 20}, {First: 21, Last: 30}}
	for name, c := range map[string]struct {
		last    eventlog.Snapshot
		records int
		want    bool
	}{
		"the log has grown":               {eventlog.Snapshot{Seq: 15, Bytes: 50}, 0, true},
		"it has hardly grown":             {eventlog.Snapshot{Seq: 25, Bytes: 50}, 0, false},
		"the last one was never finished": {eventlog.Snapshot{Seq: 25, Unfinished: true}, 0, true},
		"the state outweighs the growth":  {eventlog.Snapshot{Seq: 5, Bytes: 900, Records: 90}, 60, false},
		"a large state has halved":        {eventlog.Snapshot{Seq: 30, Bytes: 900, Records: 90}, 40, true},
	} {
		if got := snapshotDue([]eventlog.Snapshot{c.last}, archived, c.records, segment); got != c.want {
			t.Errorf("%s: %t", name, got)
		}
	}
}

func TestSnapshotsThinOutWithAge(t *testing.T) {
	kept := []eventlog.Snapshot{{Seq: 1, Unfinished: true}}
	for seq := uint64(10); seq <= 100_000; seq += 10 {
		kept = append(kept, eventlog.Snapshot{Seq: seq})
		dropped := surplus(kept)
		kept = slices.DeleteFunc(kept, func(s eventlog.Snapshot) bool { return slices.Contains(dropped, s) })
	}
	if len(kept) > 40 || kept[0].Unfinished || kept[len(kept)-2].Seq != 99_990 {
		t.Fatalf("of 10,000 snapshots these are kept: %v", kept)
	}
	var before uint64
	for _, snapshot := range kept {
		if gap := snapshot.Seq - before; gap > max(10, (100_000-snapshot.Seq)/2) {
			t.Errorf("%d frames have no snapshot before frame %d", gap, snapshot.Seq)
		}
		before = snapshot.Seq
	}
}
