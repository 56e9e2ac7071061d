// Package cgroup makes and reads control groups, on v2, on v1, or on a mix of the two.
//
// A Group is one folder in each hierarchy that is needed. Each of its roles is played by one of
// those hierarchies, and a version knows what the files are called there.
package cgroup

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sluice-hpc/sluice/agent/spawn"
	"github.com/sluice-hpc/sluice/agent/sysfile"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Role is a set of the things that a Group can do.
type Role uint8

// The roles.
const (
	Track Role = 1 << iota // list, freeze and kill its processes
	CPUTime
	Memory
	Cores
	IO
	Devices // keep its processes from devices
	Network // count what passes through their sockets
)

// MemoryLimit is in bytes.
type MemoryLimit struct {
	// Soft is what the group keeps when the machine is short of memory. RAM is where it is killed.
	Soft, RAM int64
	// Swap is on top of RAM, and negative for no limit.
	Swap       int64
	Swappiness *int
}

// version is what differs between v1 and v2.
type version interface {
	// adopt readies a folder that has just been made in parent.
	adopt(parent, dir string, roles Role) error
	join(p *spawn.Plan, dir string)
	freeze(dir string, frozen bool) error
	limitMemory(dir string, limit MemoryLimit) error
	oomKills(dir string) int64
	count(dir string, roles Role, into *api.Usage)
	deny(dir string, devices []device) error
}

// place is a Group's folder in one hierarchy.
type place struct {
	version
	dir   string
	roles Role
}

// Group is a control group. The zero Group has no roles, and all its methods do nothing.
type Group struct{ places []place }

func (g Group) playing(role Role) (place, bool) {
	for _, p := range g.places {
		if p.roles&role != 0 {
			return p, true
		}
	}
	return place{}, false
}

// Can reports whether the group has a role.
func (g Group) Can(role Role) bool {
	_, found := g.playing(role)
	return found
}

// Dirs lists the group's folders, for Destroy.
func (g Group) Dirs() []string {
	dirs := make([]string, len(g.places))
	for i, p := range g.places {
		dirs[i] = p.dir
	}
	return dirs
}

// Child makes a group inside g, unless it is there. g must hold no process itself.
func (g Group) Child(name string) (Group, error) {
	var child Group
	for _, parent := range g.places {
		p, err := parent.child(name)
		if err != nil {
			return Group{}, errors.Join(err, child.Remove())
		}
		child.places = append(child.places, p)
	}
	return child, nil
}

func (p place) child(name string) (place, error) {
	dir := filepath.Join(p.dir, name)
	if err := os.Mkdir(dir, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return place{}, err
	}
	if err := p.adopt(p.dir, dir, p.roles); err != nil {
		_ = unix.Rmdir(dir) // The first error is the one to tell.
		return place{}, err
	}
	return place{version: p.version, dir: dir, roles: p.roles}, nil
}

// Join puts a plan's process in the group. It must come before the plan gives up root.
func (g Group) Join(plan *spawn.Plan) {
	for _, p := range g.places {
		p.join(plan, p.dir)
	}
}

// SetCPUs confines the group to a list such as "0,1,4".
func (g Group) SetCPUs(list string) error {
	if p, found := g.playing(Cores); found {
		return write(p.dir, "cpuset.cpus", list)
	}
	return nil
}

// LimitMemory sets the limits of a group that is still empty.
func (g Group) LimitMemory(limit MemoryLimit) error {
	if p, found := g.playing(Memory); found {
		return p.limitMemory(p.dir, limit)
	}
	return nil
}

// Freeze stops or restarts every process in the group and beneath it, unseen by them.
func (g Group) Freeze(frozen bool) error {
	if p, found := g.playing(Track); found {
		return p.freeze(p.dir, frozen)
	}
	return nil
}

// OOMKills counts the group's processes that the kernel has killed for want of memory.
func (g Group) OOMKills() int64 {
	if p, found := g.playing(Memory); found {
		return p.oomKills(p.dir)
	}
	return 0
}

// Usage reads the kernel's counters. Those that the group lacks are 0.
func (g Group) Usage() api.Usage {
	var usage api.Usage
	for _, p := range g.places {
		p.count(p.dir, p.roles, &usage)
	}
	return usage
}

// Processes lists the live processes in the group and beneath it.
func (g Group) Processes() []int {
	if p, found := g.playing(Track); found {
		return processesUnder(p.dir)
	}
	return nil
}

// Kill sends SIGKILL to every process in the group. Before Linux 5.14, and on v1, one that is being
// forked may be missed, so the caller repeats it until the group is empty.
func (g Group) Kill() {
	if p, found := g.playing(Track); found {
		kill(p.dir)
	}
}

// Remove removes a group that has no process left, with any that its processes made beneath it.
func (g Group) Remove() error {
	var errs []error
	for _, p := range g.places {
		errs = append(errs, remove(p.dir))
	}
	return errors.Join(errs...)
}

// write sets a control file, which it never creates.
func write(dir, name, value string) error {
	path := filepath.Join(dir, name)
	// os.File would register each of these files with the poller.
	fd, err := unix.Open(path, unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err == nil {
		_, err = unix.Write(fd, []byte(value))
		_ = unix.Close(fd)
	}
	if err != nil {
		return &fs.PathError{Op: "write " + strconv.Quote(value) + " to", Path: path, Err: err}
	}
	return nil
}

func writeNumber(dir, name string, n int64) error { return write(dir, name, strconv.FormatInt(n, 10)) }

// ifPresent forgives a file that this kernel does not have.
func ifPresent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func readNumber(dir, name string) int64 {
	n, _ := strconv.ParseInt(sysfile.Text(dir, name), 10, 64)
	return n
}

// total adds up the numbers that follow a key, as "key 1" or as "key=1".
func total(text, key string) (sum int64) {
	words := strings.Fields(strings.ReplaceAll(text, "=", " "))
	for i := 1; i < len(words); i++ {
		if words[i-1] == key {
			n, _ := strconv.ParseInt(words[i], 10, 64)
			sum += n
		}
	}
	return sum
}
