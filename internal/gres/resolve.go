package gres

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// maxInstances is the most MIG instances of one GPU. Each has a fixed Index after those of the whole GPUs.
const maxInstances = 8

// unit is a GPU, or a MIG instance, that has been found.
type unit struct {
	api.Device
	gpu *api.FoundGPU
	// name is what a configured type must be a part of, and kind is the type if none is configured.
	name, kind string
	taken      bool
}

// Resolve completes a node's configured resources with the GPUs that its agent has found. If some
// are lacking, fault says so. A configuration that is trusted stands even then.
func Resolve(node *api.NodeConfig, found []api.FoundGPU, trusted bool) (all []api.Gres, fault string) {
	if node.AutoDetect == api.DetectOff {
		return node.Gres, ""
	}
	units := unitsOf(found, node.DynamicMIG)
	switch configured := slices.ContainsFunc(node.Gres, isHardwareGPU); {
	case configured:
		all, fault = match(node.Gres, units)
	case node.AutoDetect == api.DetectAll && !slices.ContainsFunc(node.Gres, isGPU):
		all = append(adopt(units), node.Gres...)
	default:
		return node.Gres, ""
	}
	if fault != "" && trusted {
		return node.Gres, ""
	}
	if node.DynamicMIG {
		all = withInstances(all, found)
	}
	return all, fault
}

func isGPU(g api.Gres) bool { return strings.EqualFold(g.Name, api.GPU) }

func isHardwareGPU(g api.Gres) bool { return isGPU(g) && !slices.Contains(g.Flags, api.GresCountOnly) }

func unitsOf(found []api.FoundGPU, dynamic bool) (units []unit) {
	// CUDA numbers GPUs in no useful way once one of them has instances.
	byUUID := dynamic || slices.ContainsFunc(found, func(g api.FoundGPU) bool { return g.MIG })
	ordinals := map[string]int{}
	for i := range found {
		gpu := &found[i]
		whole := api.Device{Index: i, Files: []string{gpu.File}, Cores: gpu.Cores, Links: gpu.Links, UUID: gpu.UUID}
		if whole.Selector = strconv.Itoa(ordinals[gpu.Vendor]); byUUID && gpu.Vendor == api.Nvidia {
			whole.Selector = gpu.UUID
		}
		ordinals[gpu.Vendor]++
		if dynamic || !gpu.MIG {
			units = append(units, unit{Device: whole, gpu: gpu, name: gpu.Model, kind: gpu.Model})
			continue
		}
		for place, instance := range gpu.Instances[:min(len(gpu.Instances), maxInstances)] {
			part := api.Device{
				Index: len(found) + i*maxInstances + place, Files: append([]string{gpu.File}, instance.Files...), Cores: gpu.Cores,
				UUID: gpu.UUID, Selector: instance.UUID, Part: &api.GPUPart{Place: place, Of: len(gpu.Instances)},
			}
			units = append(units, unit{Device: part, gpu: gpu, name: gpu.Model + "_" + instance.Profile, kind: instance.Profile})
		}
	}
	return units
}

func envFlag(gpu *api.FoundGPU) string {
	if gpu.Vendor == api.AMD {
		return api.GresAMDEnv
	}
	return api.GresNvidiaEnv
}

// adopt makes a resource of each type that was found.
func adopt(units []unit) (all []api.Gres) {
	for _, u := range units {
		i := slices.IndexFunc(all, func(g api.Gres) bool { return g.Type == u.kind })
		if i < 0 {
			i, all = len(all), append(all, api.Gres{Name: api.GPU, Type: u.kind, Flags: []string{envFlag(u.gpu)}})
		}
		all[i].Count, all[i].Devices = all[i].Count+1, append(all[i].Devices, u.Device)
	}
	return all
}

