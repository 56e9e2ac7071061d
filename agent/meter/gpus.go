package meter

import (
	"slices"

	"github.com/sluice-hpc/sluice/agent/gpu"
	"github.com/sluice-hpc/sluice/agent/keeper"
	"github.com/sluice-hpc/sluice/internal/gres"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/telemetry"
)

// holding is what one job has of one piece of hardware.
type holding struct {
	*tenant
	share float64
	// devices has the Index of the GPU, or of each of its instances that the job holds.
	devices []int
	// throughMPS says that the driver credits the job's work to the MPS server, which is none of its processes.
	throughMPS bool
}

// sampleGPU returns a sample for each job that holds some of a GPU, or one if none does.
func (m *Meter) sampleGPU(index int, reading *gpu.Reading, tenants []*tenant, millis int64) (samples []telemetry.GPUSample) {
	found := &m.found[index]
	whole := telemetry.GPUSample{
		Index: index, UUID: found.UUID, Model: found.Model, Millis: millis, Busy: reading.Busy, MemBytes: reading.MemBytes,
		Millijoules: rise(m.last.GPUs[found.UUID].Millijoules, reading.Millijoules), Milliwatts: reading.Milliwatts,
		Celsius: reading.Celsius, Throttling: reading.Throttling,
		CorrectedErrors: reading.CorrectedErrors, UncorrectedErrors: reading.UncorrectedErrors, XIDs: reading.XIDs,
	}
	if reading.Millijoules == nil && reading.Milliwatts != nil {
		whole.Millijoules = new(*reading.Milliwatts * millis / 1000)
	}
	for _, t := range tenants {
		if h := m.holdingOf(t, found.UUID); h.share > 0 {
			sample := h.partOf(whole, reading, millis)
			sample.Idle = sample.Busy != nil && *sample.Busy*100 < h.share*float64(m.orders.Monitoring.IdlePercent)
			if t.gpus++; sample.Idle {
				t.idleGPUs++
			}
			m.creditTasks(&h, &sample, reading)
			samples = append(samples, sample)
		}
	}
	if samples == nil {
		return []telemetry.GPUSample{whole}
	}
	return samples
}

func (m *Meter) holdingOf(t *tenant, uuid string) holding {
	h := holding{tenant: t}
	for _, grant := range t.Gres {
		if _, device := gres.Find(m.orders.Gres, grant); device != nil && gres.OnGPU(grant) && device.UUID == uuid {
			share := gres.Fraction(m.orders.Gres, grant)
			if device.Part != nil {
				share /= float64(device.Part.Of)
			}
			h.share, h.devices = h.share+share, append(h.devices, device.Index)
			h.throughMPS = h.throughMPS || grant.Name == api.MPS
		}
	}
	return h
}

// partOf gives a job all of a GPU that it has alone. Of a shared one it gets what its own processes
// use, and energy by its share.
func (h *holding) partOf(whole telemetry.GPUSample, reading *gpu.Reading, millis int64) telemetry.GPUSample {
	part := whole
	part.Holder, part.Share, part.Millis = h.holder(), h.share, h.millis
	if whole.Millijoules != nil {
		part.Millijoules = new(int64(float64(*whole.Millijoules) * h.share * float64(h.millis) / float64(millis)))
	}
	if h.share < 1 {
		part.Busy, part.MemBytes = nil, nil
		if h.surveyed {
			part.MemBytes = usedBy(reading.ProcessMem, h.tasks...)
		}
		if h.surveyed && !h.throughMPS {
			part.Busy = usedBy(reading.ProcessBusy, h.tasks...)
		}
	} else if reading.ProcessMem != nil {
		// The GPU's own figure has what the driver keeps for itself.
		part.MemBytes = new(int64(0))
		for _, bytes := range reading.ProcessMem {
			*part.MemBytes += bytes
		}
	}
	return part
}

// usedBy is nil if nothing is known of processes.
func usedBy[N int64 | float64](byProcess map[int]N, tasks ...keeper.Surveyed) *N {
	if byProcess == nil {
		return nil
	}
	var sum N
	for _, task := range tasks {
		for _, pid := range task.PIDs {
			sum += byProcess[pid]
		}
	}
	return &sum
}

// creditTasks divides a job's sample among its steps, so that they add up to it.
func (m *Meter) creditTasks(h *holding, sample *telemetry.GPUSample, reading *gpu.Reading) {
	users := h.users(reading)
	even := 1 / float64(len(users))
	for _, task := range users {
		credit := &api.Metered{}
		if sample.Busy != nil {
			credit.GPUBusyMillis = new(int64(*sample.Busy * float64(h.millis) * portion(reading.ProcessBusy, task, users)))
			credit.GPUWatchedMillis = int64(h.share * float64(h.millis) * even)
		}
		if sample.Millijoules != nil {
			credit.GPUMillijoules = new(int64(float64(*sample.Millijoules) * even))
		}
		if sample.MemBytes != nil {
			h.gpuMem[task.ID] += int64(float64(*sample.MemBytes) * portion(reading.ProcessMem, task, users))
		}
		if *credit != (api.Metered{}) {
			m.credit(task.ID, credit)
		}
	}
}

// users are the job's tasks with a process on the GPU, or else the newest that was given it.
func (h *holding) users(reading *gpu.Reading) (users []keeper.Surveyed) {
	var newest []keeper.Surveyed
	for _, task := range h.tasks {
		if slices.ContainsFunc(task.PIDs, func(pid int) bool { _, present := reading.ProcessMem[pid]; return present }) {
			users = append(users, task)
		}
		if slices.ContainsFunc(task.GPUs, func(index int) bool { return slices.Contains(h.devices, index) }) {
			newest = []keeper.Surveyed{task}
		}
	}
	if users == nil {
		return newest
	}
	return users
}

// portion is one task's part of what all of them use, or an even part if that is not known.
func portion[N int64 | float64](byProcess map[int]N, task keeper.Surveyed, all []keeper.Surveyed) float64 {
	if total := usedBy(byProcess, all...); total != nil && *total > 0 {
		return float64(*usedBy(byProcess, task)) / float64(*total)
	}
	return 1 / float64(len(all))
}
