package scripttest

import (
	"fmt"
	"os"
	"runtime"
	"sync"

	"github.com/sluice-hpc/sluice/agent/cgroup"
	"github.com/sluice-hpc/sluice/agent/spawn/spawntest"
)

// condition answers a script's [name].
func condition(name string) (bool, error) {
	switch name {
	case "root":
		return os.Getuid() == 0, nil
	case "cgroups":
		return canMakeCgroups(), nil
	case "ebpf":
		return canLoadPrograms(), nil
	case "mounts":
		return spawntest.CanMount(), nil
	case "two-cpus":
		return runtime.NumCPU() >= 2, nil
	}
	return false, fmt.Errorf("unknown condition %q", name)
}

var (
	canMakeCgroups  = hasRoles(cgroup.Track | cgroup.CPUTime | cgroup.Memory | cgroup.Cores)
	canLoadPrograms = hasRoles(cgroup.Track | cgroup.Devices | cgroup.Network)
)

func hasRoles(roles cgroup.Role) func() bool {
	return sync.OnceValue(func() bool {
		probe, err := cgroup.Open(fmt.Sprintf("sluice-probe-%d-%d", os.Getpid(), roles), cgroup.Options{Roles: roles})
		return probe.Remove() == nil && err == nil
	})
}
