package srun

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"

	"github.com/sluice-hpc/sluice/internal/stepclient"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// outcome is how a step ended.
type outcome struct {
	// exit is the worst of the tasks' and of srun's own failures.
	exit api.Exit
	// interrupted says that the user gave the step up with Ctrl-C.
	interrupted bool
	// outOfMemory says that the kernel killed one of the step's processes at a memory limit.
	outOfMemory bool
}

func (o *outcome) worsen(exit api.Exit) {
	if stepclient.Status(exit) > stepclient.Status(o.exit) {
		o.exit = exit
	}
}

// The states of a task, in Slurm's words.
const (
	taskUnknown = "unknown"
	taskRunning = "running"
	taskExited  = "exited"
	taskFailed  = "exited abnormally"
)

// tally follows the tasks, and words what became of them.
type tally struct {
	outcome
	nodes  []stepclient.Node
	states []string
	// untold holds the ranks that failed in the same way on one node, so that they share a line.
	untold map[failure][]uint32
}

type failure struct {
	node int
	how  string
}

func newTally(nodes []stepclient.Node, tasks int) *tally {
	return &tally{nodes: nodes, states: slices.Repeat([]string{taskUnknown}, tasks), untold: map[failure][]uint32{}}
}

// mark changes the state of a node's tasks that have not ended, and reports whether there were any.
func (t *tally) mark(node int, state string) (changed bool) {
	for _, task := range t.nodes[node].Launch.Tasks {
		if was := t.states[task.Rank]; was == taskUnknown || was == taskRunning {
			t.states[task.Rank], changed = state, true
		}
	}
	return changed
}

// exited reports whether the task failed.
func (t *tally) exited(event stepclient.Event) bool {
	exit := event.Exit
	if t.states[event.Rank] = taskExited; exit.IsZero() {
		return false
	}
	how := fmt.Sprintf("Exited with exit code %d", exit.Code)
	if event.OutOfMemory {
		how, exit = "Out Of Memory", api.Exit{Code: 1}
	} else if exit.Signal != 0 {
		name := syscall.Signal(exit.Signal).String()
		how = strings.ToUpper(name[:1]) + name[1:]
	}
	key := failure{event.Node, how}
	t.states[event.Rank], t.untold[key] = taskFailed, append(t.untold[key], uint32(event.Rank))
	t.worsen(exit)
	return true
}

// failures returns a line for each that has not been told yet.
func (t *tally) failures() (lines []string) {
	lowestFirst := func(a, b failure) int { return int(slices.Min(t.untold[a])) - int(slices.Min(t.untold[b])) }
	for _, f := range slices.SortedFunc(maps.Keys(t.untold), lowestFirst) {
		lines = append(lines, fmt.Sprintf("%s: %s: %s", t.nodes[f.node].Name, nameTasks(t.untold[f]), f.how))
	}
	clear(t.untold)
	return lines
}

// summary returns a line for each state that some tasks are in.
func (t *tally) summary() (lines []string) {
	ranks := map[string][]uint32{}
	for rank, state := range t.states {
		ranks[state] = append(ranks[state], uint32(rank))
	}
	for _, state := range []string{taskRunning, taskFailed, taskExited, taskUnknown} {
		if len(ranks[state]) > 0 {
			lines = append(lines, nameTasks(ranks[state])+": "+state)
		}
	}
	return lines
}

// nameTasks writes "task 3" or "tasks 0-2,5".
func nameTasks(ranks []uint32) string {
	slices.Sort(ranks)
	var runs []string
	for rest := ranks; len(rest) > 0; {
		length := 1
		for length < len(rest) && rest[length] == rest[0]+uint32(length) {
			length++
		}
		run := fmt.Sprint(rest[0])
		if length > 1 {
			run += fmt.Sprint("-", rest[length-1])
		}
		runs, rest = append(runs, run), rest[length:]
	}
	if len(ranks) == 1 {
		return "task " + runs[0]
	}
	return "tasks " + strings.Join(runs, ",")
}
