package placement_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-hpc/sluice/internal/gres"
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// gpuCluster has two nodes whose four GPUs sit in linked pairs, 0-2 and 1-3, each pair on a socket of
// its own, and a third node with shared GPUs and things that are only counted.
type gpuCluster struct {
	site *placement.Site
	held []placement.Held
}

func newGPUCluster() *gpuCluster {
	var paired []api.Device
	for i := range 4 {
		links := make([]int, 4)
		links[i], links[(i+2)%4] = -1, 6
		paired = append(paired, api.Device{Index: i, Cores: []int{i % 2 * 4}, Links: links})
	}
	node := func(name string, resources ...api.Gres) api.NodeConfig {
		return api.NodeConfig{Name: name, CPUs: 8, Sockets: 2, CoresPerSocket: 4, RealMemory: 8000, Gres: resources}
	}
	a100 := api.Gres{Name: "gpu", Type: "a100", Count: 4, Devices: paired}
	return &gpuCluster{held: make([]placement.Held, 3), site: placement.NewSite(&api.Config{
		Select: api.SelectConfig{Unit: "cpu", Memory: true},
		Nodes: []api.NodeConfig{node("a1", a100), node("a2", a100), node("k",
			api.Gres{Name: "gpu", Type: "k80", Count: 2}, api.Gres{Name: "shard", Count: 8}, api.Gres{Name: "mps", Count: 200},
			api.Gres{Name: "fpga", Count: 3}, api.Gres{Name: "fs", Count: 10, Flags: []string{api.GresNoConsume}})},
		Partitions: []api.Partition{{Name: "all", Nodes: "a[1-2],k"}},
	})}
}

func (c *gpuCluster) start(t *testing.T, res api.Resources) []api.Share {
	t.Helper()
	if res.MemPerGPU == 0 {
		res.MemPerCPU = 10
	}
	request, err := c.site.Partitions[0].Request(&res)
	if err != nil {
		t.Fatal(err)
	}
	shares, _ := request.Fit(func(node int) placement.Free { return c.site.Capacity(node).Less(c.held[node]) })
	c.hold(shares, +1)
	return shares
}

func (c *gpuCluster) hold(shares []api.Share, sign int) {
	for i := range shares {
		node, _ := c.site.NodeIndex(shares[i].Node)
		c.held[node] = c.held[node].Plus(c.site.Held(node, &shares[i]), sign)
	}
}

func showGrants(shares []api.Share) string {
	var words []string
	for _, share := range shares {
		words = append(words, fmt.Sprint(share.Node, ":", share.CPUs))
		if share.Sockets != nil {
			words = append(words, fmt.Sprint(share.Sockets))
		}
		for _, grant := range share.Gres {
			word := fmt.Sprint(grant.Name, grant.Device, "*", grant.Count)
			words = append(words, strings.TrimSuffix(strings.Replace(word, "-1", "", 1), "*1"))
		}
	}
	return strings.Join(words, " ")
}

func TestGenericResources(t *testing.T) {
	type R = api.Resources
	type start struct {
		res  R
		want string
	}
	for name, starts := range map[string][]start{
		"linked GPUs go together, with the cores beside them": {
			{R{GresPerNode: "gpu:a100:2", CPUsPerTask: 3}, "a1:3 [3 0] gpu0 gpu2"},
			{R{GresPerNode: "gpu:a100:1"}, "a1:1 [0 1] gpu1"},
		},
		"single GPUs spare pairs and nodes": {
			{R{GresPerJob: "gpu:a100:1", Required: "a2"}, "a2:1 [1 0] gpu0"},
			{R{GresPerJob: "gpu:a100:1"}, "a2:1 [1 0] gpu2"},
		},
		"other work keeps away from idle GPUs": {
			{R{GresPerNode: "gpu:a100:2"}, "a1:1 [1 0] gpu0 gpu2"},
			{R{CPUsPerTask: 2}, "a1:2 [2 0]"},
		},
		"enforced binding waits for near cores": {
			{R{GresPerNode: "gpu:a100:1", CPUsPerTask: 5, EnforceBinding: true}, ""},
			{R{GresPerNode: "gpu:a100:2", CPUsPerTask: 6, EnforceBinding: true}, "a1:6 [3 3] gpu0 gpu1"},
		},
		"a count for the job spans as few nodes as it can": {
			{R{GresPerJob: "gpu:1", Required: "a1"}, "a1:1 [1 0] gpu0"},
			{R{GresPerJob: "gpu:7", CPUsPerGPU: 2}, "a1:6 [2 4] gpu1 gpu2 gpu3 a2:8 [4 4] gpu0 gpu1 gpu2 gpu3"},
			{R{GresPerJob: "gpu:3"}, ""},
		},
		"tasks and GPUs follow from each other": {
			{R{GresPerTask: "gpu:k80:1", Tasks: 2}, "k:2 gpu0 gpu1"},
			{R{TasksPerGPU: 2, Tasks: 4}, "a1:4 [4 0] gpu0 gpu2"},
		},
		"every task of a node needs its GPU": {
			{R{GresPerNode: "gpu:a100:2"}, "a1:1 [1 0] gpu0 gpu2"},
			{R{GresPerTask: "gpu:1", TasksPerNode: 4}, "a2:4 [2 2] gpu0 gpu1 gpu2 gpu3"},
			{R{GresPerTask: "gpu:1", TasksPerNode: 4}, ""},
		},
		"too few tasks do not cost GPUs": {{R{GresPerJob: "gpu:4", GresPerNode: "gpu:2", Tasks: 1}, ""}},
		"memory bounds GPUs":             {{R{GresPerNode: "gpu:3", MemPerGPU: 3000}, ""}},
		"a GPU is whole, or in shards, or under MPS": {
			{R{GresPerNode: "shard:3"}, "k:1 shard0*3"},
			{R{GresPerNode: "shard:1"}, "k:1 shard0"},
			{R{GresPerNode: "mps:60"}, "k:1 mps1*60"},
			{R{GresPerNode: "shard:1"}, ""},
			{R{GresPerNode: "gpu:k80:1"}, ""},
		},
		"shards come from one GPU": {{R{GresPerNode: "shard:5"}, ""}},
		"counted resources run out unless they are not consumed": {
			{R{GresPerNode: "fpga:2,fs:10"}, "k:1 fpga*2 fs*10"},
			{R{GresPerNode: "fs:10"}, "k:1 fs*10"},
			{R{GresPerNode: "fpga:2"}, ""},
		},
		"a whole node comes with its devices": {{R{Exclusive: true, GresPerNode: "fpga:1,fs:2"}, "k:8 fpga*3 fs*2 gpu0 gpu1"}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newGPUCluster()
			for _, s := range starts {
				if got := showGrants(c.start(t, s.res)); got != s.want {
					t.Fatalf("%+v got %q, want %q", s.res, got, s.want)
				}
			}
		})
	}
}

