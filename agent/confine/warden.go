// Package confine holds the jobs of a node to what they were given.
//
// A keeper has one Warden. Each job on the node has a room, with its CPUs, cgroup and private
// folders, and its script and each of its steps have a Cell in that room. Rooms are furnished when
// their first cell is asked for, and only as far as the configuration asks.
package confine

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/sluice-hpc/sluice/agent/cgroup"
	"github.com/sluice-hpc/sluice/agent/cpuset"
	"github.com/sluice-hpc/sluice/agent/privatedir"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// killPatience is how long killed processes get to leave their cgroup.
const killPatience = 10 * time.Second

// Warden is guarded by its keeper's mutex.
type Warden struct {
	// Spool is a folder that every user can pass through.
	Spool string
	// ContainerCommand is an argv whose further arguments reach oci.Main.
	ContainerCommand []string

	dir string
	log *slog.Logger
	// name sets this node's cgroups and folders apart from those of others on the machine.
	name    string
	machine cpuset.Set

	orders  Orders
	config  api.Confinement
	private api.PrivateDirs
	// root is what cgroupOptions gave. rootDirs also has the roots of earlier configurations.
	root          cgroup.Group
	cgroupOptions cgroup.Options
	rootDirs      []string

	rooms     map[nodeapi.RunID]*room
	removals  sync.WaitGroup
	uncounted sync.Once
}

// Open takes over from the last Warden in dir, and kills whatever is still in that one's cgroups.
func Open(dir string, log *slog.Logger) *Warden {
	hash := sha256.Sum256([]byte(dir))
	w := &Warden{
		dir: dir, log: log, name: fmt.Sprintf("sluice-%x", hash[:6]),
		machine: cpuset.Detect(), rooms: map[nodeapi.RunID]*room{},
	}
	w.restore()
	return w
}

// Close kills and removes all cgroups. Jobs that still hold the node keep their folders and CPUs.
func (w *Warden) Close() {
	w.removals.Wait()
	w.destroy(w.rootDirs)
}

// Follow brings the rooms in line with new orders. The error says what the configuration asks for in
// vain. It comes once, and jobs run regardless.
func (w *Warden) Follow(orders *Orders) error {
	w.orders, w.config = *orders, api.Confinement{}
	if orders.Config != nil {
		w.config = *orders.Config
	}
	err := errors.Join(w.openCgroups(), w.openPrivateDirs())
	held := make(map[nodeapi.RunID]bool, len(orders.Allocations))
	for _, a := range orders.Allocations {
		held[a.RunID] = true
		r := w.room(a.RunID)
		r.held, r.given = true, a
	}
	for id, r := range w.rooms {
		r.held = held[id]
		if r.given.Suspended = r.given.Suspended && r.held; r.frozen != r.given.Suspended {
			w.freeze(r)
		}
		w.closeIfDone(r)
	}
	return err
}

func (w *Warden) openCgroups() error {
	c := &w.config
	wanted := cgroup.Options{Version: c.CgroupVersion, IgnoreSystemd: c.IgnoreSystemd}
	if c.Account {
		wanted.Roles |= cgroup.CPUTime | cgroup.Memory | cgroup.IO
	}
	if c.Memory != nil {
		wanted.Roles |= cgroup.Memory
	}
	if c.Cores {
		wanted.Roles |= cgroup.Cores
	}
	if c.Devices {
		wanted.Roles |= cgroup.Devices
	}
	if c.Track || wanted.Roles != 0 {
		wanted.Roles |= cgroup.Track | cgroup.Network
	}
	if wanted == w.cgroupOptions {
		return nil
	}
	root, err := cgroup.Open(w.name, wanted)
	w.root, w.cgroupOptions, w.rootDirs = root, wanted, append(w.rootDirs, root.Dirs()...)
	w.save()
	if err != nil {
		return fmt.Errorf("jobs run without cgroups for %w", err)
	}
	return nil
}

func (w *Warden) openPrivateDirs() error {
	last := w.private.BasePath
	w.private = privatedir.RuleFor(w.config.PrivateDirs, w.orders.Node, w.orders.Host)
	switch {
	case w.private.BasePath == "" || w.private.BasePath == last:
	case os.Geteuid() != 0:
		return errors.New("jobs run without private folders, since the agent is not root")
	default:
		w.findPrivateDirs()
	}
	return nil
}

// Owner returns the script or step in whose cgroup a process is.
func (w *Warden) Owner(pid int) (id nodeapi.RunID, found bool) {
	if len(w.rootDirs) == 0 {
		return id, false
	}
	groups, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/cgroup") // A process that has gone has no owner.
	_, path, _ := bytes.Cut(groups, []byte("/"+w.name+"/"))
	var step string
	if _, err := fmt.Sscanf(string(path), roomName+"/step_%s", &id.Job, &id.Run, &step); err != nil {
		return id, false
	}
	var number int
	if _, err := fmt.Sscanf(step, "%d", &number); err == nil {
		id = id.ForStep(number)
	}
	return id, true
}

// removeGroup removes a group at once if it is empty, and otherwise in the background.
func (w *Warden) removeGroup(g cgroup.Group) {
	if g.Remove() != nil {
		w.removals.Go(func() { w.destroy(g.Dirs()) })
	}
}

func (w *Warden) destroy(cgroups []string) {
	if err := cgroup.Destroy(cgroups, killPatience); err != nil {
		w.log.Warn("a cgroup stays", "error", err)
	}
}

// removeFolder works in the background, since a user decides how much there is to remove.
func (w *Warden) removeFolder(dir string, remove func(string) error) {
	if dir == "" {
		return
	}
	w.removals.Go(func() {
		if err := remove(dir); err != nil {
			w.log.Warn("a job's folder stays", "error", err)
		}
	})
}
