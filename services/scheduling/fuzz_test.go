package scheduling_test

import (
	"testing"
	"time"

	"github.com/sluice-hpc/sluice/internal/golden"
	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/services/scheduling"
)

// askBytes queues a request as it came from the bus, unless it cannot be read as that kind.
func askBytes[T any, Body interface {
	*T
	rpc.Message
}](w *world, data []byte, build func(scheduling.Asked, *T) (scheduling.Request, error)) *answer {
	var body T
	if err := rpc.DecodeRequest(data, Body(&body)); err != nil {
		return &answer{err: err}
	}
	return ask(w, "root", "", build, body)
}

// FuzzChanges sends the same bytes as each request that changes something. The world checks every frame.
func FuzzChanges(f *testing.F) {
	for _, seed := range []string{
		`{"filter": {"ids": ["1_[2-3]", 6]}, "signal": 10, "batch": true}`,
		`{"action": "requeue", "filter": {"users": ["ann"], "states": ["RUNNING"]}}`,
		`{"filter": {"ids": ["1_5", 7]}, "set": {"TimeLimit": "+5", "Dependency": "afterok:6", "NumNodes": "1-2", "StartTime": "now+60"}}`,
		`{"filter": {"ids": [1]}, "set": {"ArrayTaskThrottle": 1, "NumCPUs": 2, "MinMemoryCPU": 5, "Priority": 9, "Partition": "side,main"}}`,
		`{"nodes": "n[1-2]", "set": {"State": "down", "Reason": "x", "Weight": 2, "AvailableFeatures": "a,b"}}`,
		`{"name": "side", "set": {"Nodes": "+n1", "MaxTime": "1-0", "PriorityTier": 3, "MaxMemPerCPU": 50, "State": "DRAIN"}}`,
	} {
		f.Add([]byte(seed))
		f.Add(golden.Packed(f, seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		w := newWorld(t, twoNodes)
		w.submit(api.JobRequest{Array: "1-5%2", Licenses: "cad"})
		w.submit(api.JobRequest{Dependency: "afterok:1"})
		w.submit(api.JobRequest{Ntasks: 8})
		answers := []*answer{
			askBytes(w, data, scheduling.UpdateJobs), askBytes(w, data, scheduling.Control), askBytes(w, data, scheduling.Cancel),
			askBytes(w, data, scheduling.UpdateNodes), askBytes(w, data, scheduling.UpdatePartition),
		}
		w.propose()
		w.pass(time.Minute)
		for i, got := range answers {
			if got.reply == nil && got.err == nil {
				t.Errorf("request %d got no answer; the queue is %s", i, w.queue())
			}
		}
	})
}
