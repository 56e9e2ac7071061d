package placement_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sluice-hpc/sluice/internal/gres"
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// newMIGCluster has one node whose three GPUs are cut up, or shared, as jobs need.
func newMIGCluster() *gpuCluster {
	var found []api.FoundGPU
	for _, uuid := range []string{"A", "B", "C"} {
		found = append(found, api.FoundGPU{
			Vendor: api.Nvidia, UUID: uuid, Model: "a100", Profiles: []api.MIGProfile{{Name: "1g.5gb", Count: 7}, {Name: "3g.20gb", Count: 2}},
		})
	}
	node := api.NodeConfig{
		Name: "m", CPUs: 64, Sockets: 1, CoresPerSocket: 64, RealMemory: 8000, DynamicMIG: true,
		Gres: []api.Gres{{Name: "gpu", Type: "a100", Count: 3}, {Name: "shard", Count: 6}},
	}
	node.Gres, _ = gres.Resolve(&node, found, false)
	return &gpuCluster{held: make([]placement.Held, 1), site: placement.NewSite(&api.Config{
		Select: api.SelectConfig{Unit: "cpu", Memory: true}, Nodes: []api.NodeConfig{node}, Partitions: []api.Partition{{Name: "all", Nodes: "m"}},
	})}
}

func TestAGPUIsUsedInOneWayAtATime(t *testing.T) {
	asks := []string{"gpu:1", "gpu:a100:2", "gpu:1g.5gb:1", "gpu:1g.5gb:3", "gpu:3g.20gb:1", "gpu:3g.20gb:3", "shard:1"}
	served := map[string]bool{}
	for seed := range uint64(200) {
		random, c := rand.New(rand.NewPCG(seed, 0)), newMIGCluster()
		var running []api.Share
		for range 100 {
			if i := random.IntN(2 * (len(running) + 1)); i < len(running) {
				c.hold(running[i:i+1], -1)
				running = slices.Delete(running, i, i+1)
				continue
			}
			ask := asks[random.IntN(len(asks))]
			shares := c.start(t, api.Resources{GresPerNode: ask})
			running, served[ask] = append(running, shares...), served[ask] || shares != nil
			if clash := clashOn(c.site.Gres(0), running); clash != "" {
				t.Fatalf("seed %d: %s got %s: %s", seed, ask, showGrants(shares), clash)
			}
		}
	}
	for _, ask := range asks {
		if !served[ask] {
			t.Errorf("%s was never served", ask)
		}
	}
}

func clashOn(all []api.Gres, running []api.Share) string {
	ways, taken := map[string]string{}, map[int]bool{}
	for _, share := range running {
		for _, grant := range share.Gres {
			_, device := gres.Find(all, grant)
			way := gres.Label(grant.Name, grant.Type)
			if before := ways[device.UUID]; before != "" && before != way {
				return "GPU " + device.UUID + " is both " + before + " and " + way
			}
			if grant.Name == api.GPU && taken[grant.Device] {
				return "a device of GPU " + device.UUID + " is given twice"
			}
			ways[device.UUID], taken[grant.Device] = way, true
		}
	}
	return ""
}
