package placement_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/schemas/api"
)

type res = api.Resources

// testSite has three plain nodes and two heavier ones with two threads to a core.
func testSite() *placement.Site {
	cfg := &api.Config{Select: api.SelectConfig{Unit: "core", Memory: true}}
	for _, name := range []string{"t1", "t2", "c1", "c2", "c3"} {
		node := api.NodeConfig{Name: name, CPUs: 8, Sockets: 2, CoresPerSocket: 4, RealMemory: 16000, Features: []string{"intel", "ib"}}
		if name[0] == 't' {
			node.CoresPerSocket, node.Weight, node.TmpDisk, node.Features = 2, 5, 100, []string{"amd"}
		}
		cfg.Nodes = append(cfg.Nodes, node)
	}
	cfg.Partitions = []api.Partition{
		{Name: "batch", Nodes: "c[1-3]", Default: true, MaxTime: 60},
		{Name: "threads", Nodes: "t[1-2]"},
		{Name: "all", Nodes: "t[1-2],c[1-3]"},
		{Name: "capped", Nodes: "c[1-3]", MaxCPUsPerNode: 4, MaxNodes: 2, Memory: api.MemoryLimits{MaxPerNode: 4000}},
		{Name: "wide", Nodes: "c[1-3]", MinNodes: 2, Memory: api.MemoryLimits{MaxPerCPU: 1000}},
		{Name: "spread", Nodes: "c[1-3]", LeastLoaded: true},
		{Name: "closed", Nodes: "c1", State: api.PartitionDown},
	}
	return placement.NewSite(cfg)
}

func request(t testing.TB, part *placement.Partition, r res) *placement.Request {
	t.Helper()
	req, err := part.Request(&r)
	if err != nil {
		t.Fatalf("%+v: %v", r, err)
	}
	return req
}

func TestLayout(t *testing.T) {
	site := testSite()
	for _, c := range []struct {
		partition string
		busy      string // a node with 3 CPUs left
		res       res
		want      string // node:CPUs/tasks
	}{
		{"batch", "", res{}, "c1:1/1"},
		{"batch", "", res{Tasks: 10}, "c1:8/8 c2:2/2"},
		{"batch", "", res{MinNodes: 2, MaxNodes: 2, Tasks: 4}, "c1:3/3 c2:1/1"},
		{"batch", "", res{MinNodes: 1, MaxNodes: 9}, "c1:1/1 c2:1/1 c3:1/1"},
		{"batch", "", res{MinNodes: 1, MaxNodes: 3, Tasks: 2}, "c1:1/1 c2:1/1"},
		{"batch", "", res{MinNodes: 2, TasksPerNode: 2, CPUsPerTask: 3}, "c1:6/2 c2:6/2"},
		{"batch", "", res{Tasks: 5, TasksPerNode: 2}, "c1:2/2 c2:2/2 c3:2/1"},
		{"batch", "", res{MinNodes: 2, Tasks: 5, Exclusive: true}, "c1:8/3 c2:8/2"},
		{"batch", "", res{MinCPUs: 3}, "c1:3/3"},
		{"batch", "", res{MinNodes: 2, Tasks: 4, MinCPUs: 2}, "c1:2/2 c2:2/2"},
		{"batch", "", res{Tasks: 4, MemPerCPU: 5000}, "c1:3/3 c2:1/1"},
		{"batch", "", res{Required: "c[2-3]", Tasks: 4}, "c2:3/3 c3:1/1"},
		{"batch", "", res{Excluded: "c1"}, "c2:1/1"},
		{"batch", "c2", res{}, "c2:1/1"},
		{"batch", "c2", res{MinNodes: 2, MaxNodes: 2, Tasks: 12}, "c1:8/8 c3:4/4"},
		{"batch", "c1", res{Tasks: 8}, "c2:8/8"},
		{"batch", "c1", res{Tasks: 10}, "c1:3/3 c2:7/7"},
		{"batch", "c1", res{Exclusive: true}, "c2:8/8"},
		{"spread", "c1", res{}, "c2:1/1"},
		{"threads", "", res{Tasks: 3}, "t1:4/3"},
		{"all", "", res{}, "c1:1/1"},
		{"all", "", res{TmpDisk: 50}, "t1:2/2"},
		{"all", "", res{Constraint: "[amd|intel]"}, "c1:1/1"},
		{"all", "", res{Constraint: "[amd|intel]", MinNodes: 2, Excluded: "c[1-2]"}, "t1:2/2 t2:2/2"},
		{"all", "", res{Constraint: "amd|intel&ib", Excluded: "c[1-3]"}, ""},
		{"all", "", res{Constraint: "amd|(intel,ib)", Excluded: "c[1-3]"}, "t1:2/2"},
		{"all", "", res{Constraint: "[intel*2&amd*1]"}, "t1:2/2 c1:1/1 c2:1/1"},
		{"all", "", res{Constraint: "amd*1", MinNodes: 2}, "t1:2/2 c1:1/1"},
		{"all", "", res{Constraint: "intel*2&ib*1"}, "c1:1/1 c2:1/1"},
		{"all", "", res{Constraint: "intel*1&amd*1"}, ""},
		{"capped", "", res{Tasks: 6}, "c1:4/4 c2:2/2"},
		{"wide", "", res{}, "c1:1/1 c2:1/1"},
		{"wide", "", res{MemPerCPU: 2000}, "c1:2/1 c2:2/1"},
		{"wide", "", res{MemPerNode: 3000}, "c1:3/3 c2:3/3"},
	} {
		shares, _ := request(t, site.Partition(c.partition), c.res).Fit(func(node int) placement.Free {
			free := site.Capacity(node)
			if site.Config.Nodes[node].Name == c.busy {
				free.CPUs = 3
			}
			return free
		})
		var got []string
		for _, s := range shares {
			got = append(got, fmt.Sprintf("%s:%d/%d", s.Node, s.CPUs, s.Tasks))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s, %q busy, %+v: got %v, want %s", c.partition, c.busy, c.res, got, c.want)
		}
	}
}

