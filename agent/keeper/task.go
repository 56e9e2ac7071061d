package keeper

import (
	"errors"
	"time"

	"github.com/sluice-hpc/sluice/agent/confine"
	"github.com/sluice-hpc/sluice/agent/proctree"
	"github.com/sluice-hpc/sluice/agent/spawn"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// LaunchFailureSignal is what Slurm shows as the signal of a script that it could not start.
const LaunchFailureSignal = 53

// phase is how far a task has come.
type phase int

const (
	// phaseStarting lasts until a script, or every rank of a step, has a process.
	phaseStarting phase = iota
	phaseRunning
	// phaseOver begins when those have ended. What they left is killed, and a step's output is delivered.
	phaseOver
)

// task is a process tree: a batch script, or the node's part of a step.
type task struct {
	id    ID
	phase phase
	tree  proctree.Tree
	enrol func(*spawn.Plan)
	// cell is nil for a step that has not been launched.
	cell *confine.Cell
	// roots has the ids of the task's processes that the keeper started and has not reaped.
	roots map[int]bool
	// spec is without its script and environment.
	spec Spec
	// A task has a script's path or a step.
	script string
	step   *step

	started    time.Time
	nextSample time.Time
	usage      api.Usage
	end        nodeapi.RunEnd

	lastSerial int
	// deferred are the signals that came while it was starting.
	deferred []nodeapi.Signal
	stopping *stopping
	// suspended says that it has been sent SIGSTOP.
	suspended bool
}

func (k *keeper) start(id ID, spec *Spec) {
	t := &task{id: id, spec: *spec, roots: map[int]bool{}}
	t.spec.Script, t.spec.Env = "", nil
	t.tree, t.enrol = k.tracker.Add()
	k.tasks[id], k.byTree[t.tree] = t, t
	if spec.Step != nil {
		t.step = k.startStep(t, spec)
		return
	}
	t.script = k.spool.take()
	started := func(err error) {
		if err == nil {
			k.running(t)
			return
		}
		t.end.Failure, t.end.Lost = err.Error(), errors.Is(err, errSpool)
		k.drain(t, api.Exit{Signal: LaunchFailureSignal})
	}
	var err error
	if t.cell, err = k.warden.Admit(id.RunID(), spec.Given); err != nil {
		started(err)
		return
	}
	script := &launch{Spec: *spec, script: t.script}
	script.Env = t.cell.WithGPUs(script.Env, 0)
	start := k.expect(&process{task: t, started: started, ended: func(exit api.Exit) { k.drain(t, exit) }}, script)
	go start()
}

// running does what had to wait for the task's processes.
func (k *keeper) running(t *task) {
	t.phase, t.started = phaseRunning, time.Now()
	t.nextSample = t.started.Add(minSampleGap)
	for _, signal := range t.deferred {
		k.deliver(t, signal)
	}
	k.suspendOrResume(t)
	if t.stopping != nil {
		k.announceStop(t)
	}
}

func (k *keeper) drain(t *task, exit api.Exit) {
	t.phase, t.end.Exit, k.draining[t] = phaseOver, exit, true
}

// settle kills what ended tasks left behind, and finishes those that have nothing left. It reports
// whether processes that belong to no task are still dying.
func (k *keeper) settle() (strays bool) {
	if len(k.draining) == 0 && len(k.tasks) > 0 {
		return false
	}
	occupied := k.tracker.Occupied()
	for t := range k.draining {
		if t.cell != nil && t.cell.Evict() || occupied[t.tree] {
			k.kill(t.tree)
			continue
		}
		k.tracker.Remove(t.tree)
		delete(k.byTree, t.tree)
		delete(k.draining, t)
		k.conclude(t)
	}
	// A stray may be any running task's, so it lives until there is none.
	if strays = occupied[proctree.Stray] && len(k.tasks) == 0; strays {
		k.kill(proctree.Stray)
	}
	return strays
}

func (k *keeper) finish(t *task) {
	if t.step == nil {
		k.spool.release(t.script)
	}
	if t.cell != nil {
		t.cell.Close()
	}
	t.end.Time = time.Now().Unix()
	k.ledger.add(Outcome{ID: t.id, End: t.end})
	delete(k.tasks, t.id)
}
