package reconcile

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/sluice-hpc/sluice/agent/keeper"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// world puts a State among a cluster, a disk and a keeper, any of which may lag or crash.
type world struct {
	t      *testing.T
	random *rand.Rand
	state  *State
	disk   []Record
	asked  []nodeapi.Order

	// The cluster: its live runs, every set of orders that it has sent, and the ends in its log.
	live   map[nodeapi.RunID]nodeapi.Order
	sent   []*nodeapi.Orders
	logged map[nodeapi.RunID]*nodeapi.RunEnd
	jobs   uint64

	// The keeper: its tasks, which are true once ended, and the scripts and steps that it ever ran.
	epoch uint64
	tasks map[nodeapi.RunID]bool
	ran   map[nodeapi.RunID]bool
}

func (w *world) publish() *nodeapi.Orders {
	orders := &nodeapi.Orders{Sequence: uint64(len(w.sent) + 1)}
	for _, id := range slices.SortedFunc(maps.Keys(w.live), compareRuns) {
		order := w.live[id]
		if w.logged[id.Attempt()] != nil {
			order.Stop, order.Launch = nodeapi.StopJobEnded, nil
		}
		orders.Runs = append(orders.Runs, order)
	}
	w.sent = append(w.sent, orders)
	return orders
}

func (w *world) attach() {
	status := keeper.Status{Epoch: w.epoch}
	for id, ended := range w.tasks {
		if ended {
			status.Ended = append(status.Ended, keeper.Outcome{ID: keeper.IDOf(id)})
		} else {
			status.Running = append(status.Running, keeper.IDOf(id))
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
		id := c.ID.RunID()
		switch {
		case c.Start != nil && w.ran[id]:
			w.t.Fatalf("%+v was started twice", id)
		case c.Start != nil:
			w.ran[id], w.tasks[id] = true, false
		case c.Forget && w.logged[id] == nil:
			w.t.Fatalf("%+v was forgotten before its end was logged", id)
		case c.Forget:
			delete(w.tasks, id)
		}
	}
}

func (w *world) sync(replyArrives bool) {
	reports := w.state.Reports()
	for _, report := range reports {
		id := report.RunID
		if order, live := w.live[id]; live && report.Started {
			order.Started, order.Launch = true, nil
			w.live[id] = order
		}
		if report.End != nil && w.logged[id] == nil {
			w.logged[id] = report.End
			delete(w.live, id)
		}
	}
	if reply := w.publish(); replyArrives {
		w.state.Logged(reports, reply)
	}
}

func (w *world) finish(id nodeapi.RunID) {
	if ended, known := w.tasks[id]; known && !ended {
		w.tasks[id] = true
		w.state.Ended([]keeper.Outcome{{ID: keeper.IDOf(id)}})
	}
}

func (w *world) step(keeperDies bool) {
	id := nodeapi.RunID{Job: w.jobs - w.random.Uint64N(min(w.jobs, 4)+1), Part: w.random.IntN(3)}
	switch w.random.IntN(11) {
	case 0:
		w.jobs++
		w.live[nodeapi.RunID{Job: w.jobs}] = launchOrders(0, w.jobs).Runs[0]
		w.state.Ordered(w.publish())
	case 1:
		w.state.Ordered(w.sent[w.random.IntN(len(w.sent))])
	case 2, 3:
		prepareAll(w.state, w.asked)
		w.asked = nil
	case 4, 5:
		w.sync(w.random.IntN(3) > 0)
	case 6:
		w.finish(id)
	case 7:
		if order, live := w.live[id]; live && w.random.IntN(2) == 0 {
			order.Stop, order.Launch = nodeapi.StopCancel, nil
			w.live[id] = order
			w.state.Ordered(w.publish())
		}
	case 8:
		if keeperDies && w.random.IntN(3) == 0 {
			w.epoch++
			maps.DeleteFunc(w.tasks, func(_ nodeapi.RunID, ended bool) bool { return !ended })
			w.attach()
		}
	default:
		if script, live := w.live[id.Attempt()]; live && script.Stop == "" && w.live[id].RunID != id && w.logged[id] == nil {
			w.live[id] = nodeapi.Order{RunID: id, Launch: &nodeapi.Launch{}}
			w.state.Ordered(w.publish())
		}
	}
	w.act(w.random.IntN(6) == 0)
}

func TestEveryRunEndsAndNoneStartsTwice(t *testing.T) {
	for range 200 {
		seed := rand.Uint64()
		w := &world{
			t: t, random: rand.New(rand.NewPCG(seed, 0)), epoch: 1,
			live: map[nodeapi.RunID]nodeapi.Order{}, logged: map[nodeapi.RunID]*nodeapi.RunEnd{}, tasks: map[nodeapi.RunID]bool{}, ran: map[nodeapi.RunID]bool{},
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
		for id := range w.tasks {
			w.finish(id)
		}
		w.sync(true)
		w.act(false)
	}
	if left := w.state.Snapshot().Claims; len(w.live)+len(w.tasks)+len(left) > 0 {
		w.t.Errorf("left over: orders %v, tasks %v, claims %v", w.live, w.tasks, left)
	}
	for id, end := range w.logged {
		// Once its script has been forgotten, a step that a dead keeper ran counts as stopped with its job.
		untraceable := keeperDies && id.Part > 0 && end.Stopped
		if end.Lost && !keeperDies || !end.Lost && end.Stopped == w.ran[id] && !untraceable {
			w.t.Errorf("%+v ended with %+v, and whether it ran is %v", id, end, w.ran[id])
		}
	}
}
