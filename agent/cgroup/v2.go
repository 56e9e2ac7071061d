package cgroup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sluice-hpc/sluice/agent/spawn"
	"github.com/sluice-hpc/sluice/agent/sysfile"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// daemonsName is the group for the processes that were in the agent's own. v2 gives controllers
// only to the children of a group that has no process itself.
const daemonsName = "sluice-daemons"

// v2 is the unified hierarchy.
type v2 struct{}

func (v2) adopt(parent, _ string, roles Role) error {
	enabled := strings.Fields(sysfile.Text(parent, "cgroup.subtree_control"))
	for _, c := range controllers {
		if roles&c.role != 0 && c.v2 != "" && !slices.Contains(enabled, c.v2) {
			if err := write(parent, "cgroup.subtree_control", "+"+c.v2); err != nil {
				return err
			}
		}
	}
	return nil
}

func (v2) join(p *spawn.Plan, dir string) { p.StartInCgroup(dir) }

func (v2) freeze(dir string, frozen bool) error {
	if frozen {
		return write(dir, "cgroup.freeze", "1")
	}
	return write(dir, "cgroup.freeze", "0")
}

// limitMemory leaves memory.high alone. Without swap, a job that passed it would crawl and never end.
func (v2) limitMemory(dir string, limit MemoryLimit) error {
	err := writeNumber(dir, "memory.max", limit.RAM)
	if err == nil && limit.Swap >= 0 {
		err = ifPresent(writeNumber(dir, "memory.swap.max", limit.Swap))
	}
	return err
}

func (v2) oomKills(dir string) int64 { return total(sysfile.Text(dir, "memory.events"), "oom_kill") }

func (v2) count(dir string, roles Role, into *api.Usage) {
	if roles&CPUTime != 0 {
		times := sysfile.Text(dir, "cpu.stat")
		into.UserMicros, into.SystemMicros = total(times, "user_usec"), total(times, "system_usec")
	}
	if roles&Memory != 0 {
		into.MaxRSSBytes = readNumber(dir, "memory.peak")
	}
	if roles&IO != 0 {
		devices := sysfile.Text(dir, "io.stat")
		into.ReadBytes, into.WriteBytes = total(devices, "rbytes"), total(devices, "wbytes")
	}
}

// vacate moves the processes of the agent's own group one level down.
func vacate(home string, ignoreSystemd bool) error {
	if sysfile.Text(home, "cgroup.type") == "" || len(processesIn(home)) == 0 {
		return nil // Only the machine's root has no type, and it may keep its processes.
	}
	if !ignoreSystemd && ownedBySystemd(home) {
		return fmt.Errorf("systemd has not delegated %s: set Delegate=yes in the unit, or IgnoreSystemd=yes in cgroup.conf", home)
	}
	daemons := filepath.Join(home, daemonsName)
	if err := os.MkdirAll(daemons, 0o755); err != nil {
		return err
	}
	const rounds = 100 // A process may fork before it is moved.
	for range rounds {
		left := processesIn(home)
		if len(left) == 0 {
			break
		}
		for _, pid := range left {
			if err := writeNumber(daemons, "cgroup.procs", int64(pid)); err != nil && !errors.Is(err, unix.ESRCH) {
				return err
			}
		}
	}
	return nil
}

// ownedBySystemd reports whether systemd runs the machine and has not marked dir as delegated.
func ownedBySystemd(dir string) bool {
	if _, err := os.Stat("/run/systemd/system"); err != nil {
		return false
	}
	return !slices.ContainsFunc([]string{"trusted.delegate", "user.delegate"}, func(name string) bool {
		var value [1]byte
		_, err := unix.Getxattr(dir, name, value[:])
		return err == nil && value[0] == '1'
	})
}
