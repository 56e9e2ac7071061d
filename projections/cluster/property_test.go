package cluster

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"testing"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/events/eventlog/logtest"
	"github.com/sluice-hpc/sluice/internal/policy"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const historyFrames = 150

// replica is a state with a chain of its own. Folds keep pointers into events, so they cannot share them.
type replica struct {
	*State
	chain *events.Chain
}

func newReplica(state *State) replica { return replica{state, events.NewFleetingChain(state.Position)} }

// fold returns the records that accounting would store for the frame.
func (r replica) fold(t testing.TB, stored events.Stored) map[string]api.Record {
	t.Helper()
	entry, err := r.chain.Next(stored)
	logtest.Must(t, err)
	changes, records := r.Apply(entry), map[string]api.Record{}
	for i, closed := range changes.Closed {
		records[fmt.Sprint("closed ", i)] = closed
	}
	for _, job := range changes.Jobs {
		records[fmt.Sprint(job.ID)] = r.Record(job)
	}
	return records
}

func snapshot(t testing.TB, state *State) []byte {
	t.Helper()
	data, err := state.Snapshot()
	logtest.Must(t, err)
	return data
}

func reopened(t testing.TB, state *State) *State {
	t.Helper()
	restored, err := Restore(snapshot(t, state))
	logtest.Must(t, err)
	return restored
}

// foldHistory folds a made-up log three times: twice whole, and once through snapshots.
func foldHistory(t *testing.T, seed uint64, c *comparer) {
	whole, again, resumed := newReplica(New()), newReplica(New()), newReplica(New())
	h := newHistory(seed, whole.State)
	for range historyFrames {
		stored := h.next()
		records := whole.fold(t, stored)
		if err := whole.Check(); err != nil {
			t.Fatalf("after frame %d: %v", stored.Seq, err)
		}
		if !reflect.DeepEqual(records, again.fold(t, stored)) || !bytes.Equal(snapshot(t, whole.State), snapshot(t, again.State)) {
			t.Fatalf("frame %d has two outcomes", stored.Seq)
		}
		if got := resumed.fold(t, stored); !sameRecords(records, got) {
			t.Fatalf("after a snapshot, frame %d changes\n%+v, and not\n%+v", stored.Seq, got, records)
		}
		if !h.rarely() {
			continue
		}
		if found := c.difference(whole.State, resumed.State); found != "" {
			t.Fatalf("a snapshot and the frames up to %d are not the whole replay: State%s", stored.Seq, found)
		}
		resumed = newReplica(reopened(t, whole.State))
		if found := c.difference(whole.State, resumed.State); found != "" {
			t.Fatalf("the snapshot at frame %d loses State%s. Give it a msg tag in records.go, or derive it again in snapshot.go", stored.Seq, found)
		}
	}
}

func sameRecords(a, b map[string]api.Record) bool {
	return maps.EqualFunc(a, b, func(x, y api.Record) bool {
		first, _ := x.MarshalMsg(nil)
		second, _ := y.MarshalMsg(nil)
		return bytes.Equal(first, second)
	})
}

// TestRandomHistories checks that the fold accepts any facts, keeps its totals right, is
// deterministic, and loses nothing in a snapshot. A subtest's name is its seed.
func TestRandomHistories(t *testing.T) {
	const seeds = 60
	c, ran := &comparer{valued: map[string]bool{}}, 0
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			foldHistory(t, seed, c)
			ran++
		})
	}
	for field, valued := range c.valued {
		if !valued && ran == seeds {
			t.Errorf("no history gives %s a value, so a snapshot might lose it unnoticed; extend the inventors in history_test.go", field)
		}
	}
}

func FuzzHistories(f *testing.F) {
	f.Add(uint64(1000))
	f.Fuzz(func(t *testing.T, seed uint64) { foldHistory(t, seed, &comparer{valued: map[string]bool{}}) })
}

func TestHistoriesHaveEveryKindOfEvent(t *testing.T) {
	missing := events.Kinds()
	for _, inventor := range inventors {
		invented := inventor.invent(newHistory(0, New())).Kind()
		missing = slices.DeleteFunc(missing, func(kind string) bool { return kind == invented })
	}
	if len(missing) > 0 {
		t.Errorf("add %v to the inventors in history_test.go", missing)
	}
}

func sampleState(t testing.TB) *State {
	r := newReplica(New())
	for h := newHistory(1, r.State); r.Seq < historyFrames/2; {
		r.fold(t, h.next())
	}
	return r.State
}

func TestASnapshotOfALaterReleaseIsRefused(t *testing.T) {
	state := sampleState(t)
	state.Version = events.Version + 1
	if _, err := Restore(snapshot(t, state)); !errors.Is(err, events.ErrNewerFormat) {
		t.Errorf("a later version of the log gives %v", err)
	}
	if _, err := Restore([]byte{0x91, snapshotFormat + 1}); !errors.Is(err, events.ErrNewerFormat) {
		t.Errorf("a later format gives %v", err)
	}
}

func TestCheckNoticesAWrongTotal(t *testing.T) {
	for name, spoil := range map[string]func(*State){
		"pending jobs": func(s *State) { s.Counts.Pending++ },
		"CPUs":         func(s *State) { s.Nodes[0].Held.CPUs++ },
		"licences":     func(s *State) { s.licensesUsed["cad"]++ },
		"limits": func(s *State) {
			s.ledger.Enrol(policy.Key{QOS: "normal"})
			s.ledger.Holder(policy.HolderID{QOS: "normal"}).Running++
		},
		"names": func(s *State) { s.namesakes.Clear() },
	} {
		state := sampleState(t)
		if spoil(state); state.Check() == nil {
			t.Errorf("a wrong count of %s passes", name)
		}
	}
}
