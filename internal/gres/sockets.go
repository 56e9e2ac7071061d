package gres

import (
	"cmp"
	"math"
	"slices"

	"github.com/sluice-hpc/sluice/schemas/api"
)

func (inv *Inventory) freeOn(socket int, use Use) int {
	return max(inv.sockets[socket]-int(use.at(len(inv.slots)+socket)), 0)
}

// cpusBeside is the free CPUs on the sockets of some devices.
func (inv *Inventory) cpusBeside(group []int, use Use) (cpus int) {
	for at, i := range group {
		switch socket := inv.slots[i].socket; {
		case socket == anySocket:
			return math.MaxInt
		case !inv.shareSocket(group[:at], i):
			cpus += inv.freeOn(socket, use)
		}
	}
	return cpus
}

// roomiest is a device on each of the sockets with the most free CPUs, up to a number of them.
func (inv *Inventory) roomiest(free []int, most int, use Use) (group []int) {
	for _, i := range free {
		if !inv.shareSocket(group, i) {
			group = append(group, i)
		}
	}
	slices.SortStableFunc(group, func(a, b int) int {
		return cmp.Compare(inv.cpusBeside([]int{b}, use), inv.cpusBeside([]int{a}, use))
	})
	return group[:min(most, len(group))]
}

// NearCPUs is the most CPUs that a job with count devices can have on those devices' sockets.
func (inv *Inventory) NearCPUs(want *Want, count int64, use Use) int {
	if len(inv.sockets) == 0 {
		return math.MaxInt
	}
	return inv.cpusBeside(inv.roomiest(inv.candidates(want, use), int(min(count, MaxDevices)), use), use)
}

// Seat says how many of a job's CPUs go on each socket, or is nil where it makes no difference. They go
// beside the job's devices, in turn, and then where they are least in the way of other devices.
func (inv *Inventory) Seat(cpus, grain int, grants []api.Grant, use Use) []int {
	if len(inv.sockets) == 0 {
		return nil
	}
	seats := make([]int, len(inv.sockets))
	var beside []int
	for _, grant := range grants {
		if i := inv.find(grant.Name, grant.Type, grant.Device); i >= 0 && inv.slots[i].socket != anySocket {
			beside = append(beside, inv.slots[i].socket)
		}
	}
	take := func(socket, most int) {
		count := min(most, cpus, inv.freeOn(socket, use)-seats[socket])
		seats[socket], cpus = seats[socket]+count, cpus-count
	}
	for before := 0; cpus != before; {
		before = cpus
		for _, socket := range beside {
			take(socket, grain)
		}
	}
	order := inv.byIdleDevices(use)
	for _, socket := range order {
		take(socket, cpus)
	}
	// A plan knows only the most that is ever taken of each socket, so there may seem to be too few.
	seats[order[0]] += cpus
	return seats
}

// byIdleDevices orders the sockets by how many unused devices they have, fewest first.
func (inv *Inventory) byIdleDevices(use Use) []int {
	order, idle := make([]int, len(inv.sockets)), make([]int, len(inv.sockets))
	for i := range order {
		order[i] = i
	}
	for i, s := range inv.slots {
		if s.socket != anySocket && !Shared(s.Name) && inv.left(i, use) > 0 {
			idle[s.socket]++
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return idle[a] - idle[b] })
	return order
}
