package agent

import (
	"fmt"
	"os"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sluice-hpc/sluice/agent/cpuset"
	"github.com/sluice-hpc/sluice/internal/version"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// DetectMachine describes this machine. It counts only the CPUs that this process may use.
func DetectMachine() (api.Machine, error) {
	var (
		info unix.Sysinfo_t
		name unix.Utsname
	)
	if err := unix.Sysinfo(&info); err != nil {
		return api.Machine{}, fmt.Errorf("read the machine's memory: %w", err)
	}
	if err := unix.Uname(&name); err != nil {
		return api.Machine{}, fmt.Errorf("read the kernel's name: %w", err)
	}
	text := func(field [65]byte) string { return unix.ByteSliceToString(field[:]) }
	m := api.Machine{
		CPUs: runtime.NumCPU(), Mem: mebibytes(info.Totalram, uint64(info.Unit)),
		Arch: text(name.Machine), OS: text(name.Sysname) + " " + text(name.Release) + " " + text(name.Version),
		Version: version.Slurm, BootTime: time.Now().Unix() - info.Uptime,
		AgentStartTime: time.Now().Unix(), AgentUID: uint32(os.Geteuid()),
	}
	m.Sockets, m.CoresPerSocket, m.ThreadsPerCore = layout(m.CPUs, cpuset.Detect())
	var tmp unix.Statfs_t
	if unix.Statfs("/tmp", &tmp) == nil {
		m.TmpDisk = mebibytes(tmp.Blocks, uint64(tmp.Bsize))
	}
	return m, nil
}

func mebibytes(units, unitBytes uint64) int64 { return int64(units * unitBytes >> 20) }

// layout factors cpus. An uneven machine, such as one with two kinds of core, counts as one socket
// of plain cores.
func layout(cpus int, threads cpuset.Set) (sockets, coresPerSocket, threadsPerCore int) {
	bySocket, byCore := map[int]int{}, map[int]int{}
	for _, t := range threads {
		bySocket[t.Socket]++
		byCore[t.Core]++
	}
	even := len(threads) == cpus
	for _, t := range threads {
		even = even && bySocket[t.Socket]*len(bySocket) == cpus && byCore[t.Core]*len(byCore) == cpus
	}
	if !even {
		return 1, cpus, 1
	}
	return len(bySocket), len(byCore) / len(bySocket), cpus / len(byCore)
}

// readLoad returns the five-minute load average and the free memory, which are what Slurm shows.
func readLoad() *api.Load {
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) != nil {
		return nil
	}
	return &api.Load{CPULoad: float64(info.Loads[1]) / (1 << unix.SI_LOAD_SHIFT), FreeMem: mebibytes(info.Freeram, uint64(info.Unit))}
}
