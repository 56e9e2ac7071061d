package gres

import (
	"strings"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// Find returns the device that a grant names, and its resource. For shards and MPS those are the GPU's.
// A GPU that nobody has described is not found.
func Find(all []api.Gres, grant api.Grant) (*api.Gres, *api.Device) {
	name := grant.Name
	if Shared(name) {
		name = api.GPU
	}
	for i := range all {
		for j := range all[i].Devices {
			if device := &all[i].Devices[j]; device.Index == grant.Device && strings.EqualFold(all[i].Name, name) {
				return &all[i], device
			}
		}
	}
	return nil, nil
}

// OnGPU reports whether a grant is a GPU or a part of one.
func OnGPU(grant api.Grant) bool { return grant.Name == api.GPU || Shared(grant.Name) }

// Siblings lists the GPU with this Index, and every other that is on the same piece of hardware.
func Siblings(all []api.Gres, index int) []api.Grant {
	own := api.Grant{Name: api.GPU, Device: index, Count: 1}
	siblings := []api.Grant{own}
	_, device := Find(all, own)
	for _, g := range all {
		for _, other := range g.Devices {
			if device != nil && device.UUID != "" && other.UUID == device.UUID && other.Index != index {
				siblings = append(siblings, api.Grant{Name: api.GPU, Device: other.Index, Count: 1})
			}
		}
	}
	return siblings
}

// Fraction is how much of its device a grant is: less than 1 only for shards and MPS.
func Fraction(all []api.Gres, grant api.Grant) float64 {
	if !Shared(grant.Name) {
		return 1
	}
	inventory := NewInventory(&api.NodeConfig{Gres: all})
	if i := inventory.find(grant.Name, grant.Type, grant.Device); i >= 0 {
		return min(float64(grant.Count)/float64(inventory.slots[i].Count), 1)
	}
	return 1
}
