package reconcile

import (
	"bytes"
	"encoding/hex"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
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

// world puts a State among a cluster, a disk and a keeper, any of which may lag or crash.
type world struct {
	t      *testing.T
	random *rand.Rand
	state  *State
	disk   []Record
	asked  []nodeapi.Order

	// The cluster: its live runs, every set of orders that it has sent, and the ends in its log.
	live   map[uint64]nodeapi.Order
	sent   []*nodeapi.Orders
	logged map[uint64]*nodeapi.RunEnd
	jobs   uint64

	// The keeper: its tasks, which are true once ended, and the jobs whose scripts it ever ran.
	epoch uint64
	tasks map[uint64]bool
	ran   map[uint64]bool
}

func (w *world) publish() *nodeapi.Orders {
	orders := &nodeapi.Orders{Sequence: uint64(len(w.sent) + 1)}
	for _, job := range slices.Sorted(maps.Keys(w.live)) {
		orders.Runs = append(orders.Runs, w.live[job])
	}
	w.sent = append(w.sent, orders)
	return orders
}

func (w *world) attach() {
	status := keeper.Status{Epoch: w.epoch}
	for job, ended := range w.tasks {
		if ended {
			status.Ended = append(status.Ended, keeper.Outcome{ID: keeper.ID{Job: job}})
		} else {
			status.Running = append(status.Running, keeper.ID{Job: job})
		}
	}
	w.state.Attached(status, 0)
}

func (w *world) restartAgent() {
	w.state, w.asked = Restore("n1", w.disk), nil
	w.attach()
	w.disk = []Record{*w.state.Snapshot()}
}

// act carries out a decision. With crash, the agent dies somewhere along the way.
func (w *world) act(crash bool) {
	actions := w.state.Decide(time.Time{}, w.random.IntN(2) == 0)
	w.asked = append(w.asked, actions.Prepare...)
	steps := 1 + len(actions.Commands)
	if crash {
		steps = w.random.IntN(steps + 1)
		defer w.restartAgent()
	}
	if steps > 0 && actions.Record != nil {
		w.disk = append(w.disk, *actions.Record)
	}
	for _, c := range actions.Commands[:max(0, steps-1)] {
		job := c.ID.Job
		switch {
		case c.Start != nil && w.ran[job]:
			w.t.Fatalf("job %d was started twice", job)
		case c.Start != nil:
			w.ran[job], w.tasks[job] = true, false
		case c.Forget && w.logged[job] == nil:
			w.t.Fatalf("job %d was forgotten before its end was logged", job)
		case c.Forget:
			delete(w.tasks, job)
		}
	}
}

func (w *world) sync(replyArrives bool) {
	reports := w.state.Reports()
	for _, report := range reports {
		job := report.RunID.Job
		if order, live := w.live[job]; live && report.Started {
			order.Started, order.Launch = true, nil
			w.live[job] = order
		}
		if report.End != nil && w.logged[job] == nil {
			w.logged[job] = report.End
			delete(w.live, job)
		}
	}
	if reply := w.publish(); replyArrives {
		w.state.Logged(reports, reply)
	}
}

func (w *world) finish(job uint64) {
	if ended, known := w.tasks[job]; known && !ended {
		w.tasks[job] = true
		w.state.Ended([]keeper.Outcome{{ID: keeper.ID{Job: job}}})
	}
}

func (w *world) step(keeperDies bool) {
	job := w.jobs - w.random.Uint64N(min(w.jobs, 4)+1)
	switch w.random.IntN(9) {
	case 0:
		w.jobs++
		w.live[w.jobs] = launchOrders(0, w.jobs).Runs[0]
		w.state.Ordered(w.publish())
	case 1:
		w.state.Ordered(w.sent[w.random.IntN(len(w.sent))])
	case 2, 3:
		prepareAll(w.state, w.asked)
		w.asked = nil
	case 4, 5:
		w.sync(w.random.IntN(3) > 0)
	case 6:
		w.finish(job)
	case 7:
		if order, live := w.live[job]; live && w.random.IntN(2) == 0 {
			order.Stop, order.Launch = nodeapi.StopCancel, nil
			w.live[job] = order
			w.state.Ordered(w.publish())
		}
	case 8:
		if keeperDies && w.random.IntN(3) == 0 {
			w.epoch++
			maps.DeleteFunc(w.tasks, func(_ uint64, ended bool) bool { return !ended })
			w.attach()
		}
	}
	w.act(w.random.IntN(6) == 0)
}

func TestEveryRunEndsAndNoneStartsTwice(t *testing.T) {
	for range 200 {
		seed := rand.Uint64()
		w := &world{
			t: t, random: rand.New(rand.NewPCG(seed, 0)), epoch: 1,
			live: map[uint64]nodeapi.Order{}, logged: map[uint64]*nodeapi.RunEnd{}, tasks: map[uint64]bool{}, ran: map[uint64]bool{},
		}
		w.check(seed)
	}
}

func (w *world) check(seed uint64) {
	defer func() {
		if w.t.Failed() {
			w.t.Fatalf("seed %d", seed)
		}
	}()
	keeperDies := seed%2 == 0
	w.publish()
	w.restartAgent()
	for range 300 {
		w.step(keeperDies)
	}
	for range 50 {
		prepareAll(w.state, w.asked)
		w.asked = nil
		for job := range w.tasks {
			w.finish(job)
		}
		w.sync(true)
		w.act(false)
	}
	if left := w.state.Snapshot().Claims; len(w.live)+len(w.tasks)+len(left) > 0 {
		w.t.Errorf("left over: orders %v, tasks %v, claims %v", w.live, w.tasks, left)
	}
	for job, end := range w.logged {
		if end.Lost && !keeperDies || !end.Lost && end.Stopped == w.ran[job] {
			w.t.Errorf("job %d ended with %+v, and whether it ran is %v", job, end, w.ran[job])
		}
	}
}
