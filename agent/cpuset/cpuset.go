// Package cpuset chooses a machine's CPUs for jobs, steps and tasks.
package cpuset

import (
	"cmp"
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// CPU is a hardware thread. Core is the lowest id among the threads of its core, and Domain its NUMA node.
type CPU struct{ ID, Core, Socket, Domain int }

// Set is some CPUs, with those of one core, and then of one domain and socket, next to each other.
type Set []CPU

// Detect returns the CPUs that this process may use. Where the kernel does not tell their places,
// each is a core of one socket.
func Detect() Set {
	var (
		allowed unix.CPUSet
		set     Set
	)
	if unix.SchedGetaffinity(0, &allowed) != nil {
		return nil
	}
	for id := 0; len(set) < allowed.Count(); id++ {
		if !allowed.IsSet(id) {
			continue
		}
		cpu, dir := CPU{ID: id, Core: id}, "/sys/devices/system/cpu/cpu"+strconv.Itoa(id)
		readFirst(dir+"/topology/thread_siblings_list", &cpu.Core)
		readFirst(dir+"/topology/physical_package_id", &cpu.Socket)
		if nodes, _ := filepath.Glob(dir + "/node[0-9]*"); len(nodes) > 0 {
			cpu.Domain, _ = strconv.Atoi(strings.TrimPrefix(filepath.Base(nodes[0]), "node"))
		}
		set = append(set, cpu)
	}
	slices.SortFunc(set, byPlace)
	return set
}

// readFirst leaves n alone unless the file starts with a number.
func readFirst(path string, n *int) {
	if text, err := os.ReadFile(path); err == nil {
		_, _ = fmt.Sscanf(string(text), "%d", n)
	}
}

func byPlace(a, b CPU) int {
	return cmp.Or(a.Socket-b.Socket, a.Domain-b.Domain, a.Core-b.Core, a.ID-b.ID)
}

// Pick returns the n CPUs with the lowest load, by id, or all if there are no more. Where that many
// are free in one socket, they come from the fullest such socket.
func (s Set) Pick(n int, load map[int]int) Set {
	var best Set
	for _, socket := range s.where(func(c CPU) bool { return load[c.ID] == 0 }).split(socketOf) {
		if len(socket) >= n && (best == nil || len(socket) < len(best)) {
			best = socket
		}
	}
	if best == nil {
		best = slices.Clone(s)
		slices.SortStableFunc(best, func(a, b CPU) int { return load[a.ID] - load[b.ID] })
	}
	best = best[:min(n, len(best))]
	slices.SortFunc(best, byPlace)
	return best
}

// Only returns the CPUs that have one of the ids.
func (s Set) Only(ids []int) Set { return s.within(idOf, ids) }

// IDs lists the CPUs' ids.
func (s Set) IDs() []int { return s.keys(idOf) }

// String is a list that the kernel reads, such as "0,4,1,5".
func (s Set) String() string {
	words := make([]string, len(s))
	for i, cpu := range s {
		words[i] = strconv.Itoa(cpu.ID)
	}
	return strings.Join(words, ",")
}

// Mask is the set in hexadecimal, such as "0x33".
func (s Set) Mask() string {
	var mask big.Int
	for _, cpu := range s {
		mask.SetBit(&mask, cpu.ID, 1)
	}
	return "0x" + strings.ToUpper(mask.Text(16))
}

// level says which part of the machine a CPU is in.
type level func(CPU) int

func idOf(c CPU) int     { return c.ID }
func coreOf(c CPU) int   { return c.Core }
func socketOf(c CPU) int { return c.Socket }
func domainOf(c CPU) int { return c.Domain }

func (s Set) where(keep func(CPU) bool) Set {
	return slices.DeleteFunc(slices.Clone(s), func(c CPU) bool { return !keep(c) })
}

func (s Set) keys(of level) []int {
	keys := make([]int, len(s))
	for i, cpu := range s {
		keys[i] = of(cpu)
	}
	return keys
}

func (s Set) within(of level, keys []int) Set {
	return s.where(func(c CPU) bool { return slices.Contains(keys, of(c)) })
}

func (s Set) split(by level) []Set {
	var parts []Set
	for i, cpu := range s {
		if i == 0 || by(cpu) != by(s[i-1]) {
			parts = append(parts, nil)
		}
		parts[len(parts)-1] = append(parts[len(parts)-1], cpu)
	}
	return parts
}

// PickOn is Pick with a count for each socket. It is nil if the machine has other sockets than those.
func (s Set) PickOn(counts []int, load map[int]int) (picked Set) {
	sockets := s.split(socketOf)
	if len(sockets) != len(counts) {
		return nil
	}
	for i, socket := range sockets {
		if counts[i] > len(socket) {
			return nil
		}
		picked = append(picked, socket.Pick(counts[i], load)...)
	}
	return picked
}

// Cores numbers a machine's cores socket by socket, as gres.conf does, and lists those with one of the CPUs.
func (s Set) Cores(ids []int) (cores []int) {
	for number, core := range s.split(coreOf) {
		if len(core.Only(ids)) > 0 {
			cores = append(cores, number)
		}
	}
	return cores
}
