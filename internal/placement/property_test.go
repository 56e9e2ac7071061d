package placement_test

import (
	"errors"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// A puzzle is a cluster small enough to try every set of its nodes, and one request.
type puzzle struct {
	site *placement.Site
	free []placement.Free
	res  api.Resources
	// allows says whether a set of nodes meets the constraint, given how many have a, b, both and neither.
	allows             func(a, b, both, neither int) bool
	required, excluded uint
}

func newPuzzle(rng *rand.Rand) puzzle {
	const nodes = 6
	cfg := &api.Config{
		Select:     api.SelectConfig{Unit: []string{"cpu", "core", "socket"}[rng.IntN(3)], Memory: true, LeastLoaded: rng.IntN(4) == 0},
		Partitions: []api.Partition{{Name: "p", Nodes: "n[0-5]"}},
	}
	var p puzzle
	for i := range nodes {
		node := api.NodeConfig{
			Name: fmt.Sprint("n", i), Sockets: 2, CoresPerSocket: 1 + rng.IntN(2), ThreadsPerCore: 1 + rng.IntN(2),
			RealMemory: 8, Weight: rng.Int64N(2), Features: [][]string{nil, {"a"}, {"b"}, {"a", "b"}}[rng.IntN(4)],
		}
		node.CPUs = 2 * node.CoresPerSocket * node.ThreadsPerCore
		cfg.Nodes = append(cfg.Nodes, node)
		p.free = append(p.free, placement.Free{CPUs: min(rng.IntN(12), node.CPUs), Mem: min(rng.Int64N(16), 8)})
	}
	cfg.Nodes[0].Features = []string{"a", "b"}
	p.site = placement.NewSite(cfg)

	sometimes := func(most int) int { return rng.IntN(2) * rng.IntN(most+1) }
	p.res = api.Resources{
		MinNodes: sometimes(3), TasksPerNode: sometimes(3), CPUsPerTask: sometimes(3), MinCPUs: sometimes(3), Exclusive: rng.IntN(6) == 0,
	}
	if p.res.MinNodes > 0 {
		p.res.MaxNodes = p.res.MinNodes + sometimes(2)
	}
	if rng.IntN(3) > 0 {
		p.res.Tasks = max(p.res.MinNodes, 1) + rng.IntN(10)
	}
	if p.res.MemPerCPU = int64(sometimes(3)); p.res.MemPerCPU == 0 {
		p.res.MemPerNode = rng.Int64N(6)
	}
	if n := rng.IntN(12); n < 3 {
		p.res.Required, p.required = fmt.Sprintf("n[%d-2]", n), 0b111>>n<<n
	}
	if n := 3 + rng.IntN(9); n < nodes {
		p.res.Excluded, p.excluded = fmt.Sprint("n", n), 1<<n
	}
	switch rng.IntN(8) {
	case 0:
		p.res.Constraint, p.allows = "a&b", func(a, b, _, neither int) bool { return a+b+neither == 0 }
	case 1:
		p.res.Constraint, p.allows = "[a|b]", func(a, b, _, neither int) bool { return neither == 0 && a*b == 0 }
	case 2, 3:
		p.res.Constraint, p.allows = "[a*1&b*1]", func(a, b, both, _ int) bool { return min(a, 1)+min(b, 1)+both >= 2 }
	default:
		p.allows = func(int, int, int, int) bool { return true }
	}
	return p
}

// share is what the request should hold on a node for so many tasks.
func (p puzzle) share(node, tasks int) placement.Free {
	conf := p.site.Config.Nodes[node]
	grain := map[string]int{"cpu": 1, "core": conf.ThreadsPerCore, "socket": conf.CPUs / 2}[p.site.Config.Select.Unit]
	cpus := max(max(tasks, p.res.TasksPerNode)*max(p.res.CPUsPerTask, 1), p.res.MinCPUs)
	for cpus%grain != 0 || p.res.Exclusive && cpus < conf.CPUs {
		cpus++
	}
	mem := p.res.MemPerNode + p.res.MemPerCPU*int64(cpus)
	if mem == 0 {
		mem = conf.RealMemory
	}
	return placement.Free{CPUs: cpus, Mem: mem}
}

func (p puzzle) holds(node, tasks int) bool {
	share := p.share(node, tasks)
	return share.CPUs <= p.free[node].CPUs && share.Mem <= p.free[node].Mem && (p.res.TasksPerNode == 0 || tasks <= p.res.TasksPerNode)
}

// solves reports whether a set of nodes can take the request.
func (p puzzle) solves(set uint) bool {
	var kinds [4]int
	room := 0
	for node, conf := range p.site.Config.Nodes {
		if set&(1<<node) == 0 {
			continue
		}
		if !p.holds(node, 1) {
			return false
		}
		for tasks := 1; p.holds(node, tasks); tasks++ {
			room++
		}
		kinds[slices.Index([]string{"[a]", "[b]", "[a b]", "[]"}, fmt.Sprint(conf.Features))]++
	}
	n := bits.OnesCount(set)
	return n >= max(p.res.MinNodes, 1) && (p.res.MaxNodes == 0 || n <= p.res.MaxNodes) &&
		(p.res.Tasks == 0 || n <= p.res.Tasks && room >= p.res.Tasks) &&
		set&p.required == p.required && set&p.excluded == 0 && p.allows(kinds[0], kinds[1], kinds[2], kinds[3])
}

func (p puzzle) solvable() bool {
	for set := range uint(1) << len(p.free) {
		if p.solves(set) {
			return true
		}
	}
	return false
}

func (p puzzle) verify(shares []api.Share) error {
	var set uint
	tasks := 0
	for _, s := range shares {
		node, _ := p.site.NodeIndex(s.Node)
		if s.Tasks < 1 || !p.holds(node, s.Tasks) || !p.share(node, s.Tasks).Equal(placement.Free{CPUs: s.CPUs, Mem: s.Mem}) {
			return fmt.Errorf("wrong share %+v", s)
		}
		set |= 1 << node
		tasks += s.Tasks
	}
	if bits.OnesCount(set) != len(shares) || !p.solves(set) || p.res.Tasks > 0 && tasks != p.res.Tasks {
		return fmt.Errorf("%+v is not what was asked for", shares)
	}
	return nil
}

func (p puzzle) meets(need placement.Need) bool {
	count := 0
	for _, pool := range need.Pools {
		for _, node := range pool.Nodes {
			if p.free[node].CPUs >= pool.Least.CPUs && p.free[node].Mem >= pool.Least.Mem {
				count++
			}
		}
	}
	return count >= need.Count
}

func (p puzzle) check(req *placement.Request) error {
	shares, ok := req.Fit(func(node int) placement.Free { return p.free[node] })
	if ok != p.solvable() {
		return fmt.Errorf("Fit says %v, and brute force does not", ok)
	}
	if ok {
		if slices.ContainsFunc(req.Needs(), func(n placement.Need) bool { return !p.meets(n) }) {
			return errors.New("it fits without what it needs")
		}
		if err := p.verify(shares); err != nil {
			return err
		}
	}
	for node := range p.free {
		p.free[node] = p.site.Capacity(node)
	}
	accepted := req.Check() == nil && p.site.Partitions[0].Blocks(&api.JobSpec{Resources: p.res}) == ""
	if accepted != p.solvable() {
		return fmt.Errorf("Check and Blocks say %v of the empty cluster, and brute force does not", accepted)
	}
	return nil
}

func TestFitAgreesWithBruteForce(t *testing.T) {
	for range 5000 {
		seed := rand.Uint64()
		p := newPuzzle(rand.New(rand.NewPCG(seed, 0)))
		if err := p.check(request(t, p.site.Partitions[0], p.res)); err != nil {
			t.Fatalf("seed %d: %+v: %v", seed, p.res, err)
		}
	}
}
