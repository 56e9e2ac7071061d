package node

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/internal/slurmconf"
	"github.com/sluice-hpc/sluice/internal/writer"
	"github.com/sluice-hpc/sluice/projections/cluster"
)

// plant has idle nodes, and a clock that the test moves.
type plant struct {
	t     *testing.T
	state *cluster.State
	chain *events.Chain
	now   int64
}

func newPlant(t *testing.T, conf string) *plant {
	config, err := slurmconf.Parse("ResumeProgram=/up SuspendProgram=/down\n" + conf)
	if err != nil {
		t.Fatal(err)
	}
	p := &plant{t, cluster.New(), events.NewChain(events.Position{}), time.Date(2030, 1, 31, 20, 0, 0, 0, time.UTC).Unix()}
	p.log(func(round *writer.Round) {
		round.Add(&events.Configured{Config: *config})
		for _, node := range config.Nodes {
			round.Add(&events.NodeRegistered{Node: node.Name})
		}
	})
	return p
}

func (p *plant) log(fill func(*writer.Round)) {
	round := writer.NewRound(p.state)
	fill(round)
	entry, err := p.chain.Next(events.Stored{Seq: p.state.Seq + 1, Nanos: p.now * 1e9, Data: round.Frame(events.Header{Writer: events.Node})})
	if err != nil {
		p.t.Fatal(err)
	}
	p.state.Apply(entry)
}

// after lets seconds pass, and lists the nodes that then pass a test.
func (p *plant) after(seconds int64, test func(*cluster.NodePower) bool) string {
	p.now += seconds
	p.log(func(round *writer.Round) { DecidePower(p.state, p.now, round) })
	var names []string
	for _, node := range p.state.Nodes {
		if test(&node.Power) {
			names = append(names, node.Name)
		}
	}
	return hostlist.Fold(names)
}

func leaving(p *cluster.NodePower) bool { return p.Stage == events.PoweringDown }

func TestWhichIdleNodesArePoweredDown(t *testing.T) {
	p := newPlant(t, `SuspendTime=100 SuspendExcNodes=n[1-3]:2,n4 SuspendExcParts=kept SuspendExcStates=drain
NodeName=n[1-8]
NodeName=n9 State=DRAIN Reason=fan
PartitionName=all Nodes=ALL
PartitionName=kept Nodes=n5
PartitionName=quick Nodes=n[6-7] SuspendTime=10
PartitionName=slow Nodes=n7 SuspendTime=500`)
	got := []string{p.after(10, leaving), p.after(1, leaving), p.after(90, leaving), p.after(400, leaving)}
	if want := " n6 n[3,6,8] n[3,6-8]"; strings.Join(got, " ") != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSuspendRate(t *testing.T) {
	p, core, busy := newPlant(t, "SuspendTime=1 SuspendRate=2\nNodeName=n[1-5]"), NewCore(), map[string]bool{}
	var got []string
	for _, seconds := range []int64{2, 59, 1, 60} {
		p.after(seconds, leaving)
		var nodes []string
		for _, call := range core.powerCalls(p.state, p.now, busy) {
			nodes = append(nodes, call.nodes...)
		}
		for _, name := range nodes {
			busy[name] = true
		}
		got = append(got, fmt.Sprint(nodes))
	}
	if want := "[n1 n2] [] [n3 n4] [n5]"; strings.Join(got, " ") != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestASpendingCapLastsUntilTheMonthEnds(t *testing.T) {
	p := newPlant(t, "NodeName=n[1-3] Price=1\nPartitionName=paid Nodes=n[1-2] SpendingCap=6")
	capped := func(p *cluster.NodePower) bool { return p.Capped }
	if got := []string{p.after(3*3600-1, capped), p.after(1, capped), p.after(3600, capped)}; strings.Join(got, "|") != "|n[1-2]|" {
		t.Errorf("got %q", got)
	}
}
