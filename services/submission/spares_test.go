package submission

import (
	"reflect"
	"testing"

	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func TestARequestLeavesNothingInItsListForTheNext(t *testing.T) {
	var lists spares[api.JobRequest]
	used := lists.get(4)
	body := api.SubmitRequest{Jobs: used[:0]}
	if err := rpc.DecodeRequest([]byte(`{"jobs": [{"name": "a"}, {"script": "b"}]}`), &body); err != nil || used[1].Script != "b" {
		t.Fatalf("the list was not used: %v", err)
	}
	lists.put(body.Jobs[:1])
	if !reflect.DeepEqual(used, make([]api.JobRequest, len(used))) {
		t.Errorf("the list still has %+v", used)
	}
}
