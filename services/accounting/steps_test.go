package accounting_test

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/chdb/chdbtest"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// runSteps logs steps of job 1 that each take a second of CPU time, perFrame in each frame.
func (s *site) runSteps(from, count, perFrame int) {
	var frame []events.Event
	for number := from; number < from+count; number++ {
		id := nodeapi.RunID{Job: 1}.ForStep(number)
		frame = append(frame,
			&events.StepCreated{Step: id, Spec: api.StepSpec{Name: "true"}, Shares: []api.Share{{Node: "c1", CPUs: 1, Tasks: 1}}},
			&events.StepEnded{Step: id, Node: "c1", End: nodeapi.RunEnd{Usage: &api.Usage{UserMicros: 1e6}}})
		if len(frame) == 2*perFrame || number == from+count-1 {
			s.append(frame...)
			frame = nil
		}
	}
}

// expectSteps reads all pages of the first attempt at job 1.
func (s *site) expectSteps(want int) {
	s.t.Helper()
	req, count := api.HistoryRequest{Filter: api.JobFilter{IDs: []api.Value{"1"}}, Steps: true, Duplicates: true}, 0
	for more := true; more; more = req.After != "" {
		var reply api.HistoryReply
		s.check(s.call("alice", api.OpHistory, &req, &reply))
		record := reply.Records[0]
		if record.Job.Restarts > 0 {
			break
		}
		if record.Usage.UserMicros != int64(want)*1e6 {
			s.t.Fatalf("the job used %+v after %d steps", record.Usage, want)
		}
		for _, step := range record.Steps {
			if step.StepID == api.BatchStep {
				continue
			}
			if step.StepID != strconv.Itoa(count) || step.State != api.Completed {
				s.t.Fatalf("step %d is %+v", count, step)
			}
			count++
		}
		req.After = reply.Next
	}
	if count != want {
		s.t.Fatalf("got %d steps, want %d", count, want)
	}
}

func siteWithJob(t testing.TB) *site {
	s := newSite(t, api.StoreFlags{})
	s.serve(chdbtest.Start(t, chdbtest.Options(t)).DSN())
	s.append(submitted(1))
	s.append(started(1, 0)...)
	return s
}

func TestEveryStepHasARow(t *testing.T) {
	s, total := siteWithJob(t), 0
	for _, count := range []int{8, 1, 5000} {
		s.runSteps(total, count, 500)
		total += count
		s.expectSteps(total)
	}

	id := nodeapi.RunID{Job: 1}.ForStep(total)
	last := fmt.Sprintf("SELECT state FROM steps WHERE step_id IN ('batch', '%d') ORDER BY step_id", total)
	expect := func(query, want string) {
		t.Helper()
		if got, err := s.sql(query); err != nil || got != want {
			t.Errorf("%s: got %s, %v; want %s", query, got, err, want)
		}
	}
	s.append(&events.StepCreated{Step: id, Shares: []api.Share{{Node: "c1", CPUs: 1, Tasks: 1}}}, &events.JobSuspended{Job: 1})
	expect(last, `["SUSPENDED"] ["SUSPENDED"]`)
	expect("SELECT state, end_time FROM jobs", `["SUSPENDED",null]`)

	// A step that ends in the frame of a requeue belongs to the attempt before it.
	s.append(&events.StepEnded{Step: id, Node: "c1", End: nodeapi.RunEnd{OutOfMemory: true}},
		&events.RunEnded{Run: id.Attempt()}, &events.JobRequeued{Job: 1, Outcome: api.Requeued})
	expect(last, `["OUT_OF_MEMORY"] ["COMPLETED"]`)
	expect("SELECT count(), max(restarts) FROM steps", fmt.Sprintf("[%d,0]", total+2))
}

func TestEveryImportedStepHasARow(t *testing.T) {
	s := newSite(t, api.StoreFlags{})
	s.serve(startEngine(t).DSN())
	s.append(&events.JobsImported{Records: []api.Record{{
		Job:   api.Job{JobID: 7, State: api.Completed, SubmitTime: 1, StartTime: 2, EndTime: 3},
		Steps: []api.Step{{StepID: api.BatchStep}, {StepID: "extern"}, {StepID: "interactive"}, {StepID: "0"}, {StepID: "1"}},
	}}})
	got, err := s.sql("SELECT step_id FROM steps ORDER BY step_id")
	if want := `["0"] ["1"] ["batch"] ["extern"] ["interactive"]`; err != nil || got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

// BenchmarkManySteps times a step's way from the log to sacct. It must not grow with the job.
func BenchmarkManySteps(b *testing.B) {
	for _, count := range []int{4000, 40_000} {
		b.Run(strconv.Itoa(count), func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				s := siteWithJob(b)
				b.StartTimer()
				s.runSteps(0, count, 10)
				s.expectSteps(count)
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*count), "µs/step")
		})
	}
}