func TestNoDeviceOrShareIsGivenOutTwice(t *testing.T) {
	for seed := range uint64(200) {
		random, c := rand.New(rand.NewPCG(seed, 0)), newGPUCluster()
		var running [][]api.Share
		for range 100 {
			if i := random.IntN(2 * (len(running) + 1)); i < len(running) {
				c.hold(running[i], -1)
				running = slices.Delete(running, i, i+1)
				continue
			}
			res := randomGres(random)
			shares := c.start(t, res)
			running = append(running, shares)
			if fault := checkGiven(&res, shares) + checkOnce(c.site, slices.Concat(running...)); fault != "" {
				t.Fatalf("seed %d: %+v got %s: %s", seed, res, showGrants(shares), fault)
			}
		}
	}
}

func randomGres(random *rand.Rand) api.Resources {
	one := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	res := api.Resources{Tasks: random.IntN(4), MinNodes: random.IntN(3), Exclusive: random.IntN(12) == 0, EnforceBinding: random.IntN(3) == 0}
	res.MaxNodes = res.MinNodes
	if res.CPUsPerGPU = random.IntN(3); res.CPUsPerGPU == 0 {
		res.CPUsPerTask = random.IntN(4)
	}
	switch random.IntN(4) {
	case 0:
		res.GresPerJob = one("gpu:2", "gpu:a100:3", "gpu:6")
	case 1:
		res.GresPerTask = one("gpu:1", "gpu:a100:2", "shard:1")
	default:
		res.GresPerNode = one("", "gpu:1", "gpu:k80:1", "gpu:2,fpga:1", "shard:1", "shard:3", "mps:30", "mps:80", "fpga:2")
	}
	return res
}

func checkGiven(res *api.Resources, shares []api.Share) string {
	wants, _ := gres.Wants(res)
	for _, want := range wants {
		var total int64
		for _, share := range shares {
			got, due := gres.Count(share.Gres, want.Name), max(want.PerNode, want.PerTask*int64(share.Tasks))
			if total += got; got < max(due, 1) || due > 0 && got > due && !res.Exclusive || gres.Shared(want.Name) && len(share.Gres) != 1 {
				return "a node gives the wrong count"
			}
			if want.Name == api.GPU && !res.Exclusive && share.CPUs < int(got)*res.CPUsPerGPU {
				return "a node gives too few CPUs"
			}
			if res.EnforceBinding && want.Name == api.GPU && !res.Exclusive && !besideItsGPUs(&share) {
				return "some CPUs are far from the GPUs"
			}
		}
		if shares != nil && want.PerJob > 0 && (total < want.PerJob || total > want.PerJob && !res.Exclusive) {
			return "the job has the wrong count"
		}
	}
	return ""
}

func besideItsGPUs(share *api.Share) bool {
	for socket, cpus := range share.Sockets {
		if cpus > 0 && !slices.ContainsFunc(share.Gres, func(g api.Grant) bool { return g.Device%2 == socket }) {
			return false
		}
	}
	return true
}

// checkOnce counts from the grants alone, so that it shares no mistake with the code that made them.
func checkOnce(site *placement.Site, shares []api.Share) string {
	type thing struct {
		node, name string
		index      int
	}
	capacity := map[string]int64{"gpu": 1, "shard": 4, "mps": 100, "fpga": 3, "socket": 4}
	given, ways := map[thing]int64{}, map[thing]string{}
	for _, share := range shares {
		for socket, cpus := range share.Sockets {
			given[thing{share.Node, "socket", socket}] += int64(cpus)
		}
		for _, grant := range share.Gres {
			given[thing{share.Node, grant.Name, grant.Device}] += grant.Count
			gpu := thing{share.Node, "", grant.Device}
			if way := ways[gpu]; grant.Device != api.NoDevice && way != "" && way != grant.Name {
				return fmt.Sprintf("%v is given out as %s and as %s", gpu, way, grant.Name)
			}
			ways[gpu] = grant.Name
		}
	}
	for what, count := range given {
		if _, known := site.NodeIndex(what.node); !known || count > capacity[what.name] {
			return fmt.Sprintf("%v is given out %d times", what, count)
		}
	}
	return ""
}
