package backfill_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/sluice-hpc/sluice/internal/backfill"
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func randomSpec(rng *rand.Rand, nodes, longest int) *api.JobSpec {
	spec := &api.JobSpec{TimeLimit: 1 + rng.IntN(longest), Resources: api.Resources{MemPerCPU: 100 + rng.Int64N(1200)}}
	switch width := 1 + rng.IntN(min(nodes, 16)); rng.IntN(10) {
	case 0:
		spec.Resources = wholeNodes(width, 0).Resources
	case 1:
		spec.Resources.Tasks = 1 + rng.IntN(4*width)
	case 2:
		spec.Resources.MinNodes, spec.Resources.TasksPerNode = width, 1+rng.IntN(4)
	default:
		spec.Resources.CPUsPerTask = 1 + rng.IntN(6)
	}
	return spec
}

// fill starts jobs on every node, which end within so many seconds.
func fill(rng *rand.Rand, in *backfill.Input, within int64) {
	for _, node := range in.Site.Config.Nodes {
		for left := node.CPUs - rng.IntN(3); left > 0; {
			cpus := 1 + rng.IntN(left)
			left -= cpus
			share := api.Share{Node: node.Name, CPUs: cpus, Mem: int64(cpus) * 900}
			in.Running = append(in.Running, backfill.Running{End: now + 1 + rng.Int64N(within), Shares: []api.Share{share}})
		}
	}
}

func randomInput(rng *rand.Rand, resolution int) backfill.Input {
	nodes := 1 + rng.IntN(5)
	in := cluster(nodes, api.SchedulerConfig{BackfillResolution: resolution, BackfillWindow: 3 * 3600})
	if rng.IntN(5) == 0 {
		in.Offered[0] = placement.Free{}
	}
	fill(rng, &in, 1800)
	in.Running[0].Licenses = []api.License{{Name: "matlab", Count: 1}}
	in.Running[0].End = []int64{0, now - 5, now + 700}[rng.IntN(3)]
	for id := range 25 {
		spec := randomSpec(rng, nodes, 30)
		switch rng.IntN(12) {
		case 0:
			spec.TimeLimit = api.Unlimited
		case 1:
			spec.TimeMin = 1 + rng.IntN(spec.TimeLimit)
		case 2:
			spec.Deadline = now + rng.Int64N(7200)
		case 3:
			spec.Licenses = []api.License{{Name: "matlab", Count: 1 + rng.IntN(2)}}
		case 4:
			spec.Resources.Required = fmt.Sprint("n", rng.IntN(nodes))
		case 5:
			spec.Begin = now + rng.Int64N(600)
		}
		parts := [][]*placement.Partition{in.Site.Partitions[:1], in.Site.Partitions[1:], in.Site.Partitions}[rng.IntN(3)]
		in.Jobs = append(in.Jobs, backfill.Job{ID: uint64(id), Spec: spec, Partitions: parts, Count: 1 + rng.IntN(2)})
	}
	return in
}

// A booking is a running job or a slot, for checking by brute force.
type booking struct {
	start int64
	backfill.Running
}

func endOf(start int64, limit int) int64 {
	if limit == api.Unlimited {
		return math.MaxInt64
	}
	return start + int64(limit)*60
}

func bookings(in backfill.Input, slots []backfill.Slot) (all []booking) {
	for _, job := range in.Running {
		if job.End == 0 {
			job.End = math.MaxInt64
		}
		job.End = max(job.End, now+1)
		all = append(all, booking{now, job})
	}
	for _, slot := range slots {
		all = append(all, booking{slot.Start, backfill.Running{
			End: endOf(slot.Start, slot.TimeLimit), Shares: slot.Shares, Licenses: in.Jobs[slot.Job].Spec.Licenses, Partition: slot.Partition,
		}})
	}
	return all
}

// peak is the most that is in use of each thing from start to end.
func peak(all []booking, start, end int64) map[[2]string]int64 {
	most := map[[2]string]int64{}
	for _, b := range all {
		at := max(b.start, start)
		if at >= min(b.End, end) {
			continue
		}
		used := map[[2]string]int64{}
		for _, other := range all {
			if other.start > at || other.End <= at {
				continue
			}
			for _, share := range other.Shares {
				used[[2]string{"cpus", share.Node}] += int64(share.CPUs)
				used[[2]string{"mem", share.Node}] += share.Mem
				used[[2]string{other.Partition, share.Node}] += int64(share.CPUs)
			}
			for _, license := range other.Licenses {
				used[[2]string{license.Name}] += int64(license.Count)
			}
		}
		for thing, amount := range used {
			most[thing] = max(most[thing], amount)
		}
	}
	return most
}

