package meter

import (
	"slices"

	"github.com/sluice-hpc/sluice/agent/keeper"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
	"github.com/sluice-hpc/sluice/schemas/telemetry"
)

// tenant is one job during one round of samples.
type tenant struct {
	*nodeapi.Allocation
	*job
	// tasks are in the order in which they were created, and unknown unless surveyed.
	tasks    []keeper.Surveyed
	surveyed bool
	// millis is how much of the round it was there for.
	millis int64
	// gpus counts those that it holds some of, and idleGPUs those that it has left idle.
	gpus, idleGPUs int
	// gpuMem adds up each task's memory over the GPUs.
	gpuMem map[keeper.ID]int64
}

func (t *tenant) holder() telemetry.Holder {
	return telemetry.Holder{Job: t.RunID.Job, Run: t.RunID.Run, User: t.Owner.User, Account: t.Account}
}

func (m *Meter) sample(now *Readings) *telemetry.Batch {
	batch := &telemetry.Batch{Time: now.Time.UnixMilli(), Millis: max(now.Time.Sub(m.last.Time).Milliseconds(), 1)}
	tenants := m.tenants(now, batch.Millis)
	for i := range m.found {
		if reading, own := now.GPUs[m.found[i].UUID]; own {
			batch.GPUs = append(batch.GPUs, m.sampleGPU(i, &reading, tenants, batch.Millis)...)
		}
	}
	var sole *tenant
	if len(tenants) == 1 && !m.crowded {
		sole = tenants[0]
	}
	var fabric *api.Traffic
	batch.Ports, fabric = m.samplePorts(now.Ports, sole)
	for _, t := range tenants {
		batch.Jobs = append(batch.Jobs, m.sampleJob(t, fabric))
	}
	return batch
}

func (m *Meter) tenants(now *Readings, millis int64) []*tenant {
	tasks := map[nodeapi.RunID][]keeper.Surveyed{}
	for _, task := range now.Tasks {
		if id := task.ID.RunID(); !m.settled[id] {
			tasks[id.Attempt()] = append(tasks[id.Attempt()], task)
		}
	}
	tenants := make([]*tenant, len(m.orders.Allocations))
	for i := range m.orders.Allocations {
		a := &m.orders.Allocations[i]
		if m.jobs[a.RunID] == nil {
			m.jobs[a.RunID] = &job{}
		}
		t := &tenant{Allocation: a, job: m.jobs[a.RunID], tasks: tasks[a.RunID], surveyed: now.Surveyed, millis: millis, gpuMem: map[keeper.ID]int64{}}
		slices.SortFunc(t.tasks, func(a, b keeper.Surveyed) int { return a.ID.Part - b.ID.Part })
		if !t.sampled && len(t.tasks) > 0 {
			t.millis = min(millis, t.tasks[0].AgeMillis)
		}
		t.sampled, tenants[i] = true, t
	}
	return tenants
}

// sampleJob must follow the GPUs' samples. Only a job that is alone is given the fabric's traffic.
func (m *Meter) sampleJob(t *tenant, fabric *api.Traffic) telemetry.JobSample {
	if t.idleMillis += t.millis; t.gpus == 0 || t.idleGPUs < t.gpus || t.Suspended {
		t.idleMillis = 0
	}
	for id, bytes := range t.gpuMem {
		m.credit(id, &api.Metered{GPUMemBytes: &bytes})
	}
	if fabric != nil && len(t.tasks) > 0 {
		m.credit(t.tasks[len(t.tasks)-1].ID, &api.Metered{Fabric: fabric})
	}
	sample := telemetry.JobSample{Holder: t.holder(), Fabric: fabric}
	if !t.surveyed {
		return sample
	}
	var memory int64
	for _, task := range t.tasks {
		m.run(task.ID.RunID()).advance(t.job, task.CPUMicros, task.Network)
		memory += task.MemBytes
	}
	sample.CPUMicros, sample.MemBytes, sample.Network = new(t.cpuMicros), &memory, t.network
	t.cpuMicros, t.network = 0, nil
	return sample
}

func (m *Meter) credit(id keeper.ID, more *api.Metered) {
	r := m.run(id.RunID())
	r.totals = r.totals.Plus(more)
}

// samplePorts also returns what passed the RDMA ports, if there is a sole tenant to credit it to.
func (m *Meter) samplePorts(ports []telemetry.PortSample, sole *tenant) (samples []telemetry.PortSample, fabric *api.Traffic) {
	for _, port := range ports {
		i := slices.IndexFunc(m.last.Ports, func(p telemetry.PortSample) bool { return p.Name == port.Name })
		if i < 0 {
			continue
		}
		before := &m.last.Ports[i]
		sample := telemetry.PortSample{
			Name: port.Name, Kind: port.Kind, Errors: rise(before.Errors, port.Errors),
			InBytes: rise(before.InBytes, port.InBytes), OutBytes: rise(before.OutBytes, port.OutBytes),
			InPackets: rise(before.InPackets, port.InPackets), OutPackets: rise(before.OutPackets, port.OutPackets),
		}
		if sole != nil {
			sample.Holder = sole.holder()
		}
		if sole != nil && port.Kind != telemetry.Ethernet && sample.InBytes != nil && sample.OutBytes != nil {
			fabric = fabric.Plus(&api.Traffic{InBytes: *sample.InBytes, OutBytes: *sample.OutBytes}, +1)
		}
		samples = append(samples, sample)
	}
	return samples, fabric
}