func TestRefusalsAndReasons(t *testing.T) {
	const refused = "Requested node configuration is not available"
	site := testSite()
	for _, c := range []struct {
		partition string
		res       res
		want      string
	}{
		{"batch", res{CPUsPerTask: 9}, refused + " (CPU count per node can not be satisfied)"},
		{"batch", res{MemPerNode: 17000}, refused + " (Memory specification can not be satisfied)"},
		{"batch", res{MemPerCPU: math.MaxInt64}, refused + " (Memory specification can not be satisfied)"},
		{"batch", res{TmpDisk: 1}, refused + " (Temporary disk specification can not be satisfied)"},
		{"batch", res{MemPerCPU: 5000, CPUsPerTask: 4}, refused},
		{"batch", res{MinNodes: 1, MaxNodes: 1, Tasks: 9}, refused},
		{"batch", res{Required: "t1"}, refused},
		{"batch", res{MinNodes: 3, Excluded: "c1"}, refused},
		{"batch", res{Constraint: "intel*4"}, refused},
		{"capped", res{Exclusive: true}, refused},
		{"batch", res{MinNodes: 4}, "PartitionNodeLimit"},
		{"batch", res{Tasks: 25}, "PartitionConfig"},
		{"batch", res{Tasks: math.MaxInt, CPUsPerTask: math.MaxInt}, "PartitionConfig" + refused + " (CPU count per node can not be satisfied)"},
		{"capped", res{MinNodes: 3}, "PartitionNodeLimit"},
		{"capped", res{MemPerNode: 5000}, "MaxMemPerLimit"},
		{"wide", res{MinNodes: 1, MaxNodes: 1}, "PartitionNodeLimit"},
		{"closed", res{}, "PartitionDown"},
	} {
		part := site.Partition(c.partition)
		got := part.Blocks(&api.JobSpec{Resources: c.res})
		if err := request(t, part, c.res).Check(); err != nil {
			got += err.Error()
		}
		if got != c.want {
			t.Errorf("%s %+v: got %q, want %q", c.partition, c.res, got, c.want)
		}
	}
}

func TestTimeLimitBlocksUnlessTimeMinFits(t *testing.T) {
	part := testSite().Default()
	for spec, want := range map[*api.JobSpec]string{
		{TimeLimit: 60}:              "",
		{TimeLimit: 61}:              "PartitionTimeLimit",
		{TimeLimit: api.Unlimited}:   "PartitionTimeLimit",
		{TimeLimit: 61, TimeMin: 10}: "",
	} {
		if got := part.Blocks(spec); got != want {
			t.Errorf("limit %d, least %d: got %q, want %q", spec.TimeLimit, spec.TimeMin, got, want)
		}
	}
}

