package scheduling_test

import (
	"testing"

	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/services/scheduling"
)

// The end of 1_3 makes the cancel wait a round. Meanwhile 1_1 starts, under an id that it has passed.
func TestACancelReachesATaskThatStartsBehindIt(t *testing.T) {
	w := newWorld(t, twoNodes)
	w.submit(api.JobRequest{Array: "1-5", Hold: true, CPUsPerTask: 4})
	release := func(tasks api.Value) {
		ask(w, "ann", "", scheduling.Control, api.ControlRequest{Action: api.Release, Filter: ids(tasks)})
		w.settle()
	}
	release("1_[2-3]")
	release("1_[1,4]")
	w.end(4, success)
	ask(w, "ann", "", scheduling.Cancel, api.CancelRequest{Filter: ids("1")})
	w.settle()
	for job := range w.state.Jobs() {
		if !job.State.Finished() && !job.Leaving() {
			t.Errorf("task %d is still %s: %s", job.Task, job.State, w.queue())
		}
	}
}

// The end of 1_1 makes the update wait a round. By then the tasks that it has changed have an id that lies ahead.
func TestAnUpdateChangesATaskThatMovesAheadOfItOnce(t *testing.T) {
	w := newWorld(t, twoNodes)
	w.submit(api.JobRequest{Array: "1-5", Time: "60", CPUsPerTask: 4})
	w.end(2, success)
	ask(w, "ann", "", scheduling.UpdateJobs, api.UpdateJobsRequest{Filter: ids("1_[1-4]"), Set: map[string]api.Value{"TimeLimit-": "10"}})
	w.settle()
	for job := range w.state.Jobs() {
		if job.Task >= 2 && job.Task <= 4 && job.Spec.TimeLimit != 50 {
			t.Errorf("task %d has %d minutes", job.Task, job.Spec.TimeLimit)
		}
	}
}

func TestAnUpdateGoesByTheOwnersGroups(t *testing.T) {
	w := newWorld(t, twoNodes)
	w.submit(api.JobRequest{Hold: true})
	ask(w, "root", "", scheduling.UpdateReservation, api.UpdateReservationRequest{Name: "r", Create: true, Set: map[string]api.Value{
		"StartTime": "now", "Duration": "60", "Nodes": "n1", "Groups": "staff",
	}})
	moves := func(callers, owners string) bool {
		ask(w, "root", "", func(asked scheduling.Asked, body *api.UpdateJobsRequest) (scheduling.Request, error) {
			asked.Who.Groups, asked.OwnerGroups = []string{callers}, map[string][]string{"ann": {owners}}
			return scheduling.UpdateJobs(asked, body)
		}, api.UpdateJobsRequest{Filter: ids("1"), Set: map[string]api.Value{"Reservation": "r"}})
		w.settle()
		return w.state.Job(1).Spec.Reservation == "r"
	}
	if outsider, member := moves("staff", "other"), moves("other", "staff"); outsider || !member {
		t.Errorf("an outsider's job moved: %t; a member's: %t", outsider, member)
	}
}
