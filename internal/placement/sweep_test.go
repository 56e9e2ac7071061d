package placement_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func TestASweepChoosesAsFitDoesUntilTheNodesAreFull(t *testing.T) {
	for range 5000 {
		seed := rand.Uint64()
		rng := rand.New(rand.NewPCG(seed, 0))
		p := newPuzzle(rng)
		p.res.Prefer = []string{"", "", "b"}[rng.IntN(3)]
		req := request(t, p.site.Partitions[0], p.res)
		sweep := req.Sweep(func(node int) placement.Free { return p.free[node] })
		for range 8 {
			// One job may be kept from a node that the next can have.
			kept := rng.IntN(2 * len(p.free))
			free := func(node int) placement.Free {
				if node == kept {
					return placement.Free{}
				}
				return p.free[node]
			}
			want, _ := req.Fit(free)
			if got, _ := sweep.Fit(free); !reflect.DeepEqual(got, want) {
				t.Fatalf("seed %d: %+v: got %+v, want %+v", seed, p.res, got, want)
			}
			for _, share := range want {
				node, _ := p.site.NodeIndex(share.Node)
				p.free[node] = p.free[node].Less(p.site.Held(node, &share))
			}
		}
	}
}

func TestASweepAsksAboutAFullNodeOnce(t *testing.T) {
	const nodes = 500
	cfg := &api.Config{Select: api.SelectConfig{Unit: "cpu"}, Partitions: []api.Partition{{Name: "p", Nodes: "n[0-499]"}}}
	for i := range nodes {
		cfg.Nodes = append(cfg.Nodes, api.NodeConfig{Name: fmt.Sprint("n", i), CPUs: 1, Sockets: 1, CoresPerSocket: 1, ThreadsPerCore: 1})
	}
	site, filled, asked := placement.NewSite(cfg), 0, 0
	free := func(node int) placement.Free {
		if asked++; node < filled {
			return placement.Free{}
		}
		return site.Capacity(node)
	}
	sweep := request(t, site.Partitions[0], api.Resources{}).Sweep(free)
	for ; filled < nodes; filled++ {
		if shares, _ := sweep.Fit(free); len(shares) != 1 || shares[0].Node != cfg.Nodes[filled].Name {
			t.Fatalf("job %d got %+v", filled, shares)
		}
	}
	if asked > 10*nodes {
		t.Errorf("filling %d nodes took %d looks at one", nodes, asked)
	}
}
