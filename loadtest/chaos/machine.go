package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// The driver's own network namespace holds the bridge, and is the login machine. It has no route
// out, and its addresses are from a range that is set aside for documentation.
const (
	bridge = "br0"
	subnet = "198.51.100."
	// nowhere is a hardware address that no machine has.
	nowhere = "02:00:00:00:00:00"

	diskBytes = 4 << 30
)

// machine is a network namespace on the bridge, with a disk of its own.
type machine struct {
	name    string
	address string
	// namespace and hostname are files that name its network and UTS namespaces.
	namespace, hostname string
	// disk is a tmpfs, since that can be filled in an instant by shrinking it.
	disk string
}

func makeBridge() error {
	return ip(exec.Command("ip", "-batch", "-"),
		"link set lo up", "link add name "+bridge+" address 02:00:00:00:00:01 type bridge",
		"address add "+subnet+"1/24 dev "+bridge, "link set "+bridge+" up")
}

func ip(batch *exec.Cmd, lines ...string) error {
	batch.Stdin = strings.NewReader(strings.Join(lines, "\n") + "\n")
	return execute(batch)
}

func execute(cmd *exec.Cmd) error {
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", cmd, err, bytes.TrimSpace(out))
	}
	return nil
}

func makeMachine(dir, name string, number int) (*machine, error) {
	disk := filepath.Join(dir, name)
	m := &machine{name: name, address: subnet + strconv.Itoa(number), namespace: disk + ".net", hostname: disk + ".uts", disk: disk}
	if err := errors.Join(os.MkdirAll(m.disk, 0o755), os.WriteFile(m.namespace, nil, 0o600), os.WriteFile(m.hostname, nil, 0o600)); err != nil {
		return nil, err
	}
	if err := unix.Mount(name, m.disk, "tmpfs", 0, fmt.Sprintf("size=%d,mode=755", diskBytes)); err != nil {
		return nil, fmt.Errorf("mount the disk of %s: %w", name, err)
	}
	if err := execute(exec.Command("unshare", "--net="+m.namespace, "--uts="+m.hostname, "hostname", name)); err != nil {
		return nil, err
	}
	err := ip(exec.Command("ip", "-batch", "-"),
		"link add name "+name+" type veth peer name eth0 netns "+m.namespace, "link set dev "+name+" master "+bridge+" up")
	if err != nil {
		return nil, err
	}
	return m, m.ip("link set lo up", "address add "+m.address+"/24 dev eth0", "link set eth0 up")
}

// command runs a program on the machine. nsenter execs it, so the process id is the program's own.
func (m *machine) command(argv ...string) *exec.Cmd {
	return exec.Command("nsenter", append([]string{"--net=" + m.namespace, "--uts=" + m.hostname}, argv...)...)
}

func (m *machine) ip(lines ...string) error { return ip(m.command("ip", "-batch", "-"), lines...) }

// unplug drops all of the machine's packets in both directions. Its own link stays up.
func (m *machine) unplug() error {
	return execute(exec.Command("ip", "link", "set", "dev", m.name, "nomaster"))
}

func (m *machine) plug() error {
	return execute(exec.Command("ip", "link", "set", "dev", m.name, "master", bridge))
}

// misroute drops the packets that the machine sends to another, and no others.
func (m *machine) misroute(to *machine) error {
	return m.ip("neighbour replace " + to.address + " lladdr " + nowhere + " dev eth0 nud permanent")
}

func (m *machine) reroute(to *machine) error {
	return m.ip("neighbour delete " + to.address + " dev eth0")
}

// fillDisk shrinks the disk to what it holds. That fails if it has grown meanwhile.
func (m *machine) fillDisk() (err error) {
	for range 100 {
		var fs unix.Statfs_t
		if err := unix.Statfs(m.disk, &fs); err != nil {
			return err
		}
		if err = m.resizeDisk(max(fs.Blocks-fs.Bfree, 1) * uint64(fs.Bsize)); err == nil {
			break
		}
	}
	return err
}

func (m *machine) freeDisk() error { return m.resizeDisk(diskBytes) }

func (m *machine) resizeDisk(size uint64) error {
	return os.NewSyscallError("resize the disk of "+m.name, unix.Mount("", m.disk, "", unix.MS_REMOUNT, fmt.Sprintf("size=%d", size)))
}

// processes returns the ids of the machine's processes: those with the given name, or else all.
func (m *machine) processes(name string) (pids []int) {
	own, _ := os.Stat(m.namespace)
	entries, _ := os.ReadDir("/proc") // It lists only the sandbox.
	for _, entry := range entries {
		pid, notPID := strconv.Atoi(entry.Name())
		namespace, gone := os.Stat("/proc/" + entry.Name() + "/ns/net")
		if notPID != nil || gone != nil || !os.SameFile(own, namespace) {
			continue
		}
		if comm, _ := os.ReadFile("/proc/" + entry.Name() + "/comm"); name == "" || string(comm) == name+"\n" {
			pids = append(pids, pid)
		}
	}
	return pids
}

// signalAll ignores processes that have ended by themselves.
func signalAll(pids []int, signal unix.Signal) {
	for _, pid := range pids {
		_ = unix.Kill(pid, signal)
	}
}
