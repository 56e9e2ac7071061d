package sinfo

import (
	"strings"
	"testing"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/cli/clitest"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func node(name string, cpus, used int, state api.NodeState, flags ...api.NodeFlag) api.Node {
	return api.Node{Config: api.NodeConfig{Name: name, CPUs: cpus}, AllocCPUs: used, State: state, Flags: flags, Partitions: []string{"main"}}
}

func cluster() *api.ClusterReply {
	reply := &api.ClusterReply{Nodes: []api.Node{
		node("n1", 8, 0, api.NodeIdle),
		node("n2", 16, 0, api.NodeIdle),
		node("n3", 8, 2, api.NodeMixed),
		node("n9", 8, 2, api.NodeMixed, api.FlagDrain),
		node("n10", 8, 0, api.NodeDown, api.FlagNotResponding),
		node("n11", 8, 0, api.NodeFuture),
	}}
	reply.Nodes[0].Partitions = []string{"main", "a-long-name", "secret", "staff"}
	reply.Nodes[0].Load, reply.Nodes[1].Load = &api.Load{CPULoad: 0.05}, &api.Load{CPULoad: 2}
	reply.Nodes[3].Reason.Text, reply.Nodes[4].Reason.Text = "fan", "Not responding"
	reply.Config.Partitions = []api.Partition{
		{Name: "main", Default: true, State: api.PartitionUp, MaxTime: api.Unlimited},
		{Name: "a-long-name", State: api.PartitionInactive, MaxTime: 90},
		{Name: "secret", Hidden: true},
		{Name: "staff", AllowGroups: []string{"staff"}},
	}
	return reply
}

// listNodes prints the cluster for a user who is in no group.
func listNodes(args ...string) string {
	session := clitest.New("sinfo", args...)
	l, err := newLister(session.Env)
	if err == nil {
		err = l.print(session.Env, cluster(), cli.Viewer{InGroup: func(string) bool { return false }})
	}
	if err != nil {
		return err.Error()
	}
	return session.Output()
}

func TestDefaultLayoutFitsTheLongestName(t *testing.T) {
	want := `PARTITION   AVAIL  TIMELIMIT  NODES  STATE NODELIST
main*          up   infinite      1  down* n10
main*          up   infinite      1   drng n9
main*          up   infinite      1    mix n3
main*          up   infinite      2   idle n[1-2]
a-long-name inact    1:30:00      1   idle n1
`
	if got := listNodes(); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestListings(t *testing.T) {
	for line, want := range map[string]string{
		"-o%N/%c/%F/%C":              "n[1-3,9-10]/8+/2/2/1/5/4/30/14/48",
		"-eo%N/%c -Sc":               "n[1,3,9-10]/8 n2/16",
		"-o%O -n n[1-2]":             "0.05-2.00",
		"-o%O -n n3":                 "N/A",
		"-o%R":                       "main a-long-name",
		"-ao%R -S-#P":                "staff secret a-long-name main",
		"-o%R --partition=":          "",
		"-o%R -psecret":              "secret",
		"SINFO_ALL=1 -o%R -pstaff":   "staff",
		"-do%R/%D/%t":                "main/1/down* a-long-name/0/n/a",
		"-ro%N":                      "n[1-3,9]",
		"-Fo%N":                      "n[1-3,9-11]",
		"-No%N":                      "n1 n1 n2 n3 n9 n10",
		"-Ro%E/%N":                   "Not responding/n10 fan/n9",
		"-o%N -t alloc":              "n[3,9]",
		"-o%N -t MIX&~drain,down":    "n[3,10]",
		"-o%N -t drained":            "",
		"-Ostatecomplete -tdraining": "mixed+drain",
		"-a -pmain":                  "Conflicting options, -a and -p, specified. Please choose one or the other.",
		"-T":                         "No reservations in the system",
	} {
		got := listNodes(append(strings.Fields(line), "-h")...)
		if got = strings.Join(strings.Fields(got), " "); got != want {
			t.Errorf("sinfo %s\n got %q\nwant %q", line, got, want)
		}
	}
}

func TestStateNames(t *testing.T) {
	for want, n := range map[stateName]api.Node{
		{"planned", "plnd"}:      node("n", 1, 0, api.NodeIdle, api.FlagPlanned),
		{"mixed-", "mix-"}:       node("n", 2, 1, api.NodeMixed, api.FlagPlanned),
		{"allocated+", "alloc+"}: node("n", 2, 2, api.NodeAllocated, api.FlagCompleting),
		{"completing", "comp"}:   node("n", 1, 0, api.NodeIdle, api.FlagCompleting),
		{"drained*", "drain*"}:   node("n", 1, 0, api.NodeDown, api.FlagDrain, api.FlagNotResponding),
		{"failing", "failg"}:     node("n", 1, 1, api.NodeAllocated, api.FlagFail),
		{"idle~", "idle~"}:       node("n", 1, 0, api.NodeIdle, api.FlagCloud, api.FlagPoweredDown),
		{"unknown*", "unk*"}:     node("n", 1, 0, api.NodeUnknown, api.FlagNotResponding),
	} {
		if got := nameState(&n); got != want {
			t.Errorf("%s reads as %v, want %v", completeState(&n), got, want)
		}
	}
}

func TestEveryFieldPrintsAnEmptyPartition(t *testing.T) {
	formats := []string{"-o%all"}
	for _, f := range allFields() {
		formats = append(formats, "-OPartition,"+f.Names[0])
	}
	for _, format := range formats {
		if got := listNodes("--dead", "-h", format); strings.Count(got, "\n") != 2 {
			t.Errorf("sinfo --dead %s printed %q", format, got)
		}
	}
}
