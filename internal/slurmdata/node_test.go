package slurmdata

import (
	"testing"

	"github.com/sluice-hpc/sluice/schemas/api"
)

func TestANodeNamesTheReservationThatHoldsItNow(t *testing.T) {
	node := func(name string, flags ...api.NodeFlag) api.Node {
		return api.Node{Config: api.NodeConfig{Name: name}, Flags: flags}
	}
	cluster := &api.ClusterReply{
		Time: 100, Nodes: []api.Node{node("n1", api.FlagReserved), node("n2", api.FlagReserved), node("n3")},
		Reservations: []api.Reservation{
			{Name: "later", StartTime: 101, Nodes: "n[1-3]"}, {Name: "first", StartTime: 100, Nodes: "n2"}, {Name: "second", StartTime: 50, Nodes: "n[1-3]"},
		},
	}
	nodes := NodesOf(cluster, func(*api.Node) bool { return true })
	for i, want := range []string{"second", "first", ""} {
		if got := nodes[i].reservation; got != want {
			t.Errorf("%s: got %q, want %q", nodes[i].Config.Name, got, want)
		}
	}
}
