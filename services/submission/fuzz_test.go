package submission

import (
	"testing"
	"time"

	"github.com/sluice-hpc/sluice/events/payloads"
	"github.com/sluice-hpc/sluice/internal/golden"
	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/internal/writer"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// FuzzSubmit takes a request from its bytes to the fold. Each job that is acknowledged must be there.
func FuzzSubmit(f *testing.F) {
	for _, seed := range []string{
		`{"key": "k", "jobs": [{"script": "#!/bin/sh", "name": "a", "time": "1-2:03", "time_min": 5, "mem": 1, "nodes": "1-2", "env": ["A=b"]}]}`,
		`{"jobs": [{"script": "#!/x", "array": "1-9:2%3", "hold": true}, {"script": "#!/x", "array": "3", "dependency": "aftercorr:10,singleton"}]}`,
		`{"jobs": [{"script": "#!/x", "begin": "now+1hour", "deadline": "2040-01-02T03:04", "signal": "B:USR1@60", "nice": 3, "umask": "022"}]}`,
		`{"jobs": [{"script": "#!/x", "test_only": true, "ntasks": 1, "cpus_per_task": 1, "nodelist": "n", "constraint": "a&[b|c*2]"}]}`,
		`{"heterogeneous": true, "jobs": [{"script": "#!/x", "partition": "p"}, {"licenses": "cad:1", "mem_per_cpu": "1M"}]}`,
	} {
		f.Add([]byte(seed))
		f.Add(golden.Packed(f, seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var body api.SubmitRequest
		if rpc.DecodeRequest(data, &body) != nil {
			return
		}
		var got outcome
		site, now := newFixture(t), time.Unix(1e9, 0)
		from := Submitter{Hasher: payloads.NewHasher(nil, "ann")}
		from.User, from.UID, from.Home = "ann", 1000, "/"
		round := writer.NewRound(site.state)
		Decide(site.state, now, round, []*Submission{Check(writer.Request{Responder: &got}, &body, from, site.state.Rules(), now)}, nil)
		site.commit(round)
		for i, result := range got {
			if id, taken := result.(int); taken && id != 0 && site.state.Job(uint64(id)) == nil {
				t.Errorf("job %d of the request was acknowledged as %d, and is not in the fold", i, id)
			}
		}
		if err := site.state.Check(); err != nil {
			t.Error(err)
		}
	})
}
