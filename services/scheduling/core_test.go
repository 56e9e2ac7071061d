package scheduling_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
	"github.com/sluice-hpc/sluice/services/scheduling"
)

var (
	success = nodeapi.RunEnd{}
	failure = nodeapi.RunEnd{Exit: api.Exit{Code: 1}}
	stopped = nodeapi.RunEnd{Exit: api.Exit{Signal: 15}, Stopped: true}
)

func TestAWaitingJobKeepsItsNodesAndBackfillUsesTheGap(t *testing.T) {
	w := newWorld(t, twoNodes)
	w.submit(api.JobRequest{Exclusive: true, Time: "30"})
	w.submit(api.JobRequest{Exclusive: true, Nodes: "2"})
	w.submit(api.JobRequest{Time: "31"})
	w.submit(api.JobRequest{Time: "45", TimeMin: "10"})
	w.expect("1 RUNNING; 2 PENDING Resources; 3 PENDING Priority; 4 PENDING Priority")
	w.propose()
	w.expect("1 RUNNING; 2 PENDING Resources; 3 PENDING Priority; 4 RUNNING")
	if limit := w.state.Job(4).Spec.TimeLimit; limit != 30 {
		t.Errorf("the backfilled job has %d minutes, and the gap is 30", limit)
	}
}

func TestJobsHeldUpByLicencesOrADrainedNodeBlockNobody(t *testing.T) {
	w := newWorld(t, twoNodes+"SchedulerType=sched/builtin\nSchedulerParameters=default_queue_depth=1")
	ask(w, "root", "", scheduling.UpdateNodes, api.UpdateNodesRequest{Nodes: "n2", Set: map[string]api.Value{"State": "DRAIN", "Reason": "fan"}})
	w.submit(api.JobRequest{Licenses: "cad:2"})
	w.submit(api.JobRequest{Licenses: "cad"})
	w.submit(api.JobRequest{Nodelist: "n2"})
	w.submit(api.JobRequest{})
	w.pass(time.Second) // They are more than the main pass looks past, so it takes a full one.
	w.expect("1 RUNNING; 2 PENDING Licenses; 3 PENDING ReqNodeNotAvail, UnavailableNodes:n2; 4 RUNNING")
}

func TestAFreedSlotIsRefilledInTheSameFrame(t *testing.T) {
	w := newWorld(t, twoNodes)
	w.submit(api.JobRequest{Array: "1-3%1"})
	w.end(2, success)
	w.commit(w.decide())
	if got, want := w.queue(), "1_[3%1] PENDING JobArrayTaskLimit; 1_1 COMPLETED; 1_2 RUNNING"; got != want {
		t.Errorf("after one frame the queue is %q, want %q", got, want)
	}
}

func TestAnArrayOfAMillionStaysAFewRecords(t *testing.T) {
	w := newWorld(t, twoNodes)
	w.submit(api.JobRequest{Array: "1-1000000", Hold: true})
	ask(w, "ann", "", scheduling.Cancel, api.CancelRequest{Filter: ids("1_[500001-1000000]", "1_7")})
	w.expect("1_[7,500001-1000000] CANCELLED JobHeldUser; 1_[1-6,8-500000] PENDING JobHeldUser")
	if next := w.submit(api.JobRequest{}); next != 1_000_001 {
		t.Errorf("the next job is %d: it could share an id with a task", next)
	}
}

func TestCorrespondingTasksGoTheirOwnWays(t *testing.T) {
	w := newWorld(t, twoNodes)
	w.submit(api.JobRequest{Array: "1-3"})
	w.submit(api.JobRequest{Array: "1-3", Dependency: "aftercorr:1"})
	w.end(1, success)
	w.end(2, failure)
	w.expect("1_3 COMPLETED; 1_1 FAILED NonZeroExitCode; 1_2 RUNNING; " +
		"4_3 RUNNING; 4_1 PENDING DependencyNeverSatisfied; 4_[2] PENDING Dependency")
}

func TestTimeAloneStartsAndEndsJobs(t *testing.T) {
	w := newWorld(t, twoNodes)
	w.submit(api.JobRequest{Time: "2", Signal: "B:USR1@30"})
	w.submit(api.JobRequest{Dependency: "after:1+1"})
	w.submit(api.JobRequest{Begin: "now+90"})
	w.submit(api.JobRequest{Hold: true, Time: "1", Deadline: "now+150"})
	w.pass(59 * time.Second)
	w.expect("1 RUNNING; 2 PENDING Dependency; 3 PENDING BeginTime; 4 PENDING JobHeldUser")
	w.pass(32 * time.Second)
	w.expect("1 RUNNING; 2 RUNNING; 3 RUNNING; 4 DEADLINE DeadLine")
	if got, want := w.state.Job(1).Run.Signals, []nodeapi.Signal{{Serial: 1, Number: 10, Batch: true}}; !reflect.DeepEqual(got, want) {
		t.Errorf("signals = %v, want %v", got, want)
	}
	w.pass(30 * time.Second)
	w.end(1, stopped)
	w.expect("1 TIMEOUT TimeLimit; 2 RUNNING; 3 RUNNING; 4 DEADLINE DeadLine")
	w.pass(301 * time.Second)
	w.expect("2 RUNNING; 3 RUNNING")
}

