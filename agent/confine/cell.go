package confine

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"

	"github.com/sluice-hpc/sluice/agent/cgroup"
	"github.com/sluice-hpc/sluice/agent/cpuset"
	"github.com/sluice-hpc/sluice/agent/oci"
	"github.com/sluice-hpc/sluice/agent/privatedir"
	"github.com/sluice-hpc/sluice/agent/spawn"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// Cell confines a script, or one node's part of a step. The methods that take a plan or build a
// command are for any goroutine, and the others for the Warden's.
type Cell struct {
	warden  *Warden
	room    *room
	id      nodeapi.RunID
	request Request

	group   cgroup.Group
	folders privatedir.Set
	// cpus is nil if the cell may use all.
	cpus    cpuset.Set
	binding binding
	// gpus has those of each task.
	gpus        [][]int
	reportsGPUs bool
	// container is nil for a cell without one.
	container *oci.Task
	counted   bool
}

// Admit makes a cell. It must be closed even after an error, which means that nothing may start in it.
func (w *Warden) Admit(id nodeapi.RunID, request Request) (*Cell, error) {
	r := w.room(id.Attempt())
	c := &Cell{warden: w, room: r, id: id, request: request, counted: w.config.Account}
	r.cells = append(r.cells, c)
	err := w.furnish(r)
	if err == nil {
		c.folders = r.folders
		err = cmp.Or(c.chooseCPUs(), c.chooseGPUs(), c.prepareContainer())
	}
	if err != nil {
		return c, err
	}
	if c.group, err = r.group.Child("step_" + c.step()); err == nil {
		err = w.limit(c.group, c.cpus, r.memory(&request))
	}
	if err == nil && request.Devices != nil {
		err = c.group.Deny(request.Devices.Denied)
	}
	if err != nil {
		return c, fmt.Errorf("make the step's cgroup: %w", err)
	}
	if err := c.group.CountTraffic(); err != nil {
		w.uncounted.Do(func() { w.log.Warn("some jobs' network traffic is not counted", "error", err) })
	}
	return c, nil
}

func (c *Cell) step() string {
	if number, isStep := c.id.Step(); isStep {
		return strconv.Itoa(number)
	}
	return api.BatchStep
}

func (c *Cell) prepareContainer() error {
	w, request := c.warden, &c.request
	if request.Container == "" {
		return nil
	}
	if w.config.OCI == nil {
		return errors.New("--container needs an oci.conf, and the cluster has none")
	}
	spool, err := os.MkdirTemp(w.Spool, "container-")
	if err != nil {
		return err
	}
	c.container = &oci.Task{
		Runtime: *w.config.OCI, Bundle: request.Container, Spool: spool, Script: c.step() == api.BatchStep,
		Node: w.orders.Node, User: request.User, Job: c.id.Job, Step: c.step(),
	}
	return os.Chown(spool, int(request.UID), -1)
}

// Enter puts a plan's process in the cell, as the task with the given local id. It must come before
// the plan gives up root or opens a file of the user's.
func (c *Cell) Enter(p *spawn.Plan, task int) {
	c.group.Join(p)
	if cpus := c.cpusOf(task); cpus != nil {
		p.Pin(cpus.IDs())
	}
	c.Visit(p)
}

// Visit shows a plan's process the files that the cell's own see, and leaves it outside the limits.
func (c *Cell) Visit(p *spawn.Plan) { c.folders.Enter(p) }

// Command returns what to run for a task's argv, which differs if the cell has a container.
func (c *Cell) Command(rank int, argv []string) []string {
	if c.container == nil {
		return argv
	}
	task := *c.container
	task.Rank = rank
	return slices.Concat(c.warden.ContainerCommand, task.Args(argv))
}

// NeedsStopping reports whether the cell's job is suspended, and has no freezer to see to it.
func (c *Cell) NeedsStopping() bool { return c.room.given.Suspended && !c.group.Can(cgroup.Track) }

// Evict kills the processes in the cell's cgroup, and reports whether there were any.
func (c *Cell) Evict() bool {
	occupied := len(c.group.Processes()) > 0
	if occupied {
		c.group.Kill()
	}
	return occupied
}

// OOMKills counts the cell's processes that the kernel has killed for want of memory.
func (c *Cell) OOMKills() int64 { return c.group.OOMKills() }

// Metered is what the cell's cgroup has counted of its traffic, or nil.
func (c *Cell) Metered() *api.Metered {
	if traffic := c.group.Traffic(); traffic != nil {
		return &api.Metered{Network: traffic}
	}
	return nil
}

// Measure raises usage to what the kernel has counted, under jobacct_gather/cgroup. Where a counter
// is missing or sees less, as v1 does of buffered writes, the figure from the processes stands.
func (c *Cell) Measure(usage *api.Usage) {
	if !c.counted {
		return
	}
	counted := c.group.Usage()
	if c.group.Can(cgroup.CPUTime) {
		usage.UserMicros, usage.SystemMicros = counted.UserMicros, counted.SystemMicros
	}
	usage.MaxRSSBytes = cmp.Or(counted.MaxRSSBytes, usage.MaxRSSBytes)
	usage.ReadBytes, usage.WriteBytes = max(usage.ReadBytes, counted.ReadBytes), max(usage.WriteBytes, counted.WriteBytes)
}

// Judge completes the end of an empty cell. If that ran out of memory, it returns what to tell the user.
func (c *Cell) Judge(end *nodeapi.RunEnd) (notice string) {
	if end.Usage != nil {
		c.Measure(end.Usage)
		end.Usage.Metered = c.Metered()
	}
	kills, events := c.OOMKills(), "events"
	switch kills {
	case 0:
		return ""
	case 1:
		events = "event"
	}
	end.OutOfMemory, end.Exit = true, api.Exit{Signal: api.OutOfMemorySignal}
	return fmt.Sprintf("Detected %d oom_kill %s in StepId=%d.%s. Some of the step tasks have been OOM Killed.",
		kills, events, c.id.Job, c.step())
}

// Close gives up a cell that has no process left.
func (c *Cell) Close() {
	w, r := c.warden, c.room
	w.removeGroup(c.group)
	if c.container != nil {
		w.removeFolder(c.container.Spool, os.RemoveAll)
	}
	r.cells = slices.DeleteFunc(r.cells, func(other *Cell) bool { return other == c })
	w.closeIfDone(r)
}
