package gres

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// MaxDevices bounds a node's devices of one name, as in Slurm.
const MaxDevices = 1024

// anySocket is the socket of a device that is as near to one as to another.
const anySocket = -1

// Inventory is what a node has to hand out. It never changes, and holds nothing that tells two nodes
// of one make apart. A Use of it has an entry for each slot, and then the CPUs taken on each socket.
type Inventory struct {
	slots []slot
	// sockets has the CPUs of each. It is empty unless some device is nearer to one.
	sockets []int
}

// A slot is a device, the shards or MPS of one GPU, or a resource that is only counted.
type slot struct {
	api.Grant
	noConsume, explicit bool
	// dynamic is a MIG instance that is made when a job asks for its type.
	dynamic bool
	// rivals are the other slots on the same GPU, which must be unused for this one to be of use.
	rivals []int
	socket int
	links  []int
}

// NewInventory lists a node's resources.
func NewInventory(node *api.NodeConfig) Inventory {
	var inv Inventory
	next := map[string]int{}
	for i := range node.Gres {
		if !Shared(strings.ToLower(node.Gres[i].Name)) {
			inv.addWhole(&node.Gres[i], node, next)
		}
	}
	slices.SortStableFunc(inv.slots, func(a, b slot) int { return cmp.Compare(a.Device, b.Device) })
	inv.opposeLayouts(node.Gres)
	for i := range node.Gres {
		if Shared(strings.ToLower(node.Gres[i].Name)) {
			inv.addParts(&node.Gres[i])
		}
	}
	if node.Sockets > 1 && slices.ContainsFunc(inv.slots, func(s slot) bool { return s.socket != anySocket }) {
		inv.sockets = slices.Repeat([]int{node.CPUs / node.Sockets}, node.Sockets)
		inv.sockets[0] += node.CPUs % node.Sockets
	}
	return inv
}

func (inv *Inventory) addWhole(g *api.Gres, node *api.NodeConfig, next map[string]int) {
	model := slot{
		Grant:     api.Grant{Name: strings.ToLower(g.Name), Type: g.Type, Device: api.NoDevice, Count: g.Count},
		noConsume: slices.Contains(g.Flags, api.GresNoConsume), explicit: slices.Contains(g.Flags, api.GresExplicit),
		dynamic: slices.Contains(g.Flags, api.GresDynamic), socket: anySocket,
	}
	if len(g.Devices) == 0 && model.Name != api.GPU {
		inv.slots = append(inv.slots, model)
		return
	}
	for i := range min(g.Count, MaxDevices) {
		device := api.Device{Index: next[model.Name]}
		if int(i) < len(g.Devices) {
			device = g.Devices[i]
		}
		next[model.Name] = max(next[model.Name], device.Index+1)
		if inv.find(model.Name, "", device.Index) < 0 {
			model.Device, model.Count, model.socket, model.links = device.Index, 1, socketOf(device.Cores, node), device.Links
			inv.slots = append(inv.slots, model)
		}
	}
}

// opposeLayouts makes rivals of a GPU and of each size of instance that it can be cut into.
func (inv *Inventory) opposeLayouts(all []api.Gres) {
	byUUID := map[string][]int{}
	for _, g := range all {
		for _, device := range g.Devices {
			i := inv.find(api.GPU, "", device.Index)
			if !strings.EqualFold(g.Name, api.GPU) || device.UUID == "" || i < 0 {
				continue
			}
			for _, other := range byUUID[device.UUID] {
				if a, b := &inv.slots[i], &inv.slots[other]; (a.dynamic || b.dynamic) && a.Type != b.Type {
					a.rivals, b.rivals = append(a.rivals, other), append(b.rivals, i)
				}
			}
			byUUID[device.UUID] = append(byUUID[device.UUID], i)
		}
	}
}

// suits reports whether a slot would do. Nobody is given part of a GPU for asking for any GPU.
func (s *slot) suits(want *Want) bool {
	return want.Matches(s.Name, s.Type) && (!s.dynamic || want.Type != "")
}

// Conflict reports whether two of the wants could each be met only by cutting up GPUs in its own way.
func (inv *Inventory) Conflict(wants []Want) bool {
	kinds, cuts := 0, false
	for i := range wants {
		if wants[i].Name == api.GPU {
			kinds++
			cuts = cuts || slices.ContainsFunc(inv.slots, func(s slot) bool { return s.dynamic && s.suits(&wants[i]) })
		}
	}
	return cuts && kinds > 1
}