func TestFactsThatCross(t *testing.T) {
	cancel := func(w *world) { ask(w, "ann", "", scheduling.Cancel, api.CancelRequest{Filter: ids("1")}) }
	requeue := func(w *world) {
		ask(w, "ann", "", scheduling.Control, api.ControlRequest{Action: api.RequeueHold, Filter: ids("1")})
	}
	for name, c := range map[string]struct {
		order func(*world)
		end   nodeapi.RunEnd
		want  string
	}{
		"a cancel stands against the run's own end":  {cancel, success, "1 CANCELLED"},
		"a requeue stands against the run's failure": {requeue, failure, "1 PENDING job requeued in held state"},
		"a time limit gives way to a script that had ended": {
			func(w *world) { w.pass(2 * time.Hour); w.now = w.now.Add(-time.Hour) }, success, "1 COMPLETED",
		},
		"a cancel stands against a lost node": {cancel, nodeapi.RunEnd{Lost: true}, "1 CANCELLED"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, twoNodes)
			w.submit(api.JobRequest{})
			c.order(w)
			round := w.decide()
			w.end(1, c.end)
			w.commit(round)
			w.expect(c.want)
		})
	}
}

func TestALostNodeRequeuesTheJobsThatAllowIt(t *testing.T) {
	w := newWorld(t, twoNodes)
	w.submit(api.JobRequest{Nodes: "2"})
	w.submit(api.JobRequest{Nodelist: "n2", Requeue: new(false)})
	w.facts(&events.NodeLost{Node: "n2"})
	w.expect("1 COMPLETING; 2 COMPLETING")
	w.end(1, stopped)
	w.end(2, nodeapi.RunEnd{Lost: true})
	w.facts(&events.NodeRegistered{Node: "n2", Returned: true})
	w.expect("1 RUNNING; 2 NODE_FAIL NodeDown")
	w.facts(&events.RunEnded{Run: nodeapi.RunID{Job: 1}}) // The first run's report comes again.
	w.expect("1 RUNNING; 2 NODE_FAIL NodeDown")
}

func TestARetryGetsTheFirstAnswerAndDoesNothing(t *testing.T) {
	w := newWorld(t, twoNodes)
	w.submit(api.JobRequest{})
	signal := api.CancelRequest{Filter: ids("1", "99"), Signal: 10}
	answers := []*answer{ask(w, "ann", "k", scheduling.Cancel, signal), ask(w, "ann", "k", scheduling.Cancel, signal)}
	w.settle()
	w.core = scheduling.Core{}
	answers = append(answers, ask(w, "ann", "k", scheduling.Cancel, signal))
	w.settle()
	want := &api.ChangeReply{Changed: 1, Failures: []api.JobFailure{{JobID: "99", Error: api.ErrInvalidJobID}}}
	for i, got := range answers {
		if !reflect.DeepEqual(got.reply, want) {
			t.Errorf("answer %d = %+v, want %+v", i, got.reply, want)
		}
	}
	if sent := len(w.state.Job(1).Run.Signals); sent != 1 {
		t.Errorf("%d signals were sent", sent)
	}
}

func TestACancelTooLargeForOneFrameFinishes(t *testing.T) {
	w := newWorld(t, twoNodes)
	w.submit(api.JobRequest{Hold: true})
	const more = 20_000
	var many []events.Event
	for id := range uint64(more) {
		many = append(many, &events.JobSubmitted{Job: id + 2, Owner: who("ann").Owner, Spec: w.state.Job(1).Spec.Whole(), Hold: events.HeldByUser})
	}
	w.facts(many...)
	before := w.state.Seq
	got := ask(w, "ann", "k", scheduling.Cancel, api.CancelRequest{Filter: api.JobFilter{Users: []string{"ann"}}})
	w.settle()
	if changed := got.reply.(*api.ChangeReply).Changed; changed != more+1 || w.state.Counts.Pending != 0 || w.state.Seq-before < 2 {
		t.Errorf("%d jobs were cancelled in %d frames, and %d are left", changed, w.state.Seq-before, w.state.Counts.Pending)
	}
}