// match gives each configured resource its units: those with files first, and then the longest types.
func match(configured []api.Gres, units []unit) (all []api.Gres, fault string) {
	all = slices.Clone(configured)
	var order []*api.Gres
	for i := range all {
		if isHardwareGPU(all[i]) {
			order = append(order, &all[i])
		}
	}
	slices.SortStableFunc(order, func(a, b *api.Gres) int { return cmp.Or(len(b.Devices)-len(a.Devices), len(b.Type)-len(a.Type)) })
	// Where gres.conf lists devices, its order numbers them.
	next, renumber := 0, len(order[0].Devices) > 0
	for _, g := range order {
		if len(g.Devices) > 0 {
			next = max(next, complete(g, units))
			continue
		}
		wanted := g.Count
		takeByType(g, units)
		for i := 0; renumber && i < len(g.Devices); i++ {
			g.Devices[i].Index, g.Devices[i].Links, next = next, nil, next+1
		}
		if g.Count < wanted {
			fault = cmp.Or(fault, fmt.Sprintf("gres/%s count reported lower than configured (%d < %d)", Label(g.Name, g.Type), g.Count, wanted))
		}
	}
	return slices.DeleteFunc(all, func(g api.Gres) bool { return g.Count == 0 && isGPU(g) }), fault
}

// complete adds what was found to the devices of gres.conf, and returns the Index after their last.
func complete(g *api.Gres, units []unit) (next int) {
	g.Devices = slices.Clone(g.Devices)
	for i := range g.Devices {
		device := &g.Devices[i]
		next = max(next, device.Index+1)
		at := slices.IndexFunc(units, func(u unit) bool {
			return !u.taken && !slices.ContainsFunc(u.Files, func(file string) bool { return !slices.Contains(device.Files, file) })
		})
		if at < 0 {
			continue
		}
		u := &units[at]
		u.taken, device.UUID, device.Selector, device.Part = true, u.UUID, u.Selector, u.Part
		if len(device.Cores) == 0 {
			device.Cores = u.Cores
		}
		if len(device.Links) == 0 && device.Index == u.Index {
			device.Links = u.Links
		}
		g.Flags = withEnvFlag(g.Flags, u.gpu)
	}
	return next
}

func takeByType(g *api.Gres, units []unit) {
	wanted := g.Count
	g.Count = 0
	for i := range units {
		if u := &units[i]; g.Count < wanted && !u.taken && strings.Contains(u.name, strings.ToLower(g.Type)) {
			u.taken, g.Count, g.Devices, g.Flags = true, g.Count+1, append(g.Devices, u.Device), withEnvFlag(g.Flags, u.gpu)
		}
	}
}

func withEnvFlag(flags []string, gpu *api.FoundGPU) []string {
	if slices.ContainsFunc(flags, func(flag string) bool { return strings.HasSuffix(flag, "_env") }) {
		return flags
	}
	return append(slices.Clip(flags), envFlag(gpu))
}

// withInstances adds every instance that the node's whole GPUs can be cut into.
func withInstances(whole []api.Gres, found []api.FoundGPU) []api.Gres {
	var parents []api.Device
	next := 0
	for _, g := range whole {
		for _, device := range g.Devices {
			if isGPU(g) {
				parents, next = append(parents, device), max(next, device.Index+1)
			}
		}
	}
	all := slices.Clone(whole)
	for _, parent := range parents {
		at := slices.IndexFunc(found, func(g api.FoundGPU) bool { return g.UUID == parent.UUID })
		if at < 0 {
			continue
		}
		for _, profile := range found[at].Profiles {
			i := slices.IndexFunc(all, func(g api.Gres) bool { return g.Type == profile.Name && slices.Contains(g.Flags, api.GresDynamic) })
			if i < 0 {
				i, all = len(all), append(all, api.Gres{Name: api.GPU, Type: profile.Name, Flags: []string{api.GresDynamic, api.GresNvidiaEnv}})
			}
			for place := range min(profile.Count, maxInstances) {
				all[i].Devices = append(all[i].Devices, api.Device{
					Index: next, Files: parent.Files, Cores: parent.Cores, UUID: parent.UUID, Part: &api.GPUPart{Place: place, Of: profile.Count},
				})
				all[i].Count, next = all[i].Count+1, next+1
			}
		}
	}
	return all
}
