package layout

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-hpc/sluice/schemas/api"
)

type resources = api.Resources

func TestPlace(t *testing.T) {
	job := []api.Share{{Node: "a", CPUs: 4, Mem: 400}, {Node: "b", CPUs: 2, Mem: 200}}
	oneBusy := []api.Share{{CPUs: 1}, {}}
	for _, c := range []struct {
		part api.StepPart
		used []api.Share
		want string
	}{
		{api.StepPart{Resources: resources{MinNodes: 2}}, nil, "a:1/4 b:1/2"},
		{api.StepPart{Resources: resources{Tasks: 5}}, nil, "a:3/4 b:2/2"},
		{api.StepPart{Resources: resources{Tasks: 4, MinNodes: 2}, Spec: api.StepSpec{Distribution: "block,Pack"}}, nil, "a:3/4 b:1/2"},
		{api.StepPart{Resources: resources{Tasks: 1, CPUsPerTask: 3}, Exact: true}, oneBusy, "a:1/3"},
		{api.StepPart{Resources: resources{Tasks: 1}}, oneBusy, "b:1/2"},
		{api.StepPart{Resources: resources{Tasks: 1}, Relative: new(1)}, nil, "b:1/2"},
		{api.StepPart{Resources: resources{Required: "b,a,b"}, Spec: api.StepSpec{Distribution: "arbitrary"}}, nil, "a:1/4 b:2/2"},
		{api.StepPart{Resources: resources{Tasks: 6}}, oneBusy, errBusy.Message},
		{api.StepPart{Resources: resources{Tasks: 6}, Spec: api.StepSpec{Overlap: true}}, oneBusy, "a:4/4 b:2/2"},
		{api.StepPart{Resources: resources{Tasks: 7}}, nil, errCPUs.Message},
		{api.StepPart{Resources: resources{Tasks: 8}, Overcommit: true}, nil, "a:5/4 b:3/2"},
		{api.StepPart{Resources: resources{MemPerNode: 401}}, nil, errMemory.Message},
		{api.StepPart{Resources: resources{MinNodes: 3}}, nil, errNodeCount.Message},
		{api.StepPart{Resources: resources{Required: "c"}}, nil, errNodeConfig.Message},
	} {
		shares, refusal := Place(job, c.used, &c.part)
		var got []string
		for _, share := range shares {
			got = append(got, fmt.Sprintf("%s:%d/%d", share.Node, share.Tasks, share.CPUs))
		}
		if refusal != nil {
			got = append(got, refusal.Message)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%+v: got %s, want %s", c.part, got, c.want)
		}
	}
}

func TestRanks(t *testing.T) {
	shares := []api.Share{{Node: "a", Tasks: 4}, {Node: "b", Tasks: 2}}
	for text, want := range map[string]string{
		"": "[[0 1 2 3] [4 5]]", "Cyclic:block": "[[0 2 4 5] [1 3]]", "plane=2": "[[0 1 4 5] [2 3]]", "arbitrary": "[[1 2 3 4] [0 5]]",
	} {
		d, err := ParseDistribution(text)
		if got := fmt.Sprint(d.Ranks(shares, strings.Fields("b a a a a b"))); err != nil || got != want {
			t.Errorf("%q: got %s (%v), want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"plane", "plane=0", "block=2", "round", "block:round", "*:*:*:*"} {
		if _, err := ParseDistribution(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

// Steps that are placed one after another never hold more than their job, each gets what it asked
// for, and one that is told to wait fits once the job is empty.
func TestRandomSteps(t *testing.T) {
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		job := make([]api.Share, 1+random.IntN(5))
		for i := range job {
			job[i] = api.Share{Node: fmt.Sprint("n", i), CPUs: 1 + random.IntN(8), Mem: 100 * (1 + random.Int64N(8))}
		}
		used, index := make([]api.Share, len(job)), indexOf(job)
		for range 8 {
			part := randomPart(random, len(job))
			shares, refusal := Place(job, used, part)
			if _, alone := Place(job, nil, part); (alone == nil) != (refusal == nil || refusal == errBusy) {
				t.Fatalf("seed %d: %+v gets %v, and alone %v", seed, part, refusal, alone)
			}
			if flaw := flawOf(part, shares); refusal == nil && flaw != "" {
				t.Fatalf("seed %d: %+v gets %+v: %s", seed, part, shares, flaw)
			}
			for _, share := range shares {
				i := index[share.Node]
				if used[i].CPUs, used[i].Mem = used[i].CPUs+share.CPUs, used[i].Mem+share.Mem; used[i].CPUs > job[i].CPUs || used[i].Mem > job[i].Mem {
					t.Fatalf("seed %d: steps hold %+v of %+v", seed, used, job)
				}
			}
		}
	}
}

func randomPart(random *rand.Rand, nodes int) *api.StepPart {
	sometimes := func(most int) int { return random.IntN(2) * (1 + random.IntN(most)) }
	part := &api.StepPart{
		Resources: resources{Tasks: sometimes(10), TasksPerNode: sometimes(4), CPUsPerTask: sometimes(3), MinNodes: sometimes(nodes)},
		Spec:      api.StepSpec{Distribution: []string{"block", "cyclic", "plane=3", "block,pack"}[random.IntN(4)]},
		Exact:     random.IntN(4) > 0, Overcommit: random.IntN(6) == 0,
	}
	res := &part.Resources
	if res.MaxNodes = res.MinNodes * random.IntN(3); random.IntN(2) == 0 {
		res.MemPerCPU = int64(sometimes(150))
	} else {
		res.MemPerNode = int64(sometimes(400))
	}
	if random.IntN(4) == 0 {
		res.Required, res.Excluded = fmt.Sprint("n", random.IntN(nodes)), fmt.Sprint("n", random.IntN(nodes))
	}
	return part
}

func flawOf(part *api.StepPart, shares []api.Share) string {
	res, tasks, index := &part.Resources, 0, indexOf(shares)
	for _, share := range shares {
		tasks += share.Tasks
		switch {
		case share.Tasks < 1, res.TasksPerNode > 0 && share.Tasks > res.TasksPerNode:
			return "a node has the wrong number of tasks"
		case !part.Overcommit && share.CPUs < share.Tasks*max(1, res.CPUsPerTask):
			return "a node has too few CPUs"
		case share.Node == res.Excluded, share.Mem < res.MemPerNode:
			return "a node is not fit for the step"
		}
	}
	d, _ := ParseDistribution(part.Spec.Distribution)
	ranks := slices.Sorted(slices.Values(slices.Concat(d.Ranks(shares, nil)...)))
	switch _, hasRequired := index[res.Required]; {
	case res.Tasks > 0 && tasks != res.Tasks:
		return "the wrong number of tasks"
	case len(shares) < max(1, res.MinNodes), res.MaxNodes > 0 && len(shares) > res.MaxNodes, res.Required != "" && !hasRequired:
		return "the wrong nodes"
	case len(slices.Compact(ranks)) != tasks || ranks[tasks-1] != tasks-1:
		return "the ranks do not count from 0"
	}
	return ""
}
