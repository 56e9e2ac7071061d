package backfill_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-hpc/sluice/internal/backfill"
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// now is a whole minute, as is every slot's rounded end.
const now = 6_000_000

// cluster has nodes n0, n1... of 8 CPUs, in the partitions "all" and "capped".
func cluster(nodes int, scheduler api.SchedulerConfig) backfill.Input {
	list := fmt.Sprintf("n[0-%d]", nodes-1)
	cfg := &api.Config{
		Select:     api.SelectConfig{Unit: "cpu", Memory: true},
		Scheduler:  scheduler,
		Licenses:   []api.License{{Name: "matlab", Count: 2}},
		Partitions: []api.Partition{{Name: "all", Nodes: list}, {Name: "capped", Nodes: list, MaxCPUsPerNode: 4}},
	}
	in := backfill.Input{Now: now}
	for i := range nodes {
		cfg.Nodes = append(cfg.Nodes, api.NodeConfig{Name: fmt.Sprint("n", i), CPUs: 8, RealMemory: 8000})
		in.Offered = append(in.Offered, placement.Free{CPUs: 8, Mem: 8000})
	}
	in.Site = placement.NewSite(cfg)
	return in
}

func wholeNodes(nodes, limit int) api.JobSpec {
	return api.JobSpec{TimeLimit: limit, Resources: api.Resources{MinNodes: nodes, MaxNodes: nodes, Exclusive: true}}
}

func with(spec api.JobSpec, change func(*api.JobSpec)) api.JobSpec {
	change(&spec)
	return spec
}

