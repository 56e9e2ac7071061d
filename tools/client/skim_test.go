package client_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-hpc/sluice/internal/bus/bustest"
	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func TestSkimmingLeavesNothingOfEarlierRecords(t *testing.T) {
	want := make([]api.Record, 150)
	for i := range want {
		if want[i].Job.JobID = uint64(i + 1); i%3 == 0 {
			want[i].Job.Reason = "Priority"
		}
	}
	replies := map[string]*api.HistoryReply{
		"": {Next: "a"}, "a": {Records: want[:130], Next: "b"}, "b": {Records: want[130:]},
	}
	b := bustest.Start(t)
	must(rpc.ServeUsers(b.Service(t), api.OpHistory, func(call *rpc.Call) {
		var request api.HistoryRequest
		reply := replies[must(&request, call.Decode(&request)).After]
		reply.Time, reply.Cluster = 9, "test"
		call.Reply(reply)
	}))
	var got []api.Record
	var sizes []int
	for page, err := range must(dial(t, b)).SkimHistory(t.Context(), api.HistoryRequest{}) {
		if err != nil || page.Time != 9 || page.Cluster != "test" {
			t.Fatalf("got %+v, %v", page, err)
		}
		got, sizes = append(got, page.Records...), append(sizes, len(page.Records))
	}
	if diff := cmp.Diff(want, got); diff != "" || sizes[0] != 0 {
		t.Errorf("pages of %v records\n%s", sizes, diff)
	}
}
