package keeper

import (
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sluice-hpc/sluice/agent/proctree"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// LaunchFailureSignal is what Slurm shows as the signal of a script that it could not start.
const LaunchFailureSignal = 53

// task is a process tree. It is launching, then running, then draining until it is empty.
type task struct {
	id     ID
	tree   proctree.Tree
	script string
	// spec is without its script and environment.
	spec Spec
	// pid is set by the kernel during the launch.
	pid atomic.Int32
	// early is the exit of a process that was reaped before its launch returned.
	early exited

	started    time.Time
	nextSample time.Time
	usage      api.Usage
	end        nodeapi.RunEnd

	lastSerial int
	// deferred are the signals that came during the launch.
	deferred []nodeapi.Signal
	stopping *stopping
}

// exited is a child that has been reaped.
type exited struct {
	pid    int
	status unix.WaitStatus
	usage  unix.Rusage
}

func (k *keeper) start(id ID, spec *Spec) {
	tree, enrol := k.tracker.Add()
	t := &task{id: id, tree: tree, script: k.spool.take(), spec: *spec}
	t.spec.Script, t.spec.Env = "", nil
	k.tasks[id], k.byTree[tree], k.launching[t] = t, t, true
	l := &launch{Spec: *spec, script: t.script, enrol: enrol, pid: &t.pid}
	go func() {
		err := l.run()
		k.results <- func() { k.launched(t, err) }
	}()
}

func (k *keeper) launched(t *task, err error) {
	delete(k.launching, t)
	if err != nil {
		t.end.Failure, t.end.Exit = err.Error(), api.Exit{Signal: LaunchFailureSignal}
		k.draining[t] = true
		return
	}
	pid := int(t.pid.Load())
	k.tracker.SetRoot(t.tree, pid)
	if t.early.pid == pid {
		k.rootEnded(t, &t.early)
		return
	}
	k.byPID[pid] = t
	t.started = time.Now()
	t.nextSample = t.started.Add(minSampleGap)
	for _, signal := range t.deferred {
		k.deliver(t, signal)
	}
	if t.stopping != nil {
		k.announceStop(t)
	}
}

// reap collects every child that has ended: tasks' first processes, orphans, and helpers.
func (k *keeper) reap() {
	for pid := endedChild(); pid != 0; pid = endedChild() {
		root, orphanOf := k.rootTask(pid), (*task)(nil)
		if root == nil {
			orphanOf = k.byTree[k.tracker.Release(pid)]
		}
		child := exited{pid: pid}
		if _, err := unix.Wait4(pid, &child.status, unix.WNOHANG, &child.usage); err != nil {
			k.log.Error("cannot reap a child", "pid", pid, "error", err)
			return
		}
		switch {
		case k.launching[root]:
			root.early = child
		case root != nil:
			k.rootEnded(root, &child)
		case orphanOf != nil:
			k.meter.charge(&orphanOf.usage, &child.usage)
		}
	}
}

func (k *keeper) rootTask(pid int) *task {
	if t := k.byPID[pid]; t != nil {
		return t
	}
	for t := range k.launching {
		if int(t.pid.Load()) == pid {
			return t
		}
	}
	return nil
}

// endedChild returns the id of a child that has ended, or 0, and leaves it to be reaped.
func endedChild() int {
	var info unix.Siginfo
	if unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) != nil {
		return 0
	}
	const pidOffset = 16 // of si_pid, which unix.Siginfo does not name
	return int(*(*int32)(unsafe.Add(unsafe.Pointer(&info), pidOffset)))
}

func (k *keeper) rootEnded(t *task, root *exited) {
	delete(k.byPID, root.pid)
	k.draining[t] = true
	k.meter.charge(&t.usage, &root.usage)
	t.end.Usage = &t.usage
	if root.status.Signaled() {
		t.end.Exit.Signal = int(root.status.Signal())
	} else {
		t.end.Exit.Code = root.status.ExitStatus()
	}
}

// settle kills what ended scripts left behind, and finishes the tasks that have nothing left. It
// reports whether processes that belong to no task are still dying.
func (k *keeper) settle() (strays bool) {
	if len(k.draining) == 0 && len(k.tasks) > 0 {
		return false
	}
	occupied := k.tracker.Occupied()
	for t := range k.draining {
		if occupied[t.tree] {
			k.kill(t.tree)
			continue
		}
		t.end.Time = time.Now().Unix()
		k.ledger.add(Outcome{ID: t.id, End: t.end})
		k.tracker.Remove(t.tree)
		delete(k.tasks, t.id)
		delete(k.byTree, t.tree)
		delete(k.draining, t)
		k.spool.release(t.script)
	}
	// A stray may be any running task's, so it lives until there is none.
	if strays = occupied[proctree.Stray] && len(k.tasks) == 0; strays {
		k.kill(proctree.Stray)
	}
	return strays
}