func socketOf(cores []int, node *api.NodeConfig) int {
	if len(cores) == 0 || node.CoresPerSocket <= 0 || node.Sockets < 2 {
		return anySocket
	}
	first, last := slices.Min(cores)/node.CoresPerSocket, slices.Max(cores)/node.CoresPerSocket
	if first != last || first < 0 || first >= node.Sockets {
		return anySocket
	}
	return first
}

func (inv *Inventory) addParts(g *api.Gres) {
	devices := g.Devices
	if len(devices) == 0 {
		devices = inv.divide(g)
	}
	for _, device := range devices {
		gpu, name := inv.find(api.GPU, "", device.Index), strings.ToLower(g.Name)
		if gpu < 0 || device.Count <= 0 || inv.find(name, "", device.Index) >= 0 {
			continue
		}
		part := slot{
			Grant:  api.Grant{Name: name, Type: inv.slots[gpu].Type, Device: device.Index, Count: device.Count},
			rivals: append([]int{gpu}, inv.slots[gpu].rivals...), socket: inv.slots[gpu].socket,
		}
		for _, rival := range part.rivals {
			inv.slots[rival].rivals = append(inv.slots[rival].rivals, len(inv.slots))
		}
		inv.slots = append(inv.slots, part)
	}
}

// divide deals shards or MPS evenly to the GPUs of their type.
func (inv *Inventory) divide(g *api.Gres) (devices []api.Device) {
	gpus := Want{Name: api.GPU, Type: g.Type}
	for _, s := range inv.slots {
		if s.suits(&gpus) {
			devices = append(devices, api.Device{Index: s.Device})
		}
	}
	left := g.Count
	for i := range devices {
		devices[i].Count = left / int64(len(devices)-i)
		left -= devices[i].Count
	}
	return devices
}

// find returns a slot's place, or -1. A device is known by its index alone.
func (inv *Inventory) find(name, kind string, device int) int {
	for i := range inv.slots {
		if s := &inv.slots[i]; s.Device == device && s.Name == name && (device != api.NoDevice || s.Type == kind) {
			return i
		}
	}
	return -1
}

// Empty reports whether the node has no generic resources.
func (inv *Inventory) Empty() bool { return len(inv.slots) == 0 }

// All lists every slot, with its full count.
func (inv *Inventory) All() []api.Grant {
	all := make([]api.Grant, len(inv.slots))
	for i := range all {
		all[i] = inv.slots[i].Grant
	}
	return all
}

// Held lists what a Use takes.
func (inv *Inventory) Held(use Use) (held []api.Grant) {
	for i, s := range inv.slots {
		if s.Count = use.at(i); s.Count != 0 {
			held = append(held, s.Grant)
		}
	}
	return held
}

// UseOf is what a share takes. A running job may hold a device that the node no longer has.
func (inv *Inventory) UseOf(share *api.Share) Use {
	if len(share.Gres) == 0 && len(share.Sockets) == 0 {
		return nil
	}
	use := make(Use, len(inv.slots)+len(inv.sockets))
	for _, grant := range share.Gres {
		if i := inv.find(grant.Name, grant.Type, grant.Device); i >= 0 && !inv.slots[i].noConsume {
			use[i] += grant.Count
		}
	}
	for socket, cpus := range share.Sockets[:min(len(share.Sockets), len(inv.sockets))] {
		use[len(inv.slots)+socket] = int64(cpus)
	}
	return trimmed(use)
}

// left is what a slot can still give.
func (inv *Inventory) left(i int, use Use) int64 {
	s := &inv.slots[i]
	for _, rival := range s.rivals {
		if use.at(rival) > 0 {
			return 0
		}
	}
	return max(s.Count-use.at(i), 0)
}

// Available is the most of a resource that one job can be given.
func (inv *Inventory) Available(want *Want, use Use) (count int64) {
	shared := Shared(want.Name)
	for i := range inv.slots {
		switch s := &inv.slots[i]; {
		case !s.suits(want):
		case shared:
			count = max(count, inv.left(i, use))
		default:
			count += inv.left(i, use)
		}
	}
	return count
}

// Admits reports whether the resources of more can be taken as well as those of use.
func (inv *Inventory) Admits(use, more Use) bool {
	for i := range min(len(inv.slots), len(more)) {
		if more[i] > inv.left(i, use) {
			return false
		}
	}
	return true
}
