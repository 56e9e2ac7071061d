package accounting_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func TestFieldsNarrowAList(t *testing.T) {
	s := newSite(t, api.StoreFlags{})
	s.serve(startEngine(t).DSN())
	s.workload()
	want, err := s.history(api.HistoryRequest{})
	s.check(err)
	for i, whole := range want {
		want[i] = api.Record{Job: api.Job{JobID: whole.Job.JobID, State: whole.Job.State, Spec: api.JobSpec{Name: whole.Job.Spec.Name}}}
	}
	got, err := s.history(api.HistoryRequest{Fields: []string{"state", "spec.name"}})
	if diff := cmp.Diff(want, got); err != nil || len(got) == 0 || diff != "" {
		t.Errorf("%d records, %v\n%s", len(got), err, diff)
	}

	inJSON := func(request string) []byte {
		msg, err := s.users["alice"].Request(api.RequestSubject("alice", api.OpHistory), []byte(request), time.Minute)
		s.check(err)
		return msg.Data
	}
	var reply api.HistoryReply
	s.check(json.Unmarshal(inJSON(`{"fields":["state","spec.name"]}`), &reply))
	if diff := cmp.Diff(want, reply.Records); reply.Cluster != "test" || reply.Time == 0 || diff != "" {
		t.Errorf("in JSON: cluster %q at %d\n%s", reply.Cluster, reply.Time, diff)
	}
	for request, want := range map[string]string{
		`{"fields":["state"],"until":1}`: `"records":[]`,
		`{"fields":["spec.nme"]}`:        `unknown field \"spec.nme\"`,
	} {
		if got := string(inJSON(request)); !strings.Contains(got, want) {
			t.Errorf("%s: got %s", request, got)
		}
	}
}

func TestFieldsShowNoPrivateJobs(t *testing.T) {
	s := newSite(t, api.StoreFlags{})
	s.config.Private.Jobs = true
	s.append(&events.Configured{Config: s.config, Digest: "2"}, submitted(1))
	s.serve(startEngine(t).DSN())
	for user, want := range map[string]int{"alice": 1, "bob": 0, "admin": 1} {
		var reply api.HistoryReply
		if err := s.call(user, api.OpHistory, &api.HistoryRequest{Fields: []string{"state"}}, &reply); err != nil || len(reply.Records) != want {
			t.Errorf("%s got %d jobs, %v", user, len(reply.Records), err)
		}
	}
}
