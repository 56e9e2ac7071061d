package keeper

import (
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sluice-hpc/sluice/agent/confine"
	"github.com/sluice-hpc/sluice/agent/proctree"
)

// confine takes new orders for the warden.
func (k *keeper) confine(orders *confine.Orders) {
	if err := k.warden.Follow(orders); err != nil && k.agent != nil {
		k.agent.send(Status{Warning: err.Error()})
	}
	for _, t := range k.tasks {
		k.suspendOrResume(t)
	}
}

// suspendOrResume does with signals what no freezer does for the task.
func (k *keeper) suspendOrResume(t *task) {
	if t.phase != phaseRunning || t.cell == nil || t.suspended == t.cell.NeedsStopping() {
		return
	}
	if t.suspended = !t.suspended; t.suspended {
		k.signalAll(t, unix.SIGSTOP)
	} else {
		k.signalAll(t, unix.SIGCONT)
	}
}

// treeByCgroup finds a process's task by something that the process cannot change.
func (k *keeper) treeByCgroup(pid int) proctree.Tree {
	if id, found := k.warden.Owner(pid); found && k.tasks[IDOf(id)] != nil {
		return k.tasks[IDOf(id)].tree
	}
	return proctree.Stray
}

// admit gives a step its cell, now that the client has said how to bind and contain it.
func (s *step) admit() (err error) {
	request := s.spec.Given
	request.Tasks, request.Bind, request.Container = len(s.ranks), s.launch.CPUBind, s.launch.Container
	request.GPUBind = s.launch.GPUBind
	s.keeper.do(func() {
		s.cell, err = s.keeper.warden.Admit(s.task.id.RunID(), request)
		s.task.cell = s.cell
	})
	return err
}

// conclude ends a task that has no process left, after telling its user if it ran out of memory.
func (k *keeper) conclude(t *task) {
	var notice string
	if t.cell != nil {
		notice = t.cell.Judge(&t.end)
	}
	switch {
	case t.step != nil:
		go t.step.deliver(t.end, notice)
	case notice == "":
		k.finish(t)
	default:
		finish := sync.OnceFunc(func() { k.do(func() { k.finish(t) }) })
		time.AfterFunc(stallLimit, finish)
		go func() {
			complain(t.cell, &t.spec, notice)
			finish()
		}()
	}
}
