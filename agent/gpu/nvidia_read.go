//go:build cgo

package gpu

import (
	"fmt"
	"math"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

// ask makes a measurement of a call that needs the library to have a symbol.
func ask[T any](c *nvidiaCard, p *probe, what, symbol string, call func() (T, nvml.Return)) *T {
	return measure(p, what, func() (value T, err error) {
		if !c.has(symbol) {
			return value, fmt.Errorf("the driver has no %s", symbol)
		}
		value, result := call()
		if result == nvml.ERROR_INSUFFICIENT_SIZE { // A process started between two calls.
			return value, errNotNow
		}
		return value, failure(result)
	})
}

func widen[N uint32 | uint64](n *N) *int64 {
	if n == nil {
		return nil
	}
	return new(int64(*n))
}

func (c *nvidiaCard) read() Reading {
	p, d := &probe{guard: c.guard, uuid: c.uuid}, c.device
	eccErrors := func(kind nvml.MemoryErrorType) *int64 {
		return widen(ask(c, p, "ECC errors", "nvmlDeviceGetTotalEccErrors", func() (uint64, nvml.Return) { return d.GetTotalEccErrors(kind, nvml.VOLATILE_ECC) }))
	}
	r := Reading{
		Millijoules: widen(ask(c, p, "energy", "nvmlDeviceGetTotalEnergyConsumption", d.GetTotalEnergyConsumption)),
		Milliwatts:  widen(ask(c, p, "power", "nvmlDeviceGetPowerUsage", d.GetPowerUsage)),
		Celsius:     widen(ask(c, p, "temperature", "nvmlDeviceGetTemperature", func() (uint32, nvml.Return) { return d.GetTemperature(nvml.TEMPERATURE_GPU) })),
		Throttling:  widen(ask(c, p, "throttling", "nvmlDeviceGetCurrentClocksThrottleReasons", d.GetCurrentClocksThrottleReasons)),

		CorrectedErrors: eccErrors(nvml.MEMORY_ERROR_TYPE_CORRECTED), UncorrectedErrors: eccErrors(nvml.MEMORY_ERROR_TYPE_UNCORRECTED),
		ProcessMem: c.processMemory(p), ProcessBusy: c.processUtilisation(p),
	}
	if rates := ask(c, p, "utilisation", "nvmlDeviceGetUtilizationRates", d.GetUtilizationRates); rates != nil {
		r.Busy = new(float64(rates.Gpu) / 100)
	}
	if memory := ask(c, p, "memory", "nvmlDeviceGetMemoryInfo", d.GetMemoryInfo); memory != nil {
		r.MemBytes = new(int64(memory.Used))
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	r.XIDs, c.xids, r.Lost = c.xids, nil, p.lost
	return r
}

// processMemory lists the clients of an MPS server too, which the driver keeps apart.
func (c *nvidiaCard) processMemory(p *probe) map[int]int64 {
	processes := ask(c, p, "processes", "nvmlDeviceGetComputeRunningProcesses", c.device.GetComputeRunningProcesses)
	if processes == nil {
		return nil
	}
	if clients := ask(c, p, "MPS clients", "nvmlDeviceGetMPSComputeRunningProcesses", c.device.GetMPSComputeRunningProcesses); clients != nil {
		*processes = append(*processes, *clients...)
	}
	memory := map[int]int64{}
	for _, process := range *processes {
		if process.UsedGpuMemory > math.MaxInt64 { // The driver's way of saying that it does not know.
			return nil
		}
		memory[int(process.Pid)] = int64(process.UsedGpuMemory)
	}
	return memory
}

// processUtilisation averages each process's samples since the last reading.
func (c *nvidiaCard) processUtilisation(p *probe) map[int]float64 {
	c.mutex.Lock()
	since := c.sampled
	c.mutex.Unlock()
	samples := ask(c, p, "processes' utilisation", "nvmlDeviceGetProcessUtilization", func() ([]nvml.ProcessUtilizationSample, nvml.Return) {
		samples, result := c.device.GetProcessUtilization(since)
		if result == nvml.ERROR_NOT_FOUND { // No process has done anything.
			return nil, nvml.SUCCESS
		}
		return samples, result
	})
	if samples == nil {
		return nil
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	busy, counts := map[int]float64{}, map[int]float64{}
	for _, sample := range *samples {
		pid := int(sample.Pid)
		counts[pid]++
		busy[pid] += (float64(sample.SmUtil)/100 - busy[pid]) / counts[pid]
		c.sampled = max(c.sampled, sample.TimeStamp)
	}
	return busy
}
