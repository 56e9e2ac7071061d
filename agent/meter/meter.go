// Package meter turns readings of a node's hardware into samples and totals for its jobs. It reads no
// clock and does no I/O.
package meter

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sluice-hpc/sluice/agent/gpu"
	"github.com/sluice-hpc/sluice/agent/keeper"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
	"github.com/sluice-hpc/sluice/schemas/telemetry"
)

// Readings is the node at one moment.
type Readings struct {
	Time time.Time
	// GPUs has those that belong to the node, by UUID.
	GPUs  map[string]gpu.Reading
	Ports []telemetry.PortSample
	// Tasks are unknown, and not merely absent, unless Surveyed.
	Tasks    []keeper.Surveyed
	Surveyed bool
}

// Meter belongs to one goroutine at a time.
type Meter struct {
	found  []api.FoundGPU
	orders *nodeapi.Orders
	last   *Readings
	// tenant is the one job that has been on the node since the last readings, unless crowded.
	tenant  nodeapi.RunID
	crowded bool

	runs map[nodeapi.RunID]*run
	jobs map[nodeapi.RunID]*job
	// settled has the runs whose ends were credited since the last readings. The next may still list them.
	settled map[nodeapi.RunID]bool
}

// run is what is known of a script or a step.
type run struct {
	totals *api.Metered
	// cpuMicros and network are as last surveyed.
	cpuMicros int64
	network   *api.Traffic
	// joinedLate says that it ran before this meter did, so that sums over its time would fall short.
	joinedLate bool
}

// job is what is known of an allocation.
type job struct {
	// cpuMicros and network have been used since its last sample.
	cpuMicros  int64
	network    *api.Traffic
	sampled    bool
	idleMillis int64
}

// New returns the meter of a machine with these GPUs.
func New(found []api.FoundGPU) *Meter {
	return &Meter{
		found: found, orders: &nodeapi.Orders{},
		runs: map[nodeapi.RunID]*run{}, jobs: map[nodeapi.RunID]*job{}, settled: map[nodeapi.RunID]bool{},
	}
}

// Follow takes each of the node's orders.
func (m *Meter) Follow(orders *nodeapi.Orders) {
	m.orders = orders
	for i := 0; i < len(orders.Allocations) && !m.crowded; i++ {
		id := orders.Allocations[i].RunID
		m.crowded, m.tenant = m.tenant.Job != 0 && m.tenant != id, id
	}
}

// Totals is what a run has used so far of GPUs and of the fabric, or nil.
func (m *Meter) Totals(id nodeapi.RunID) *api.Metered {
	r := m.runs[id]
	if r == nil || r.totals == nil {
		return nil
	}
	totals := *r.totals
	if r.joinedLate {
		totals.GPUMillijoules, totals.Fabric = nil, nil
	}
	return &totals
}

// Finish adds a run's totals to what its keeper counted, and forgets it.
func (m *Meter) Finish(id nodeapi.RunID, usage *api.Usage) {
	if usage != nil {
		if j := m.jobs[id.Attempt()]; j != nil {
			var network *api.Traffic
			if usage.Metered != nil {
				network = usage.Metered.Network
			}
			m.run(id).advance(j, usage.UserMicros+usage.SystemMicros, network)
			m.settled[id] = true
		}
		usage.Metered = usage.Metered.Plus(m.Totals(id))
	}
	delete(m.runs, id)
}

func (m *Meter) run(id nodeapi.RunID) *run {
	if m.runs[id] == nil {
		m.runs[id] = &run{}
	}
	return m.runs[id]
}

// advance credits a job with what one of its runs has used since it was last seen.
func (r *run) advance(j *job, cpuMicros int64, network *api.Traffic) {
	j.cpuMicros += max(cpuMicros-r.cpuMicros, 0)
	r.cpuMicros = max(r.cpuMicros, cpuMicros)
	if network != nil {
		j.network, r.network = j.network.Plus(network.Plus(r.network, -1), +1), network
	}
}

// Idle lists the jobs whose GPUs have all been idle for at least so many seconds.
func (m *Meter) Idle(seconds int) (idle []nodeapi.Idleness) {
	for _, a := range m.orders.Allocations {
		if j := m.jobs[a.RunID]; j != nil && j.idleMillis >= int64(seconds)*1000 {
			idle = append(idle, nodeapi.Idleness{RunID: a.RunID, Seconds: int(j.idleMillis / 1000)})
		}
	}
	return idle
}

// Take returns the samples for the time since the last readings, which the first have none of, and
// the faults that the readings show.
func (m *Meter) Take(now *Readings) (batch *telemetry.Batch, faults []gpu.Alarm) {
	faults = m.faults(now)
	if m.last == nil {
		for _, task := range now.Tasks {
			m.runs[task.ID.RunID()] = &run{cpuMicros: task.CPUMicros, network: task.Network, joinedLate: task.AgeMillis > startSlackMillis}
		}
	} else {
		batch = m.sample(now)
	}
	m.last, m.tenant, m.crowded = now, nodeapi.RunID{}, false
	m.Follow(m.orders)
	m.forgetPast()
	return batch, faults
}

// startSlackMillis is how much of a run may pass before the first readings without spoiling its sums.
const startSlackMillis = 1000

func (m *Meter) forgetPast() {
	clear(m.settled)
	held := map[nodeapi.RunID]bool{}
	for _, a := range m.orders.Allocations {
		held[a.RunID] = true
	}
	maps.DeleteFunc(m.jobs, func(id nodeapi.RunID, _ *job) bool { return !held[id] })
	maps.DeleteFunc(m.runs, func(id nodeapi.RunID, _ *run) bool { return !held[id.Attempt()] })
}

func (m *Meter) faults(now *Readings) (faults []gpu.Alarm) {
	for _, uuid := range slices.Sorted(maps.Keys(now.GPUs)) {
		var before gpu.Reading
		if m.last != nil {
			before = m.last.GPUs[uuid]
		}
		if reading := now.GPUs[uuid]; reading.Lost {
			faults = append(faults, gpu.Alarm{UUID: uuid, Cause: "it has fallen off the bus"})
		} else if count := rise(before.UncorrectedErrors, reading.UncorrectedErrors); count != nil && *count > 0 {
			faults = append(faults, gpu.Alarm{UUID: uuid, Cause: fmt.Sprintf("uncorrectable ECC errors: %d", *reading.UncorrectedErrors)})
		}
	}
	return faults
}

// rise is nil if either count is missing, or the counter has been reset.
func rise(before, now *int64) *int64 {
	if before == nil || now == nil || *now < *before {
		return nil
	}
	return new(*now - *before)
}
