package keeper

import (
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sluice-hpc/sluice/agent/proctree"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// stallLimit is how long a stop waits for a launch to finish, or for its notice to be written.
const stallLimit = time.Second

// stopping is a Stop in progress.
type stopping struct {
	Stop
	asked time.Time
	// killAt is set when SIGTERM goes out.
	killAt time.Time
}

// CancelNotice is Slurm's line for a job or a step that is stopped. cause is empty or starts with a space.
func CancelNotice(id ID, node string, now time.Time, cause string) string {
	what := fmt.Sprintf("JOB %d", id.Job)
	if number, isStep := id.RunID().Step(); isStep {
		what = fmt.Sprintf("STEP %d.%d", id.Job, number)
	}
	return fmt.Sprintf("*** %s ON %s CANCELLED AT %s%s ***", what, node, now.Format("2006-01-02T15:04:05"), cause)
}

// signal takes one from orders.
func (k *keeper) signal(t *task, signal nodeapi.Signal) {
	if signal.Serial > t.lastSerial {
		t.lastSerial = signal.Serial
		k.deliver(t, signal)
	}
}

func (k *keeper) deliver(t *task, signal nodeapi.Signal) {
	switch {
	case t.phase == phaseStarting:
		if !slices.Contains(t.deferred, signal) {
			t.deferred = append(t.deferred, signal)
		}
	case t.phase == phaseOver:
	case signal.Notice != "":
		go t.announce(signal.Notice)
	case signal.Full, t.step != nil && !signal.Batch:
		k.signalAll(t, unix.Signal(signal.Number))
	case signal.Batch && t.step == nil:
		for pid := range t.roots {
			_ = unix.Kill(pid, unix.Signal(signal.Number)) // It may have just ended.
		}
	}
}

// signalAll signals each process of a running task once. The group of each root is signalled in one
// call, which no fork can slip past.
func (k *keeper) signalAll(t *task, signals ...unix.Signal) {
	processes := k.processes(t.tree)
	for _, signal := range signals {
		for group := range t.roots {
			_ = unix.Kill(-group, signal) // It may have just ended.
		}
		for _, p := range processes {
			if !t.roots[p.Group] {
				p.Signal(signal)
			}
		}
	}
}

func (k *keeper) kill(tree proctree.Tree) {
	for _, p := range k.processes(tree) {
		p.Signal(unix.SIGKILL)
	}
}

func (k *keeper) stop(t *task, stop Stop) {
	if t.step != nil && stop.ClientLost {
		t.step.outbox.Abandon()
	}
	if t.step != nil {
		t.step.stopWaiting()
	}
	if t.stopping != nil || t.phase == phaseOver {
		return
	}
	t.stopping, t.end.Stopped = &stopping{Stop: stop, asked: time.Now()}, true
	if t.phase == phaseRunning {
		k.announceStop(t)
	}
}

// announceStop prints the notice, so that it comes before whatever the task says to SIGTERM.
func (k *keeper) announceStop(t *task) {
	go func() {
		t.announce(t.stopping.Notice)
		k.do(func() { k.terminate(t) })
	}()
}

// announce writes to a running task's standard error, which may block.
func (t *task) announce(notice string) {
	if t.step != nil {
		t.step.announce(notice)
	} else {
		complain(t.cell, &t.spec, notice)
	}
}

func (k *keeper) terminate(t *task) {
	if t.phase == phaseRunning && t.stopping.killAt.IsZero() {
		t.stopping.killAt = time.Now().Add(time.Duration(t.stopping.KillWait) * time.Second)
		k.signalAll(t, unix.SIGCONT, unix.SIGTERM)
	}
}

// enforceStop takes a stop further when its time has come.
func (k *keeper) enforceStop(t *task, now time.Time) {
	switch s := t.stopping; {
	case s == nil, t.phase == phaseOver:
	case !s.killAt.IsZero():
		if now.After(s.killAt) {
			k.signalAll(t, unix.SIGKILL)
		}
	case now.Sub(s.asked) < stallLimit:
	case t.phase == phaseStarting:
		k.kill(t.tree)
	default:
		k.terminate(t)
	}
}
