package rpc

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/sluice-hpc/sluice/internal/golden"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// FuzzDecodeRequest expects that what is read in either encoding can be sent on in MessagePack.
func FuzzDecodeRequest(f *testing.F) {
	kinds := []Message{&api.SubmitRequest{}, &api.UpdateJobsRequest{}, &api.HistoryRequest{}, &nodeapi.SyncRequest{}}
	for i, request := range kinds {
		golden.Fill(request)
		text, _ := json.Marshal(request)
		packed, _ := request.MarshalMsg(nil)
		f.Add(uint8(i), text)
		f.Add(uint8(i), packed)
	}
	f.Fuzz(func(t *testing.T, kind uint8, body []byte) {
		blank := func() Message {
			return reflect.New(reflect.TypeOf(kinds[int(kind)%len(kinds)]).Elem()).Interface().(Message)
		}
		request := blank()
		if DecodeRequest(body, request) != nil {
			return
		}
		packed, err := request.MarshalMsg(nil)
		if err == nil {
			err = DecodeRequest(packed, blank())
		}
		if err != nil {
			t.Fatalf("%+v was read, but: %v", request, err)
		}
	})
}
