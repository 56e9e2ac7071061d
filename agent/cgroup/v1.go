package cgroup

import (
	"errors"
	"path/filepath"

	"github.com/sluice-hpc/sluice/agent/spawn"
	"github.com/sluice-hpc/sluice/agent/sysfile"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// v1 is a hierarchy with one controller, or a few.
type v1 struct{}

func (v1) adopt(parent, dir string, roles Role) error {
	if roles&Memory != 0 {
		_ = write(dir, "memory.use_hierarchy", "1") // Where it cannot be set, it is inherited.
	}
	if roles&Cores == 0 {
		return nil
	}
	// A new cpuset is empty, and takes no process.
	return errors.Join(
		write(dir, "cpuset.mems", sysfile.Text(parent, "cpuset.mems")),
		write(dir, "cpuset.cpus", sysfile.Text(parent, "cpuset.cpus")))
}

// join moves the one thread that the process has, which spares it a machine-wide lock.
func (v1) join(p *spawn.Plan, dir string) { p.Set(filepath.Join(dir, "tasks"), "0") }

func (v1) freeze(dir string, frozen bool) error {
	if frozen {
		return write(dir, "freezer.state", "FROZEN")
	}
	return write(dir, "freezer.state", "THAWED")
}

func (v1) limitMemory(dir string, limit MemoryLimit) error {
	errs := []error{
		writeNumber(dir, "memory.limit_in_bytes", limit.RAM),
		ifPresent(writeNumber(dir, "memory.soft_limit_in_bytes", limit.Soft)),
	}
	if limit.Swap >= 0 {
		errs = append(errs, ifPresent(writeNumber(dir, "memory.memsw.limit_in_bytes", limit.RAM+limit.Swap)))
	}
	if limit.Swappiness != nil {
		errs = append(errs, writeNumber(dir, "memory.swappiness", int64(*limit.Swappiness)))
	}
	return errors.Join(errs...)
}

func (v1) oomKills(dir string) int64 {
	return total(sysfile.Text(dir, "memory.oom_control"), "oom_kill")
}

func (v1) count(dir string, roles Role, into *api.Usage) {
	if roles&CPUTime != 0 {
		// The total is exact. How it divides is known only from samples at clock ticks.
		micros, ticks := readNumber(dir, "cpuacct.usage")/1000, sysfile.Text(dir, "cpuacct.stat")
		if system := total(ticks, "system"); system > 0 {
			into.SystemMicros = int64(float64(micros) * float64(system) / float64(system+total(ticks, "user")))
		}
		into.UserMicros = micros - into.SystemMicros
	}
	if roles&Memory != 0 {
		into.MaxRSSBytes = readNumber(dir, "memory.max_usage_in_bytes")
	}
	if roles&IO != 0 {
		devices := sysfile.Text(dir, "blkio.throttle.io_service_bytes_recursive")
		into.ReadBytes, into.WriteBytes = total(devices, "Read"), total(devices, "Write")
	}
}
