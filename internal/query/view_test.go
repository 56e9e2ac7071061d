package query

import (
	"errors"
	"slices"
	"testing"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/audit/audittest"
	"github.com/sluice-hpc/sluice/internal/policy"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// twoJobs has ann's job 1 running on n1, and bob's job 2 waiting.
func twoJobs(t *testing.T) View {
	t.Helper()
	state, chain := cluster.New(), events.NewChain(events.Position{})
	log := audittest.New(t).Add(audittest.Submit(1, "ann"), audittest.Submit(2, "bob")).Add(audittest.Allocate(1, "n1", 4))
	for _, stored := range log.Frames {
		entry, err := chain.Next(stored)
		if err != nil {
			t.Fatal(err)
		}
		state.Apply(entry)
	}
	return View{State: state, Now: state.Now()}
}

func TestThePlanCountsOnlyForJobsThatStillWait(t *testing.T) {
	view := twoJobs(t)
	soon := view.Now + 60
	view.Plan = slices.Values([]*Start{{1, soon, []string{"n2"}}, {2, soon, []string{"n1"}}})
	reply, err := view.Jobs(&api.JobsRequest{})
	if err != nil || len(reply.Jobs) != 2 {
		t.Fatalf("got %+v, %v", reply, err)
	}
	if running, waiting := reply.Jobs[0], reply.Jobs[1]; running.PlannedNodes != "" || waiting.PlannedNodes != "n1" || waiting.StartTime != soon {
		t.Errorf("got %+v", reply.Jobs)
	}
	if idle := view.Cluster(&api.ClusterRequest{Nodes: true}).Nodes[1]; slices.Contains(idle.Flags, api.FlagPlanned) {
		t.Errorf("%s is planned for a job that runs elsewhere", idle.Config.Name)
	}
}

func TestAScriptIsForItsOwnerAndAdministrators(t *testing.T) {
	view := twoJobs(t)
	for _, c := range []struct {
		viewer Viewer
		job    api.Value
		want   error
	}{
		{Viewer{Rights: policy.Rights{User: "ann"}}, "1", nil},
		{Viewer{Rights: policy.Rights{User: "ann"}}, "2", api.ErrAccessDenied},
		{Viewer{Rights: policy.Rights{User: "root", Level: api.Administrator}}, "2", nil},
		{Viewer{Rights: policy.Rights{User: "root", Level: api.Administrator}}, "3", api.ErrInvalidJobID},
	} {
		view.Viewer = c.viewer
		if _, err := view.ScriptOf(c.job); !errors.Is(err, c.want) {
			t.Errorf("%s, job %s: got %v, want %v", c.viewer.User, c.job, err, c.want)
		}
	}
}

func TestTheQueueTakesOnlyTheOrdersThatItNames(t *testing.T) {
	view := twoJobs(t)
	for order, known := range map[string]bool{"": true, "id": true, "-id": true, "-cpus": true, "-": false, "idcpus": false, "name": false} {
		if _, err := view.Rank(&api.QueueRequest{Order: order}); (err == nil) != known {
			t.Errorf("order %q: got %v", order, err)
		}
	}
}
