package proctree

import (
	"bytes"
	"os"
	"strconv"
	"syscall"
)

// Process is one process as a scan of /proc found it.
type Process struct {
	PID, Group int
	parent     int
	zombie     bool
	// started tells this process from a later one with the same id.
	started string
}

// Signal sends a signal, unless the process has gone. It cannot hit a new process with the same id.
func (p Process) Signal(signal syscall.Signal) {
	handle, err := os.FindProcess(p.PID) // A pidfd, where the kernel has them.
	if err != nil {
		return
	}
	if now, ok := readProcess(p.PID); ok && now.started == p.started {
		_ = handle.Signal(signal) // It may end at any moment.
	}
	_ = handle.Release()
}

// PeakBytes is the most memory that the processes are known to have held: their resident sets
// added up now, or the high-water mark of the largest.
func PeakBytes(processes []Process) int64 {
	var sum, largest uint64
	for _, p := range processes {
		status := readFile(p.PID, "status")
		sum += numberAfter(status, "\nVmRSS:")
		largest = max(largest, numberAfter(status, "\nVmHWM:"))
	}
	return int64(max(sum, largest)) << 10
}

func allPIDs() []int {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	names, _ := dir.Readdirnames(-1) // Whatever was read is of use.
	_ = dir.Close()
	pids := make([]int, 0, len(names))
	for _, name := range names {
		if name[0] > '9' {
			continue
		}
		if pid, err := strconv.Atoi(name); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// family maps each process's id to its children.
type family map[int][]Process

func readFamily() family {
	children := family{}
	for _, pid := range allPIDs() {
		if p, ok := readProcess(pid); ok {
			children[p.parent] = append(children[p.parent], p)
		}
	}
	return children
}

// take removes p's descendants from the family, and returns them after p, parents first.
func (f family) take(p Process) []Process {
	tree := []Process{p}
	for i := 0; i < len(tree); i++ {
		tree = append(tree, f[tree[i].PID]...)
		delete(f, tree[i].PID)
	}
	return tree
}

// statFields starts after the name, which may hold spaces and brackets. See proc_pid_stat(5).
func statFields(pid int) [][]byte {
	stat := readFile(pid, "stat")
	return bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
}

func readProcess(pid int) (Process, bool) {
	fields := statFields(pid)
	if len(fields) < 20 {
		return Process{}, false
	}
	parent, _ := strconv.Atoi(string(fields[1]))
	group, _ := strconv.Atoi(string(fields[2]))
	// A process whose first thread has ended looks like a zombie while the others run.
	zombie := fields[0][0] == 'Z' && string(fields[17]) == "1"
	return Process{PID: pid, Group: group, parent: parent, zombie: zombie, started: string(fields[19])}, true
}

// readFile returns nothing for a process that has gone.
func readFile(pid int, name string) []byte {
	data, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/" + name)
	return data
}

// numberAfter returns the number that follows label in text, or 0.
func numberAfter(text []byte, label string) uint64 {
	_, rest, _ := bytes.Cut(text, []byte(label))
	word, _, _ := bytes.Cut(bytes.TrimLeft(rest, " \t"), []byte(" "))
	word, _, _ = bytes.Cut(word, []byte("\n"))
	n, _ := strconv.ParseUint(string(word), 10, 64)
	return n
}
