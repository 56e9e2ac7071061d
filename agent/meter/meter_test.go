package meter_test

import (
	"testing"
	"time"

	"github.com/sluice-hpc/sluice/agent/meter"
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