func forSeeds(t *testing.T, seeds int, check func(*rand.Rand) error) {
	for range seeds {
		seed := rand.Uint64()
		if err := check(rand.New(rand.NewPCG(seed, 0))); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}

func TestNothingIsEverOvercommitted(t *testing.T) {
	supply := map[string]int64{"cpus": 8, "mem": 8000, "capped": 4, "matlab": 2}
	forSeeds(t, 300, func(rng *rand.Rand) error {
		in := randomInput(rng, 1+rng.IntN(300))
		slots := backfill.Plan(in)
		for thing, used := range peak(bookings(in, slots), now, math.MaxInt64) {
			if most, limited := supply[thing[0]]; limited && used > most {
				return fmt.Errorf("%d of %v in use: %s", used, thing, describe(slots))
			}
		}
		for _, slot := range slots {
			spec := in.Jobs[slot.Job].Spec
			inTime := slot.Start >= max(now, spec.Begin) && slot.Start <= now+3*3600 &&
				(spec.Deadline == 0 || endOf(slot.Start, slot.TimeLimit) <= spec.Deadline)
			longEnough := slot.TimeLimit == spec.TimeLimit || spec.TimeMin > 0 && slot.TimeLimit >= spec.TimeMin && slot.TimeLimit < spec.TimeLimit
			if !inTime || !longEnough || slot.Shares[0].Node == "n0" && in.Offered[0].CPUs == 0 {
				return fmt.Errorf("slot %+v for %+v", slot, spec)
			}
		}
		return nil
	})
}

func TestLaterJobsChangeNoEarlierSlot(t *testing.T) {
	forSeeds(t, 300, func(rng *rand.Rand) error {
		in := randomInput(rng, 60)
		all := backfill.Plan(in)
		in.Jobs = in.Jobs[:rng.IntN(len(in.Jobs))]
		all = slices.DeleteFunc(all, func(s backfill.Slot) bool { return int(s.Job) >= len(in.Jobs) })
		if first := backfill.Plan(in); len(all)+len(first) > 0 && !reflect.DeepEqual(first, all) {
			return fmt.Errorf("alone: %s; with later jobs: %s", describe(first), describe(all))
		}
		return nil
	})
}

func TestAJobOfFixedShapeGetsTheEarliestStart(t *testing.T) {
	forSeeds(t, 200, func(rng *rand.Rand) error {
		in := randomInput(rng, 1)
		before := bookings(in, backfill.Plan(in))
		spec, part := randomSpec(rng, len(in.Offered), 30), in.Site.Partitions[0]
		spec.Resources.Tasks = 0
		request, err := part.Request(&spec.Resources)
		if err != nil {
			return err
		}
		starts := []int64{now}
		for _, b := range before {
			starts = append(starts, b.End)
		}
		slices.Sort(starts)
		var want, got int64
		for _, start := range slices.DeleteFunc(starts, func(at int64) bool { return at > now+3*3600 }) {
			used := peak(before, start, endOf(start, spec.TimeLimit))
			if _, ok := request.Fit(func(node int) placement.Free {
				if name := fmt.Sprint("n", node); in.Offered[node].CPUs > 0 {
					return placement.Free{CPUs: 8 - int(used[[2]string{"cpus", name}]), Mem: 8000 - used[[2]string{"mem", name}]}
				}
				return placement.Free{}
			}); ok {
				want = start
				break
			}
		}
		in.Jobs = append(in.Jobs, backfill.Job{ID: 99, Spec: spec, Partitions: in.Site.Partitions[:1]})
		if slots := backfill.Plan(in); len(slots) > 0 && slots[len(slots)-1].Job == 99 {
			got = slots[len(slots)-1].Start
		}
		if got != want {
			return fmt.Errorf("starts at %d, could at %d", got, want)
		}
		return nil
	})
}

// BenchmarkPlan plans 10,000 jobs, hardly two alike, on 1,000 busy nodes.
func BenchmarkPlan(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 0))
	in := cluster(1000, api.SchedulerConfig{BackfillResolution: 60, BackfillWindow: 24 * 3600})
	fill(rng, &in, 4*3600)
	for id := range 10_000 {
		in.Jobs = append(in.Jobs, backfill.Job{ID: uint64(id), Spec: randomSpec(rng, 1000, 240), Partitions: in.Site.Partitions[:1]})
	}
	for b.Loop() {
		b.ReportMetric(float64(len(backfill.Plan(in))), "slots")
	}
}
