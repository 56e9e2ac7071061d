package denial

import (
	"reflect"
	"testing"

	"github.com/sluice-hpc/sluice/schemas/api"
)

func TestADenialSaysWhatWasAskedAndNoValues(t *testing.T) {
	refused, reason := &api.Refusal{Error: api.ErrAccessDenied}, api.ErrAccessDenied.Message
	set := map[string]api.Value{"state": "drain", "reason": "secret"}
	for _, c := range []struct {
		request, reply any
		want           Denial
	}{
		{&api.UpdateNodesRequest{Nodes: "n1", Set: set}, refused, Denial{Asked: "reason,state", Nodes: "n1", Reason: reason}},
		{&api.UpdatePartitionRequest{Name: "main", Delete: true}, refused, Denial{Asked: "delete main", Reason: reason}},
		{&api.ScriptRequest{JobID: "7"}, refused, Denial{Jobs: []string{"7"}, Reason: reason}},
		{&api.SQLRequest{Query: "secret"}, refused, Denial{Reason: reason}},
		{&api.ScriptRequest{JobID: "7"}, &api.Refusal{Error: api.ErrInvalidJobID}, Denial{}},
		{&api.CancelRequest{}, &api.ChangeReply{}, Denial{}},
	} {
		if got, found := InReply(c.request, c.reply); !reflect.DeepEqual(got, c.want) || found != (c.want.Reason != "") {
			t.Errorf("%+v: got %+v, %v", c.request, got, found)
		}
	}
}
