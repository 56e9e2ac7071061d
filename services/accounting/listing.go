package accounting

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/tinylib/msgp/msgp"

	"github.com/sluice-hpc/sluice/internal/sieve"
	"github.com/sluice-hpc/sluice/projections/clickhouse"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// sieveFor returns what a request needs of each record, or nil if it is to get whole ones.
func sieveFor(req *api.HistoryRequest) (*sieve.Sieve, error) {
	keep, err := sieve.For[api.Job](slices.Concat([]string{"job_id"}, req.Fields)...)
	switch {
	case err != nil:
		return nil, api.Errorf(api.CodeBadRequest, "Invalid request: fields: %v", err)
	case len(req.Fields) == 0 || req.Steps || len(req.Filter.IDs) > 0:
		return nil, nil
	}
	return keep.Within("job"), nil
}

// listingReply is an api.HistoryReply whose records are encoded already.
type listingReply struct {
	*clickhouse.Listing
	time    int64
	cluster string
}

// MarshalMsg puts "next" early, so that a client can ask for that page without reading this one.
func (r *listingReply) MarshalMsg(b []byte) ([]byte, error) {
	if r.Next == "" {
		b = msgp.AppendMapHeader(b, 3)
	} else {
		b = msgp.AppendString(msgp.AppendString(msgp.AppendMapHeader(b, 4), "next"), r.Next)
	}
	b = msgp.AppendInt64(msgp.AppendString(b, "time"), r.time)
	b = msgp.AppendString(msgp.AppendString(b, "cluster"), r.cluster)
	b = msgp.AppendArrayHeader(msgp.AppendString(b, "records"), uint32(r.Count))
	return append(b, r.Records...), nil
}

func (*listingReply) UnmarshalMsg([]byte) ([]byte, error) { return nil, errors.ErrUnsupported }

func (r *listingReply) MarshalJSON() ([]byte, error) {
	encoded, _ := r.MarshalMsg(nil)
	reply := api.HistoryReply{Records: []api.Record{}}
	if _, err := reply.UnmarshalMsg(encoded); err != nil {
		return nil, err
	}
	return json.Marshal(&reply)
}
