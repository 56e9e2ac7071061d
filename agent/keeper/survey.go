package keeper

import (
	"context"
	"time"

	"github.com/sluice-hpc/sluice/agent/proctree"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/stepio"
)

// opSurvey is not among the ops that the agent passes on for users.
const opSurvey api.Op = "survey"

// Survey asks about all of the keeper's running tasks.
func (c *Caller) Survey(ctx context.Context) ([]Surveyed, error) {
	var reply Survey
	err := c.Ask(ctx, &Call{Op: opSurvey}, new(api.Empty), &reply)
	return reply.Tasks, err
}

func (k *keeper) survey() *Survey {
	var (
		reply     Survey
		processes [][]proctree.Process
	)
	k.do(func() {
		for _, t := range k.tasks {
			if t.phase == phaseRunning && t.cell != nil {
				reply.Tasks, processes = append(reply.Tasks, t.surveyed()), append(processes, k.processes(t.tree))
			}
		}
	})
	// Reading /proc takes a while, and the rest of the keeper need not wait for it.
	for i := range reply.Tasks {
		var live stepio.TaskStat
		for _, p := range processes[i] {
			p.Measure(&live)
		}
		task := &reply.Tasks[i]
		task.PIDs, task.MemBytes, task.CPUMicros = live.PIDs, live.RSSBytes, task.CPUMicros+live.UserMicros+live.SystemMicros
	}
	return &reply
}

// surveyed has the CPU time of only the processes that have been reaped.
func (t *task) surveyed() Surveyed {
	s := Surveyed{ID: t.id, AgeMillis: time.Since(t.started).Milliseconds(), CPUMicros: t.usage.UserMicros + t.usage.SystemMicros}
	if metered := t.cell.Metered(); metered != nil {
		s.Network = metered.Network
	}
	if devices := t.spec.Given.Devices; devices != nil {
		for _, gpu := range devices.GPUs {
			s.GPUs = append(s.GPUs, gpu.Index)
		}
	}
	return s
}
