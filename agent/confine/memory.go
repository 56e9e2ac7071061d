package confine

import (
	"golang.org/x/sys/unix"

	"github.com/sluice-hpc/sluice/agent/cgroup"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// memoryLimit applies cgroup.conf to the bytes that a job or step was given. With none given, the
// machine's ceiling is the limit.
func memoryLimit(rules *api.MemoryRules, given, machine int64) cgroup.MemoryLimit {
	percent := func(p float64, of int64) int64 { return int64(p / 100 * float64(of)) }
	least, most := rules.MinRAM<<20, percent(rules.MaxRAM, machine)
	ram := given
	switch {
	case given == 0:
		given, ram = most, most
	case rules.ConstrainRAM:
		ram = percent(rules.AllowedRAM, given)
	}
	limit := cgroup.MemoryLimit{RAM: max(min(ram, most), least), Swap: -1}
	limit.Soft = min(given, limit.RAM)
	if !rules.ConstrainSwap {
		return limit
	}
	limit.Swap, limit.Swappiness = min(percent(rules.AllowedSwap, given), percent(rules.MaxSwap, machine)), rules.Swappiness
	return limit
}

func machineBytes() int64 {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info) // It fails only for a bad address.
	return int64(info.Totalram) * int64(info.Unit)
}
