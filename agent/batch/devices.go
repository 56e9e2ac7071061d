package batch

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/agent/confine"
	"github.com/sluice-hpc/sluice/internal/gres"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// Grants returns what a script or a step holds on the node, and what its job does.
func (n *Node) Grants(launch *nodeapi.Launch) (own, ofJob []api.Grant) {
	here := func(shares []api.Share) []api.Grant {
		if i := slices.IndexFunc(shares, func(s api.Share) bool { return s.Node == n.Name }); i >= 0 {
			return shares[i].Gres
		}
		return nil
	}
	if ofJob = here(launch.Job.Shares); launch.Step != nil {
		return here(launch.Step.Shares), ofJob
	}
	return ofJob, ofJob
}

// Devices says what a script or a step may use of all that the node has.
func (n *Node) Devices(launch *nodeapi.Launch, all []api.Gres) *confine.Devices {
	hasGPUs := slices.ContainsFunc(all, func(g api.Gres) bool { return strings.EqualFold(g.Name, api.GPU) })
	if !hasGPUs && !slices.ContainsFunc(all, func(g api.Gres) bool { return len(g.Devices) > 0 }) {
		return nil
	}
	own, ofJob := n.Grants(launch)
	devices, allowed := &confine.Devices{}, []string{}
	if hasGPUs {
		devices.Denied = slices.Clone(n.GPUFiles)
	}
	for _, grant := range own {
		resource, device := gres.Find(all, grant)
		if device == nil {
			resource, device = &api.Gres{}, &api.Device{Index: grant.Device}
		}
		if allowed = append(allowed, device.Files...); gres.OnGPU(grant) {
			devices.GPUs = append(devices.GPUs, confine.GPU{
				Index: device.Index, Cores: device.Cores, Selector: cmp.Or(device.Selector, strconv.Itoa(device.Index)), Variables: variablesFor(resource.Flags),
			})
			if !slices.ContainsFunc(device.Files, func(file string) bool { return slices.Contains(n.GPUFiles, file) }) {
				devices.Denied = nil // It may be any of those that were found.
			}
		}
	}
	for _, g := range all {
		for _, device := range g.Devices {
			devices.Denied = append(devices.Denied, device.Files...)
		}
	}
	slices.Sort(devices.Denied)
	devices.Denied = slices.DeleteFunc(slices.Compact(devices.Denied), func(file string) bool { return slices.Contains(allowed, file) })
	devices.Env = gpuVariables(devices.GPUs, all, own, ofJob)
	return devices
}

func variablesFor(flags []string) (variables []string) {
	known := [][2]string{
		{api.GresNvidiaEnv, confine.EnvNvidia}, {api.GresAMDEnv, confine.EnvAMD}, {api.GresIntelEnv, confine.EnvIntel}, {api.GresOpenCLEnv, confine.EnvOpenCL},
	}
	chosen := slices.ContainsFunc(flags, func(flag string) bool { return strings.HasSuffix(flag, "_env") })
	for _, pair := range known {
		if !chosen || slices.Contains(flags, pair[0]) {
			variables = append(variables, pair[1])
		}
	}
	return variables
}

func gpuVariables(gpus []confine.GPU, all []api.Gres, own, ofJob []api.Grant) (env []string) {
	set := func(name string, value any) {
		if text := fmt.Sprint(value); text != "" && value != int64(0) {
			env = append(env, name+"="+text)
		}
	}
	set("SLURM_JOB_GPUS", indices(ofJob))
	set("SLURM_GPUS_ON_NODE", gres.Count(own, api.GPU))
	set("SLURM_SHARDS_ON_NODE", gres.Count(own, api.Shard))
	// CUDA's own order is fastest first, and the numbers here are in the order of the bus.
	if slices.ContainsFunc(gpus, func(g confine.GPU) bool { return slices.Contains(g.Variables, confine.EnvNvidia) }) {
		set("CUDA_DEVICE_ORDER", "PCI_BUS_ID")
	}
	for _, grant := range own {
		if grant.Name == api.MPS {
			set("CUDA_MPS_ACTIVE_THREAD_PERCENTAGE", max(int64(100*gres.Fraction(all, grant)+1e-9), 1))
		}
	}
	return env
}

func indices(grants []api.Grant) string {
	var numbers []string
	for _, grant := range grants {
		if grant.Name == api.GPU {
			numbers = append(numbers, strconv.Itoa(grant.Device))
		}
	}
	return strings.Join(numbers, ",")
}
