package scheduling_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
	"github.com/sluice-hpc/sluice/services/scheduling"
)

// TestRandomHistories lets users, nodes and time do anything, also while a frame is in flight. The
// world recounts the fold after each frame. The subtest's name is its seed.
func TestRandomHistories(t *testing.T) {
	for seed := range uint64(150) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			h := history{newWorld(t, twoNodes), rand.New(rand.NewPCG(seed, 0))}
			for range 150 {
				h.step()
				h.checkLimits()
			}
			h.checkReplay()
			h.checkEverythingRuns()
		})
	}
}

type history struct {
	*world
	random *rand.Rand
}

func pick[T any](h history, choices ...T) T { return choices[h.random.IntN(len(choices))] }

func (h history) someID() string {
	id := fmt.Sprint(1 + h.random.Uint64N(h.state.NextJobID()))
	if jobs := slices.Collect(h.state.Jobs()); len(jobs) > 0 {
		id = fmt.Sprint(pick(h, jobs...).Family())
	}
	return id
}

func (h history) step() {
	filter := ids(api.Value(h.someID() + pick(h, "", "", "_2", "_[1-3]", "_[4-9]")))
	user := pick(h, "ann", "bob", "root", "root")
	switch h.random.IntN(10) {
	case 0:
		ask(h.world, user, "", scheduling.Cancel, api.CancelRequest{Filter: filter, Signal: pick(h, 0, 0, 10)})
	case 1, 2:
		action := pick(h, api.Hold, api.Release, api.Release, api.Requeue, api.RequeueHold, api.Top)
		ask(h.world, user, "", scheduling.Control, api.ControlRequest{Action: action, Filter: filter})
	case 3:
		set := pick(h, map[string]api.Value{"JobName": "b"}, map[string]api.Value{"TimeLimit": "3"}, map[string]api.Value{"Nice": "5"},
			map[string]api.Value{"Dependency": ""}, map[string]api.Value{"Partition": "main"})
		ask(h.world, user, "", scheduling.UpdateJobs, api.UpdateJobsRequest{Filter: filter, Set: set})
	case 4:
		set := map[string]api.Value{"State": pick[api.Value](h, "drain", "down", "idle", "idle", "idle"), "Reason": "test", "Weight": pick[api.Value](h, "1", "2")}
		ask(h.world, user, "", scheduling.UpdateNodes, api.UpdateNodesRequest{Nodes: pick(h, "n1", "n2"), Set: set})
	case 5:
		h.propose()
	}
	round := h.decide()
	h.happen()
	h.commit(round)
}

// happen is what the other services log meanwhile.
func (h history) happen() {
	switch h.random.IntN(5) {
	case 0, 1:
		job := api.JobRequest{
			Name: pick(h, "a", "b"), Ntasks: pick(h, 1, 1, 2, 5), Partition: pick(h, "main", "main", "side,main"),
			Array: pick[api.Value](h, "", "", "1-4", "0-6:2%2"), Licenses: pick(h, "", "", "", "cad"), Hold: h.random.IntN(8) == 0,
			Time: pick[api.Value](h, "2", "20", "0"), Begin: pick[api.Value](h, "", "", "", "now+100"), MemPerCPU: pick[api.Value](h, "", "300"),
		}
		if kind := pick(h, "", "", "", "singleton", "after:", "afterok:", "afterany:", "afternotok:", "aftercorr:"); strings.HasSuffix(kind, ":") {
			job.Dependency = api.Value(kind + h.someID() + pick(h, "", "", "_2", ":"+h.someID()))
		} else {
			job.Dependency = api.Value(kind)
		}
		h.offer(pick(h, "ann", "bob"), job) //nolint:errcheck // Some of these jobs make no sense, and are refused.
	case 2, 3:
		if running := h.running(); len(running) > 0 {
			h.end(pick(h, running...).ID, pick(h, success, success, failure, stopped, nodeapi.RunEnd{Lost: true}))
		}
	case 4:
		h.now = h.now.Add(time.Duration(h.random.IntN(90)) * time.Second)
	}
}

func (h history) running() (jobs []*cluster.Job) {
	for _, node := range h.state.Nodes {
		jobs = slices.AppendSeq(jobs, node.OpenRuns())
	}
	return jobs
}

func (h history) checkLimits() {
	for i, node := range h.state.Nodes {
		if capacity := h.state.Site.Capacity(i); node.Held.CPUs > capacity.CPUs || node.Held.Mem > capacity.Mem || node.CPUsIn("side") > 2 {
			h.t.Fatalf("node %s is overcommitted: %s", node.Name, h.queue())
		}
	}
	if h.state.LicensesFree("cad") < 0 {
		h.t.Fatalf("too many licences are in use: %s", h.queue())
	}
	for _, job := range h.running() {
		if job.Array != nil && job.Array.Room() < 0 {
			h.t.Fatalf("array %d is over its throttle: %s", job.Array.ID, h.queue())
		}
	}
}

// checkReplay folds the log again, and swaps the state for its own snapshot every few frames.
func (h history) checkReplay() {
	replayed, chain := cluster.New(), events.NewChain(events.Position{})
	for _, stored := range h.log {
		entry, err := chain.Next(stored)
		if err != nil {
			h.t.Fatal(err)
		}
		if replayed.Apply(entry); h.random.IntN(20) > 0 {
			continue
		}
		if replayed, err = cluster.Restore(h.snapshot(replayed)); err == nil {
			err = replayed.Check()
		}
		if err != nil {
			h.t.Fatalf("the snapshot at frame %d: %v", stored.Seq, err)
		}
	}
	if !bytes.Equal(h.snapshot(replayed), h.snapshot(h.state)) || !reflect.DeepEqual(replayed.ViewNodes(), h.state.ViewNodes()) {
		h.t.Fatal("a replay gives another state")
	}
}

func (h history) snapshot(state *cluster.State) []byte {
	data, err := state.Snapshot()
	if err != nil {
		h.t.Fatal(err)
	}
	return data
}

// checkEverythingRuns removes every obstacle, and expects no job to be forgotten.
func (h history) checkEverythingRuns() {
	h.settle()
	everyone := api.JobFilter{Users: []string{"ann", "bob"}}
	ask(h.world, "root", "", scheduling.UpdateNodes, api.UpdateNodesRequest{Nodes: "ALL", Set: map[string]api.Value{"State": "idle"}})
	for rounds := 0; h.state.Counts.Pending+h.state.Counts.Running > 0; rounds++ {
		if rounds > 500 {
			h.t.Fatalf("jobs are stuck: %s", h.queue())
		}
		ask(h.world, "root", "", scheduling.Control, api.ControlRequest{Action: api.Release, Filter: everyone})
		for job := range h.state.Jobs() {
			if job.State == api.Pending && job.Dependencies() == cluster.Failed {
				ask(h.world, "root", "", scheduling.Cancel, api.CancelRequest{Filter: ids(api.Value(fmt.Sprintf("%d", job.ID)))})
			}
		}
		for _, job := range h.running() {
			h.end(job.ID, success)
		}
		h.pass(30 * time.Second)
	}
	h.pass(time.Hour)
	h.pass(time.Second)
	if h.state.Records() != 0 || h.state.NextTimer() != 0 {
		h.t.Fatalf("finished jobs stay in memory: %s", h.queue())
	}
}
