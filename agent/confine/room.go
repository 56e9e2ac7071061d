package confine

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/sluice-hpc/sluice/agent/cgroup"
	"github.com/sluice-hpc/sluice/agent/cpuset"
	"github.com/sluice-hpc/sluice/agent/privatedir"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// roomName is a format for a job's id and run.
const roomName = "job_%d_%d"

// room is what one attempt at a job has on the node. It lasts while it is held or has a cell.
type room struct {
	id nodeapi.RunID
	// held means that the latest orders list the job. given is what they last said of it.
	held  bool
	given nodeapi.Allocation
	cells []*Cell

	furnished bool
	// cpus is nil if the job may use all.
	cpus    cpuset.Set
	group   cgroup.Group
	folders privatedir.Set
	// frozen is the state that the group was last put in.
	frozen bool
}

func (w *Warden) room(id nodeapi.RunID) *room {
	if w.rooms[id] == nil {
		w.rooms[id] = &room{id: id}
	}
	return w.rooms[id]
}

// Folders returns the private folders of a job, if that holds part of the node.
func (w *Warden) Folders(id nodeapi.RunID) (folders privatedir.Set, held bool, err error) {
	r := w.rooms[id]
	if r == nil || !r.held {
		return folders, false, nil
	}
	err = w.furnish(r)
	return r.folders, true, err
}

func (w *Warden) homeName(id nodeapi.RunID) string {
	return fmt.Sprintf(roomName+".%s", id.Job, id.Run, w.name)
}

// furnish may be called again after a failure.
func (w *Warden) furnish(r *room) (err error) {
	if r.furnished {
		return nil
	}
	if r.cpus == nil && r.held && (w.config.Cores || w.config.Affinity) {
		if r.cpus = w.machine.PickOn(r.given.Sockets, w.jobLoad()); r.cpus == nil {
			r.cpus = w.machine.Pick(r.given.CPUs, w.jobLoad())
		}
		w.save()
	}
	if w.private.BasePath != "" && os.Geteuid() == 0 {
		visible := slices.Concat(w.orders.Visible, []string{w.Spool})
		if r.folders, err = privatedir.Make(w.private, w.homeName(r.id), visible); err != nil {
			return fmt.Errorf("make the job's private folders: %w", err)
		}
	}
	if r.group, err = w.root.Child(fmt.Sprintf(roomName, r.id.Job, r.id.Run)); err == nil {
		err = w.limit(r.group, r.cpus, r.given.Mem)
	}
	if err != nil {
		return fmt.Errorf("make the job's cgroup: %w", err)
	}
	if r.furnished = true; r.frozen {
		w.freeze(r)
	}
	return nil
}

// limit applies what cgroup.conf asks for to a new group.
func (w *Warden) limit(g cgroup.Group, cpus cpuset.Set, mebibytes int64) error {
	var errs []error
	if w.config.Cores && cpus != nil {
		errs = append(errs, g.SetCPUs(cpus.String()))
	}
	if rules := w.config.Memory; rules != nil {
		errs = append(errs, g.LimitMemory(memoryLimit(rules, mebibytes<<20, machineBytes())))
	}
	return errors.Join(errs...)
}

func (w *Warden) freeze(r *room) {
	r.frozen = r.given.Suspended
	if err := r.group.Freeze(r.frozen); err != nil {
		w.log.Error("cannot suspend or resume a job", "job", r.id.Job, "error", err)
	}
}

func (w *Warden) closeIfDone(r *room) {
	if r.held || len(r.cells) > 0 {
		return
	}
	delete(w.rooms, r.id)
	w.removeGroup(r.group)
	w.removeFolder(r.folders.Home, privatedir.Remove)
}

// weight is what a job counts for on its CPUs. One that is not running only settles ties.
func (r *room) weight() int {
	const running = 1 << 16
	if r.given.Suspended || !r.held && len(r.cells) == 0 {
		return 1
	}
	return running
}

// jobLoad says how much each CPU is used by jobs, and stepLoad by the steps that do not overlap.
func (w *Warden) jobLoad() map[int]int {
	load := map[int]int{}
	for _, r := range w.rooms {
		for _, cpu := range r.cpus {
			load[cpu.ID] += r.weight()
		}
	}
	return load
}

func (w *Warden) stepLoad() map[int]int {
	load := map[int]int{}
	for _, r := range w.rooms {
		for _, c := range r.cells {
			if c.request.CPUs == 0 || c.request.Overlap {
				continue
			}
			for _, cpu := range c.cpus {
				load[cpu.ID] += r.weight()
			}
		}
	}
	return load
}

// memory is the mebibytes for a cell, or 0 for no limit but the machine's.
func (r *room) memory(request *Request) int64 { return cmp.Or(request.Mem, r.given.Mem) }
