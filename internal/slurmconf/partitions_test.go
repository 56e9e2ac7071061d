package slurmconf

import (
	"testing"

	"github.com/sluice-hpc/sluice/schemas/api"
)

const threeKinds = `NodeName=c[1-4]
NodeName=g[1-2] Features=gpu
NodeSet=fast Nodes=c4 Feature=gpu
`

func TestPartitionLines(t *testing.T) {
	cfg := mustParse(t, threeKinds+`DisableRootJobs=YES PreemptMode=requeue
PartitionName=DEFAULT MaxTime=1:00:00 DefaultTime=30 DefMemPerNode=50
PartitionName=all Nodes=ALL Default=YES MaxTime=10
PartitionName=p Nodes=fast,c1 Default=YES Hidden=YES State=drain Alternate=all OverTimeLimit=5 MinNodes=2 MaxNodes=1k \
  MaxCPUsPerNode=3 DefMemPerCPU=7 Priority=4 Shared=EXCLUSIVE LLN=YES RootOnly=YES DisableRootJobs=NO \
  AllowGroups=a,b AllowAccounts=ALL DenyAccounts=c AllowQOS=d DenyQos=e PreemptMode=off`)
	expect(t, cfg.Partitions, []api.Partition{{
		Name: "all", TakesAll: true, Nodes: "c[1-4],g[1-2]", State: api.PartitionUp, MaxTime: 10, MaxNodes: api.Unlimited, MaxCPUsPerNode: api.Unlimited,
		Memory: api.MemoryLimits{DefPerNode: 50}, PriorityTier: 1, PriorityJobFactor: 1, DisableRootJobs: true, PreemptMode: "REQUEUE",
	}, {
		Name: "p", TakesFeatures: []string{"gpu"}, Nodes: "c[1,4],g[1-2]", State: api.PartitionDrain, Default: true, Hidden: true, Alternate: "all",
		MaxTime: 60, DefaultTime: 30, OverTimeLimit: new(5), MinNodes: 2, MaxNodes: 1024, MaxCPUsPerNode: 3,
		Memory: api.MemoryLimits{DefPerCPU: 7}, PriorityTier: 4, PriorityJobFactor: 4, Exclusive: true, LeastLoaded: true, RootOnly: true,
		AllowGroups: []string{"a", "b"}, DenyAccounts: []string{"c"}, AllowQOS: []string{"d"}, DenyQOS: []string{"e"}, PreemptMode: "OFF",
	}})
}

func TestSetPartition(t *testing.T) {
	cfg, p := mustParse(t, threeKinds), NewPartition("p")
	for _, set := range []map[string]api.Value{
		{"nodes": "c[1-3]", "AllowAccounts": "a,b", "DefaultTime": "30"},
		{"Nodes+": "fast", "Nodes-": "c2,g2", "AllowAccounts+": "c", "allowaccounts-": "A", "MaxTime": "20"},
	} {
		if err := SetPartition(cfg, &p, set); err != nil {
			t.Fatal(err)
		}
	}
	want := NewPartition("p")
	want.Nodes, want.AllowAccounts, want.MaxTime, want.DefaultTime, want.PreemptMode = "c[1,3-4],g1", []string{"b", "c"}, 20, 20, "OFF"
	expect(t, p, want)

	for _, c := range []struct {
		key   string
		value api.Value
		code  api.Code
	}{
		{"Nodes", "x9", api.CodeInvalidNode},
		{"Nodes+", "x9", api.CodeInvalidNode},
		{"MaxTime", "soon", api.CodeInvalidConfig},
		{"MaxTime+", "5", api.CodeInvalidConfig},
		{"DefaultTime", "21", api.CodeInvalidConfig},
		{"AllowAccounts-", "b,c", api.CodeInvalidConfig},
		{"PartitionName", "q", api.CodeInvalidConfig},
		{"Shape", "round", api.CodeInvalidConfig},
		{"Alternate", "q", api.CodeInvalidPartition},
		{"OverSubscribe", "FORCE", api.CodeUnsupported},
	} {
		if err := SetPartition(cfg, &p, map[string]api.Value{"Default": "YES", c.key: c.value}); !api.HasCode(err, c.code) {
			t.Errorf("%s=%s: got %v, want %s", c.key, c.value, err, c.code)
		}
		expect(t, p, want)
	}
}
