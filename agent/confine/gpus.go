package confine

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/agent/cgroup"
	"github.com/sluice-hpc/sluice/internal/gpubind"
)

// The variables that list the GPUs that a program may use.
const (
	EnvNvidia = "CUDA_VISIBLE_DEVICES"
	EnvAMD    = "ROCR_VISIBLE_DEVICES"
	EnvIntel  = "ZE_AFFINITY_MASK"
	EnvOpenCL = "GPU_DEVICE_ORDINAL"
)

// isAboutGPUs reports whether a variable that a job brings would mislead it about the node's GPUs.
func isAboutGPUs(entry string) bool {
	switch name, _, _ := strings.Cut(entry, "="); name {
	case EnvNvidia, EnvAMD, EnvIntel, EnvOpenCL, "CUDA_DEVICE_ORDER", "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE",
		"SLURM_JOB_GPUS", "SLURM_STEP_GPUS", "SLURM_GPUS_ON_NODE", "SLURM_SHARDS_ON_NODE":
		return true
	}
	return false
}

// chooseGPUs gives each task its GPUs, by their places in the request. It must follow chooseCPUs.
func (c *Cell) chooseGPUs() error {
	binding, err := gpubind.Parse(c.request.GPUBind)
	if err != nil || c.request.Devices == nil {
		return err
	}
	gpus := c.request.Devices.GPUs
	c.reportsGPUs = binding.Verbose
	for task := range max(c.request.Tasks, 1) {
		cores := c.warden.machine.Cores(c.cpusOf(task).IDs())
		chosen, err := binding.Choose(task, len(gpus), func(gpu int) bool {
			return slices.ContainsFunc(gpus[gpu].Cores, func(core int) bool { return slices.Contains(cores, core) })
		})
		if err != nil {
			return err
		}
		c.gpus = append(c.gpus, chosen)
	}
	return nil
}

// WithGPUs replaces what a task's environment says of GPUs. It may change env.
func (c *Cell) WithGPUs(env []string, task int) []string {
	devices := c.request.Devices
	if devices == nil || task >= len(c.gpus) {
		return env
	}
	env = slices.DeleteFunc(env, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return isAboutGPUs(entry) || slices.ContainsFunc(devices.Env, func(own string) bool { return strings.HasPrefix(own, name+"=") })
	})
	if _, isStep := c.id.Step(); isStep && len(c.gpus[task]) > 0 {
		env = append(env, "SLURM_STEP_GPUS="+c.gpuIndices(task))
	}
	othersHidden := c.group.Can(cgroup.Devices) && len(devices.Denied) > 0
	return slices.Concat(env, devices.Env, visible(devices.GPUs, c.gpus[task], othersHidden))
}

// visible lists some of the GPUs in their variables. A driver numbers only the GPUs that a process
// can open, so where the others are hidden the numbers start again from 0.
func visible(gpus []GPU, chosen []int, othersHidden bool) (env []string) {
	lists := map[string][]string{}
	for _, i := range chosen {
		for _, variable := range gpus[i].Variables {
			selector := gpus[i].Selector
			if number, err := strconv.Atoi(selector); err == nil && othersHidden {
				selector = strconv.Itoa(countBelow(gpus, variable, number))
			}
			lists[variable] = append(lists[variable], selector)
		}
	}
	for _, variable := range slices.Sorted(maps.Keys(lists)) {
		env = append(env, variable+"="+strings.Join(lists[variable], ","))
	}
	return env
}

func countBelow(gpus []GPU, variable string, number int) (count int) {
	for _, gpu := range gpus {
		if other, err := strconv.Atoi(gpu.Selector); err == nil && other < number && slices.Contains(gpu.Variables, variable) {
			count++
		}
	}
	return count
}

// gpuReport is the line that --gpu-bind=verbose asks for, or nothing.
func (c *Cell) gpuReport(rank, task int) string {
	if !c.reportsGPUs || task >= len(c.gpus) {
		return ""
	}
	return fmt.Sprintf("gpu-bind: %s, task %2d %2d: GPUs %s\n", c.warden.orders.Node, rank, task, c.gpuIndices(task))
}

func (c *Cell) gpuIndices(task int) string {
	var indices []string
	for _, i := range c.gpus[task] {
		indices = append(indices, strconv.Itoa(c.request.Devices.GPUs[i].Index))
	}
	return strings.Join(indices, ",")
}
