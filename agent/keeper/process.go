package keeper

import (
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// process is a child that the keeper starts for a task: a script, or a rank, prolog or epilog of a
// step. Each leads a session.
type process struct {
	task *task
	// rank is nil for a script.
	rank *rank
	// pid is set by the kernel during the launch.
	pid atomic.Int32
	// early is the exit of a process that was reaped before its launch returned.
	early exited
	// The keeper calls started, and later ended unless the launch failed.
	started func(error)
	ended   func(api.Exit)
}

// exited is a child that has been reaped.
type exited struct {
	pid    int
	status unix.WaitStatus
	usage  unix.Rusage
}

// expect readies the keeper for a process, and returns what starts it. That may block, so call it without the mutex.
func (k *keeper) expect(p *process, l *launch) (start func()) {
	k.launching[p] = true
	l.enrol, l.cell, l.pid = p.task.enrol, p.task.cell, &p.pid
	return func() {
		err := l.run()
		k.do(func() { k.launched(p, err) })
	}
}

func (k *keeper) launched(p *process, err error) {
	delete(k.launching, p)
	if err != nil {
		p.started(err)
		return
	}
	pid := int(p.pid.Load())
	k.tracker.SetRoot(p.task.tree, pid)
	if p.early.pid != pid {
		k.byPID[pid], p.task.roots[pid] = p, true
	}
	p.started(nil)
	if p.early.pid == pid {
		k.rootEnded(p, &p.early)
	}
}

// reap collects every child that has ended: tasks' processes, orphans, and helpers.
func (k *keeper) reap() {
	for pid := endedChild(); pid != 0; pid = endedChild() {
		root, orphanOf := k.root(pid), (*task)(nil)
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

func (k *keeper) root(pid int) *process {
	if p := k.byPID[pid]; p != nil {
		return p
	}
	for p := range k.launching {
		if int(p.pid.Load()) == pid {
			return p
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

func (k *keeper) rootEnded(p *process, root *exited) {
	t := p.task
	delete(k.byPID, root.pid)
	delete(t.roots, root.pid)
	k.meter.charge(&t.usage, &root.usage)
	if p.rank != nil {
		k.meter.charge(&p.rank.usage, &root.usage)
	}
	t.end.Usage = &t.usage
	if root.status.Signaled() {
		p.ended(api.Exit{Signal: int(root.status.Signal())})
	} else {
		p.ended(api.Exit{Code: root.status.ExitStatus()})
	}
}
