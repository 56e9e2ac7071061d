package keeper

import (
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

// running reports whether the task's first process has started and has not been reaped.
func (k *keeper) running(t *task) bool { return k.byPID[int(t.pid.Load())] == t }

func (k *keeper) signal(t *task, signal nodeapi.Signal) {
	if signal.Serial <= t.lastSerial {
		return
	}
	t.lastSerial = signal.Serial
	if k.launching[t] {
		t.deferred = append(t.deferred, signal)
	} else if k.running(t) {
		k.deliver(t, signal)
	}
}

func (k *keeper) deliver(t *task, signal nodeapi.Signal) {
	if signal.Full {
		k.signalAll(t, unix.Signal(signal.Number))
	} else if signal.Batch {
		_ = unix.Kill(int(t.pid.Load()), unix.Signal(signal.Number)) // It may have just ended.
	}
}

// signalAll signals each process of a running task once. The script's own group is signalled in one
// call, which no fork can slip past.
func (k *keeper) signalAll(t *task, signals ...unix.Signal) {
	group, processes := int(t.pid.Load()), k.processes(t.tree)
	for _, signal := range signals {
		_ = unix.Kill(-group, signal) // It may have just ended.
		for _, p := range processes {
			if p.Group != group {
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
	if t.stopping != nil || k.draining[t] {
		return
	}
	t.stopping, t.end.Stopped = &stopping{Stop: stop, asked: time.Now()}, true
	if k.running(t) {
		k.announceStop(t)
	}
}

// announceStop prints the notice, so that it comes before whatever the script says to SIGTERM.
func (k *keeper) announceStop(t *task) {
	go func() {
		complain(&t.spec, t.stopping.Notice)
		k.results <- func() { k.terminate(t) }
	}()
}

func (k *keeper) terminate(t *task) {
	if k.running(t) && t.stopping.killAt.IsZero() {
		t.stopping.killAt = time.Now().Add(time.Duration(t.stopping.KillWait) * time.Second)
		k.signalAll(t, unix.SIGCONT, unix.SIGTERM)
	}
}

// enforceStop takes a stop further when its time has come.
func (k *keeper) enforceStop(t *task, now time.Time) {
	switch s := t.stopping; {
	case s == nil:
	case !s.killAt.IsZero():
		if k.running(t) && now.After(s.killAt) {
			k.signalAll(t, unix.SIGKILL)
		}
	case now.Sub(s.asked) < stallLimit:
	case k.launching[t]:
		k.kill(t.tree)
	default:
		k.terminate(t)
	}
}
