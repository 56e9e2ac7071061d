package reconcile

import (
	"bytes"
	"encoding/hex"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/tinylib/msgp/msgp"

	"github.com/sluice-hpc/sluice/agent/journal"
	"github.com/sluice-hpc/sluice/agent/keeper"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// goldenJournal is format 1. Agents must read it for ever.
const goldenJournal = "534c554943452d4a4f55524e414c0a01" + "68000000dde21d65" + // header; length and checksum
	"83a873657175656e6365cd012ca6636c61696d739282a672756e5f696482a36a6f6229a372756e01a565706f63680782a672756e" +
	"5f696481a36a6f622aa3656e6483a474696d6509a46578697480a773746f70706564c3a9666f72676f7474656e9181a36a6f6228"

func TestJournalBytes(t *testing.T) {
	want := Record{
		Sequence: 300,
		Claims: []Claim{
			{RunID: nodeapi.RunID{Job: 41, Run: 1}, Epoch: 7},
			{RunID: nodeapi.RunID{Job: 42}, End: &nodeapi.RunEnd{Time: 9, Stopped: true}},
		},
		Forgotten: []nodeapi.RunID{{Job: 40}},
	}
	path := filepath.Join(t.TempDir(), "journal")
	j, err := journal.Create(path, func() msgp.Marshaler { return &want })
	if err != nil || j.Close() != nil {
		t.Fatal(err)
	}
	written, _ := os.ReadFile(path)
	if got := hex.EncodeToString(bytes.TrimRight(written, "\x00")); got != goldenJournal {
		t.Errorf("the journal's bytes are now\n%s", got)
	}
	if got, err := journal.Read[Record](path); err != nil || !cmp.Equal(got, []Record{want}) {
		t.Errorf("read %+v, %v", got, err)
	}
}

func TestAReplyFromADeposedInstanceLogsNothing(t *testing.T) {
	id := nodeapi.RunID{Job: 1}
	s := Restore("n1", []Record{{Sequence: 5, Claims: []Claim{{RunID: id, End: &nodeapi.RunEnd{Stopped: true}}}}})
	for _, reply := range []*nodeapi.Orders{launchOrders(4), launchOrders(6, 1), launchOrders(4)} {
		if s.Logged(s.Reports(), reply); len(s.Reports()) != 1 {
			t.Fatalf("the run's end counts as logged after %+v", reply)
		}
	}
	if s.Logged(s.Reports(), launchOrders(7)); len(s.Reports()) != 0 {
		t.Error("the run's end is reported although the orders no longer list it")
	}
}

func launchOrders(sequence uint64, jobs ...uint64) *nodeapi.Orders {
	orders := &nodeapi.Orders{Sequence: sequence}
	for _, job := range jobs {
		orders.Runs = append(orders.Runs, nodeapi.Order{RunID: nodeapi.RunID{Job: job}, Launch: &nodeapi.Launch{}})
	}
	return orders
}

func restored(records []Record, epoch uint64, orders *nodeapi.Orders) *State {
	s := Restore("n1", records)
	s.Attached(keeper.Status{Epoch: epoch}, 0)
	s.Ordered(orders)
	return s
}

func prepareAll(s *State, orders []nodeapi.Order) {
	for _, order := range orders {
		s.Prepared([]Preparation{{RunID: order.RunID, Spec: &keeper.Spec{}}})
	}
}

func TestCrashBetweenClaimAndStart(t *testing.T) {
	s := restored(nil, 1, launchOrders(5, 1, 2))
	prepareAll(s, s.Decide(time.Time{}, false).Prepare)
	actions := s.Decide(time.Time{}, false)
	if len(actions.Record.Claims) != 2 || len(actions.Commands) != 2 {
		t.Fatalf("two launches gave %+v", actions)
	}
	records := []Record{*actions.Record}

	if got := restored(records, 1, launchOrders(5, 1, 2)).Decide(time.Time{}, false); len(got.Prepare) != 2 {
		t.Errorf("runs that the same keeper never saw gave %+v", got)
	}
	if got := restored(records, 1, launchOrders(4, 3)).Decide(time.Time{}, false); len(got.Prepare) != 0 {
		t.Errorf("stale orders gave %+v", got)
	}
	s = restored(records, 2, launchOrders(5, 1, 2))
	if got, reports := s.Decide(time.Time{}, false), s.Reports(); len(got.Prepare) != 0 || len(reports) != 2 || !reports[0].End.Lost {
		t.Errorf("runs that a dead keeper may have started gave %+v and %+v", got, reports)
	}
}

func TestUnknownRunsAreEndedNotStarted(t *testing.T) {
	orders := launchOrders(1, 1, 2)
	orders.Runs[0].Started, orders.Runs[1].Stop = true, nodeapi.StopCancel
	s := restored(nil, 1, orders)
	actions := s.Decide(time.Unix(9, 0), false)
	want := []nodeapi.Report{
		{RunID: nodeapi.RunID{Job: 1}, End: &nodeapi.RunEnd{Time: 9, Lost: true}},
		{RunID: nodeapi.RunID{Job: 2}, End: &nodeapi.RunEnd{Time: 9, Stopped: true}},
	}
	if diff := cmp.Diff(want, s.Reports()); diff != "" || len(actions.Prepare)+len(actions.Commands) > 0 {
		t.Errorf("got %+v, and reports that differ:\n%s", actions, diff)
	}
}

func TestAStepBesideItsScriptIsNotWrittenAndStartsOnce(t *testing.T) {
	script := nodeapi.RunID{Job: 1}
	orders := launchOrders(5, 1)
	orders.Runs = append(orders.Runs, nodeapi.Order{RunID: script.ForStep(0), Launch: &nodeapi.Launch{}})
	disk := []Record{{Sequence: 4, Claims: []Claim{{RunID: script, Epoch: 1}}}}
	restart := func(status keeper.Status) (*State, Actions) {
		s := Restore("n1", disk)
		s.Attached(status, 0)
		s.Ordered(orders)
		prepareAll(s, s.Decide(time.Time{}, false).Prepare)
		return s, s.Decide(time.Time{}, false)
	}
	running := []keeper.ID{keeper.IDOf(script)}
	if _, got := restart(keeper.Status{Epoch: 1, Running: running}); got.Record != nil || len(got.Commands) != 1 {
		t.Errorf("a new step gave %+v", got)
	}
	if _, got := restart(keeper.Status{Epoch: 1, Running: append(running, keeper.IDOf(script.ForStep(0)))}); len(got.Commands) != 0 {
		t.Errorf("a step that the keeper has gave %+v", got)
	}
	s, got := restart(keeper.Status{Epoch: 2})
	if reports := s.Reports(); len(got.Commands) != 0 || len(reports) != 2 || !reports[1].End.Lost {
		t.Errorf("a step that a dead keeper may have started gave %+v and %+v", got, reports)
	}
}