func TestOnlyOwnersAndAdministratorsChangeThings(t *testing.T) {
	w := newWorld(t, twoNodes)
	w.submit(api.JobRequest{})
	theirs := ask(w, "bob", "", scheduling.Cancel, api.CancelRequest{Filter: ids("1")})
	ask(w, "bob", "", scheduling.Cancel, api.CancelRequest{Filter: api.JobFilter{States: []api.JobState{api.Running}}})
	partition := ask(w, "bob", "", scheduling.UpdatePartition, api.UpdatePartitionRequest{Name: "side", Delete: true})
	w.expect("1 RUNNING")
	if failures := theirs.reply.(*api.ChangeReply).Failures; len(failures) != 1 || failures[0].Error.Code != api.CodeAccessDenied {
		t.Errorf("cancelling another's job gave %+v", failures)
	}
	if !api.HasCode(partition.err, api.CodeAccessDenied) || w.state.Site.Partition("side") == nil {
		t.Errorf("deleting a partition gave %v", partition.err)
	}
}

func TestACircularDependencyIsRefused(t *testing.T) {
	w := newWorld(t, twoNodes)
	w.submit(api.JobRequest{Hold: true})
	w.submit(api.JobRequest{Dependency: "afterok:1"})
	got := ask(w, "ann", "", scheduling.UpdateJobs, api.UpdateJobsRequest{Filter: ids("1"), Set: map[string]api.Value{"Dependency": "afterany:2"}})
	w.settle()
	if failures := got.reply.(*api.ChangeReply).Failures; len(failures) != 1 || failures[0].Error.Code != api.CodeInvalidDependency {
		t.Errorf("failures = %+v", failures)
	}
}

func TestMovingSomeTasksCountsOnlyThoseAgainstLimits(t *testing.T) {
	w := newWorld(t, twoNodes+"AccountingStorageEnforce=limits,qos")
	w.load("QOS - fast:MaxSubmitJobsPerUser=2\nParent - root\nAccount - lab:QOS=normal,fast\nParent - lab\nUser - ann\n")
	w.submit(api.JobRequest{Array: "1-10", Hold: true, Account: "lab"})
	move := func(tasks api.Value) int {
		got := ask(w, "ann", "", scheduling.UpdateJobs, api.UpdateJobsRequest{Filter: ids(tasks), Set: map[string]api.Value{"QOS": "fast"}})
		w.settle()
		return got.reply.(*api.ChangeReply).Changed
	}
	if within, beyond := move("1_[1-2]"), move("1_3"); within != 1 || beyond != 0 {
		t.Errorf("%d records moved within the limit, and %d beyond it", within, beyond)
	}
}

func TestAChangeToNodesThatNoFrameCanHoldIsRefused(t *testing.T) {
	w := newWorld(t, "ClusterName=test\nNodeName=n[1-4200]\nPartitionName=main Nodes=ALL")
	before, text := w.state.Seq, api.Value(strings.Repeat("x", 1024))
	got := ask(w, "root", "k", scheduling.UpdateNodes, api.UpdateNodesRequest{Nodes: "ALL", Set: map[string]api.Value{"Comment": text, "Extra": text}})
	w.settle()
	if !api.HasCode(got.err, api.CodeTooLarge) || w.state.Seq != before {
		t.Errorf("the answer was %v, after %d frames", got.err, w.state.Seq-before)
	}
}

func TestHeterogeneousJobsStopAtAFullFrame(t *testing.T) {
	w := newWorld(t, "ClusterName=test\nSelectTypeParameters=CR_CPU\nMaxJobCount=20000\nNodeName=n CPUs=20000\nPartitionName=main Nodes=n Default=YES")
	w.unchecked = true
	spec := w.state.Job(w.submit(api.JobRequest{Hold: true})).Spec.Whole()
	const parts = 16_000
	var many []events.Event
	for i := range uint64(parts) {
		het := &api.HetPart{JobID: 2 + i - i%2, Offset: int(i % 2), Size: 2}
		many = append(many, &events.JobSubmitted{Job: 2 + i, Owner: who("ann").Owner, Spec: spec, Het: het})
	}
	w.facts(many...)
	before := w.state.Seq
	w.settle()
	if w.state.Counts.Running != parts || w.state.Seq-before < 2 {
		t.Errorf("%d parts started in %d frames", w.state.Counts.Running, w.state.Seq-before)
	}
}

// BenchmarkRefill shows that the work for one ended job does not grow with the queue.
func BenchmarkRefill(b *testing.B) {
	for _, queued := range []int{1000, 100_000} {
		b.Run(fmt.Sprint(queued, "_queued"), func(b *testing.B) {
			w := newWorld(b, twoNodes)
			w.unchecked = true
			for range queued {
				w.submit(api.JobRequest{})
			}
			for oldest := uint64(1); b.Loop(); oldest++ {
				w.end(oldest, success)
				w.submit(api.JobRequest{})
			}
		})
	}
}
