package cluster

import (
	"testing"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/events/eventlog/logtest"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func TestADependencyOnAnEndedJobFollowsARequeueInTheSameFrame(t *testing.T) {
	state := New()
	write := func(_ events.Writer, list ...events.Event) {
		state.Apply(&events.Entry{Position: events.Position{Seq: state.Seq + 1, Nanos: 1e18}, Frame: &events.Frame{Events: list}})
	}
	write(events.Scheduling, logtest.Configured(300))
	logtest.Lives(1, 1, write)
	write(events.Submission, logtest.Submitted(2))
	update := &events.JobUpdated{Job: 2, Spec: logtest.Submitted(2).Spec, NewDependencies: true}
	update.Spec.Dependencies = []api.Dependency{{Kind: api.AfterAny, JobID: 1}}

	write(events.Scheduling, update)
	if !state.Job(2).Queued() || len(state.waiters) > 0 {
		t.Fatalf("job 2 waits for a job that has ended, or leaves %d watches behind", len(state.waiters))
	}
	write(events.Scheduling, update, &events.JobRequeued{Job: 1, Outcome: api.Completed})
	if state.Job(2).Queued() {
		t.Fatal("job 2 does not wait for the requeued job")
	}
	write(events.Scheduling, &events.JobFinished{Job: 1, State: api.Cancelled})
	if !state.Job(2).Queued() {
		t.Error("job 2 still waits, though the requeued job has ended")
	}
}