func describe(slots []backfill.Slot) string {
	var words []string
	for _, slot := range slots {
		word := fmt.Sprintf("%d@%d+%d", slot.Job, slot.Start-now, slot.TimeLimit)
		for _, share := range slot.Shares {
			word += ":" + share.Node
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func TestPlan(t *testing.T) {
	licensed := with(wholeNodes(1, 5), func(s *api.JobSpec) { s.Licenses = []api.License{{Name: "matlab", Count: 2}} })
	for _, c := range []struct {
		name      string
		scheduler api.SchedulerConfig
		end       int64 // of the job that fills n0 and holds a licence
		jobs      []api.JobSpec
		want      string // job@start+limit:nodes
	}{
		{
			name: "a short job goes first and a long one does not", end: now + 1807,
			scheduler: api.SchedulerConfig{BackfillResolution: 60},
			jobs:      []api.JobSpec{wholeNodes(2, 10), wholeNodes(1, 60), wholeNodes(1, 5)},
			want:      "0@1807+10:n0:n1 1@2460+60:n0 2@0+5:n1",
		},
		{
			name: "time-min takes all of a gap", end: now + 1807,
			jobs: []api.JobSpec{wholeNodes(2, 10), with(wholeNodes(1, api.Unlimited), func(s *api.JobSpec) { s.TimeMin = 5 })},
			want: "0@1807+10:n0:n1 1@0+30:n1",
		},
		{
			name: "a job that would miss its deadline keeps nothing", end: now + 600,
			jobs: []api.JobSpec{
				with(wholeNodes(2, 10), func(s *api.JobSpec) { s.Deadline = now + 1199 }),
				with(wholeNodes(2, 10), func(s *api.JobSpec) { s.Deadline, s.TimeMin = now+900, 2 }),
				with(wholeNodes(2, api.Unlimited), func(s *api.JobSpec) { s.Deadline = now + 1500 }),
			},
			want: "1@600+5:n0:n1 2@900+10:n0:n1",
		},
		{
			name: "nothing follows a job without a limit", end: 0,
			jobs: []api.JobSpec{wholeNodes(2, 10), wholeNodes(1, api.Unlimited), wholeNodes(1, 1)},
			want: "1@0+-1:n1",
		},
		{
			name: "an overdue job still holds its node", end: now - 30,
			jobs: []api.JobSpec{wholeNodes(2, 10)},
			want: "0@1+10:n0:n1",
		},
		{
			name: "licences are waited for", end: now + 600,
			jobs: []api.JobSpec{licensed, licensed},
			want: "0@600+5:n0 1@900+5:n0",
		},
		{
			name: "nothing is kept beyond the window", end: now + 601,
			scheduler: api.SchedulerConfig{BackfillWindow: 600},
			jobs:      []api.JobSpec{wholeNodes(2, 10), wholeNodes(1, 60)},
			want:      "1@0+60:n1",
		},
		{
			name: "one user gets only so many tries", end: now + 600,
			scheduler: api.SchedulerConfig{BackfillMaxJobUser: 1},
			jobs:      []api.JobSpec{wholeNodes(2, 10), wholeNodes(2, 10), wholeNodes(1, 1)},
			want:      "0@600+10:n0:n1 2@0+1:n1",
		},
		{
			name: "a pass looks at only so many jobs", end: now + 600,
			scheduler: api.SchedulerConfig{BackfillMaxJobTest: 1},
			jobs:      []api.JobSpec{wholeNodes(2, 10), wholeNodes(1, 1)},
			want:      "0@600+10:n0:n1",
		},
	} {
		in := cluster(2, c.scheduler)
		in.Running = []backfill.Running{{End: c.end, Shares: []api.Share{{Node: "n0", CPUs: 8}}, Licenses: []api.License{{Name: "matlab", Count: 1}}}}
		for i := range c.jobs {
			in.Jobs = append(in.Jobs, backfill.Job{ID: uint64(i), UID: uint32(i / 2), Spec: &c.jobs[i], Partitions: in.Site.Partitions[:1]})
		}
		if got := describe(backfill.Plan(in)); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestAnArrayStartsWhatFitsAndKeepsAFewSlots(t *testing.T) {
	in := cluster(4, api.SchedulerConfig{})
	in.Offered[3] = placement.Free{}
	spec := api.JobSpec{TimeLimit: 1, Resources: api.Resources{MemPerCPU: 1}}
	in.Jobs = []backfill.Job{{Spec: &spec, Partitions: in.Site.Partitions[:1], Count: 1_000_000}}
	starts := map[int64]int{}
	for _, slot := range backfill.Plan(in) {
		starts[slot.Start-now]++
	}
	if got := fmt.Sprint(starts); got != "map[0:24 60:20]" {
		t.Errorf("slots by start: %s", got)
	}
}

// The end of job 1 is rounded up into the slot of job 0, so for a moment the one GPU is booked twice.
func TestAGPUThatIsBookedTwiceDelaysNoOtherWork(t *testing.T) {
	site := placement.NewSite(&api.Config{
		Select: api.SelectConfig{Unit: "cpu"}, Scheduler: api.SchedulerConfig{BackfillResolution: 600},
		Nodes:      []api.NodeConfig{{Name: "n", CPUs: 8, Gres: []api.Gres{{Name: "gpu", Count: 1}}}},
		Partitions: []api.Partition{{Name: "all", Nodes: "n"}},
	})
	in := backfill.Input{Now: now, Site: site, Offered: []placement.Free{site.Capacity(0)}}
	in.Running = []backfill.Running{{End: now + 300, Shares: []api.Share{{Node: "n", CPUs: 5}}}}
	for i, spec := range []api.JobSpec{
		{TimeLimit: 10, Resources: api.Resources{Tasks: 4, GresPerNode: "gpu:1"}},
		{TimeLimit: 2, Resources: api.Resources{GresPerNode: "gpu:1"}},
		{TimeLimit: 60},
	} {
		in.Jobs = append(in.Jobs, backfill.Job{ID: uint64(i), Spec: &spec, Partitions: site.Partitions})
	}
	if got, want := describe(backfill.Plan(in)), "0@300+10:n 1@0+2:n 2@0+60:n"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