func TestLeast(t *testing.T) {
	part := testSite().Default()
	for r, want := range map[res]string{
		{Tasks: 17, MemPerCPU: 100}:                    "3 17 1700",
		{MinNodes: 2, TasksPerNode: 2, MemPerNode: 50}: "2 4 100",
		{Required: "c[1-2]", CPUsPerTask: 3}:           "2 6 32000",
	} {
		size := part.Least(&r)
		if got := fmt.Sprint(size.Nodes, size.CPUs, size.Mem); got != want {
			t.Errorf("%+v: got %s, want %s", r, got, want)
		}
	}
}

func TestBadNodesAndConstraints(t *testing.T) {
	site := testSite()
	for _, r := range []res{{Required: "c9"}, {Excluded: "c["}, {Required: "c1", Excluded: "c[1-2]"}} {
		if _, err := site.Default().Request(&r); !api.HasCode(err, api.CodeInvalidNode) {
			t.Errorf("%+v: got %v", r, err)
		}
	}
	for _, expr := range []string{
		"sparc", "intel&", "&intel", "[intel", "(intel", "intel)", "()", "intel*0", "intel*x", "intel*1|ib", "(intel*1)",
		"[intel&ib]", "[intel*1&ib]", "[intel*1|ib*1]", "[intel|amd]&[ib|amd]", "([intel|amd])", "[intel|amd]*2", "ib|[amd*1]",
		strings.Repeat("(", 9) + "ib" + strings.Repeat(")", 9),
		strings.Repeat("ib&", 3000) + "ib",
		"[" + strings.Repeat("ib*1&", 32) + "ib*1]",
	} {
		if err := site.CheckConstraint(expr); !api.HasCode(err, api.CodeInvalidFeature) {
			t.Errorf("%.40s: got %v", expr, err)
		}
	}
}

// BenchmarkCheck validates a job that only the last of 10,000 nodes can take.
func BenchmarkCheck(b *testing.B) {
	cfg := &api.Config{Partitions: []api.Partition{{Name: "all", Nodes: "n[0-9999]"}}}
	for i := range 10_000 {
		cfg.Nodes = append(cfg.Nodes, api.NodeConfig{Name: fmt.Sprint("n", i), CPUs: 32 << (i % 2)})
	}
	cfg.Nodes[9999].Features = []string{"big"}
	part := placement.NewSite(cfg).Partitions[0]
	b.ReportAllocs()
	for b.Loop() {
		if err := request(b, part, res{Tasks: 4, Constraint: "big"}).Check(); err != nil {
			b.Fatal(err)
		}
	}
}

func TestMaxMemPerCPU(t *testing.T) {
	site := placement.NewSite(&api.Config{
		Select: api.SelectConfig{Unit: "cpu", Memory: true}, Memory: api.MemoryLimits{MaxPerCPU: 1000},
		Nodes:      []api.NodeConfig{{Name: "n", CPUs: 8, RealMemory: 8000, Gres: []api.Gres{{Name: "gpu", Count: 1}}}},
		Partitions: []api.Partition{{Name: "all", Nodes: "n"}},
	})
	part, free := site.Partitions[0], site.Capacity(0).Less(placement.Held{CPUs: 1, Mem: 3000})
	for r, want := range map[res]string{
		{}:                            "1 CPUs, 1000M",
		{Tasks: 5}:                    "5 CPUs, 5000M",
		{Tasks: 6}:                    "0 CPUs, 0M",
		{MemPerCPU: 2000, MinCPUs: 2}: "4 CPUs, 4000M",
		{MemPerCPU: 2000, GresPerNode: "gpu:1", CPUsPerGPU: 2}: "4 CPUs, 4000M",
	} {
		shares, fits := request(t, part, r).Fit(func(int) placement.Free { return free })
		size := placement.SizeOf(shares)
		if got := fmt.Sprintf("%d CPUs, %dM", size.CPUs, size.Mem); got != want {
			t.Errorf("%+v: got %s, want %s", r, got, want)
		}
		if least := part.Least(&r); fits && least.Mem > size.Mem {
			t.Errorf("%+v: it gets %dM, but limits count at least %dM", r, size.Mem, least.Mem)
		}
	}
}
