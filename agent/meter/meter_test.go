package meter_test

import (
	"testing"
	"time"

	"github.com/sluice-hpc/sluice/agent/gpu"
	"github.com/sluice-hpc/sluice/agent/keeper"
	"github.com/sluice-hpc/sluice/agent/meter"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
	"github.com/sluice-hpc/sluice/schemas/telemetry"
)

func ordersFor(jobs ...uint64) *nodeapi.Orders {
	orders := &nodeapi.Orders{}
	for _, job := range jobs {
		orders.Allocations = append(orders.Allocations, nodeapi.Allocation{RunID: nodeapi.RunID{Job: job}})
	}
	return orders
}

func TestTheFabricIsCreditedOnlyToAJobThatWasAlone(t *testing.T) {
	m, now := meter.New(nil), time.Unix(1_800_000_000, 0)
	for i, round := range []struct {
		// tenants are the node's jobs, as they change between two readings.
		tenants  [][]uint64
		counter  int64
		credited int64
	}{
		{[][]uint64{{1}}, 100, 0},
		{[][]uint64{{1}}, 150, 50},
		{[][]uint64{{1, 2}, {1}}, 300, 0},
		{[][]uint64{{1}}, 310, 10},
		{[][]uint64{{1}}, 5, 0}, // The counter was reset.
		{[][]uint64{{3}}, 50, 0},
		{[][]uint64{{3}}, 57, 7},
	} {
		for _, jobs := range round.tenants {
			m.Follow(ordersFor(jobs...))
		}
		now = now.Add(10 * time.Second)
		batch, _ := m.Take(&meter.Readings{Time: now, Ports: []telemetry.PortSample{
			{Name: "ib", Kind: telemetry.InfiniBand, InBytes: &round.counter, OutBytes: &round.counter},
			{Name: "eth", Kind: telemetry.Ethernet, InBytes: &round.counter, OutBytes: &round.counter},
		}})
		if i == 0 {
			continue
		}
		job := batch.Jobs[0]
		if (job.Fabric == nil) != (round.credited == 0) || job.Fabric != nil && job.Fabric.OutBytes != round.credited {
			t.Errorf("round %d credits %+v, want %d", i, job.Fabric, round.credited)
		}
		if job.CPUMicros != nil || job.MemBytes != nil {
			t.Errorf("round %d has figures of tasks that were not surveyed", i)
		}
	}
}

func TestAStepThatEndsJustAfterASurveyIsCountedOnce(t *testing.T) {
	m, step := meter.New(nil), nodeapi.RunID{Job: 1}.ForStep(0)
	m.Follow(ordersFor(1))
	surveyed := func(cpuMicros int64) *meter.Readings {
		return &meter.Readings{Surveyed: true, Tasks: []keeper.Surveyed{{ID: keeper.IDOf(step), CPUMicros: cpuMicros}}}
	}
	m.Take(surveyed(0))
	m.Take(surveyed(1000))
	late := surveyed(1010)
	m.Finish(step, &api.Usage{UserMicros: 1012})
	if batch, _ := m.Take(late); *batch.Jobs[0].CPUMicros != 12 {
		t.Errorf("the last round is credited with %d µs, want 12", *batch.Jobs[0].CPUMicros)
	}
}

func TestAJobWhoseUseOfASharedGPUCannotBeToldIsNotIdle(t *testing.T) {
	const ownPID, otherPID = 10, 20
	tasks := []keeper.Surveyed{{ID: keeper.ID{Job: 1}, AgeMillis: 60_000, PIDs: []int{ownPID}}}
	for _, c := range []struct {
		name, way string
		tasks     []keeper.Surveyed
		idle      bool
	}{
		{"another job does the work", api.Shard, tasks, true},
		{"the keeper did not answer", api.Shard, nil, false},
		{"the MPS server does the work", api.MPS, tasks, false},
	} {
		m, orders := meter.New([]api.FoundGPU{{UUID: "a"}}), ordersFor(1)
		orders.Gres = []api.Gres{{Name: api.GPU, Count: 1, Devices: []api.Device{{UUID: "a"}}}, {Name: c.way, Count: 100}}
		orders.Allocations[0].Gres, orders.Monitoring.IdlePercent = []api.Grant{{Name: c.way, Count: 30}}, 5
		m.Follow(orders)
		m.Take(&meter.Readings{Time: time.Unix(0, 0)})
		batch, _ := m.Take(&meter.Readings{
			Time: time.Unix(10, 0), Tasks: c.tasks, Surveyed: c.tasks != nil,
			GPUs: map[string]gpu.Reading{"a": {Busy: new(0.9), ProcessBusy: map[int]float64{otherPID: 0.9}}},
		})
		if idle, measured := len(m.Idle(10)) > 0, batch.GPUs[0].Busy != nil; idle != c.idle || measured != c.idle {
			t.Errorf("%s: idle is %t, and measured is %t", c.name, idle, measured)
		}
	}
}
