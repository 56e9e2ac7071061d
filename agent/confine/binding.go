package confine

import (
	"fmt"
	"strings"

	"github.com/sluice-hpc/sluice/agent/cpuset"
	"github.com/sluice-hpc/sluice/internal/cpubind"
)

// binding is the CPUs of each of a step's tasks. It is empty if they are not bound one by one.
type binding struct {
	tasks   []cpuset.Set
	verbose bool
	host    string
}

// chooseCPUs gives a script all of its job's CPUs, and a step the least used of them.
func (c *Cell) chooseCPUs() error {
	w, request, pool := c.warden, &c.request, c.room.cpus
	asked, err := cpubind.Parse(request.Bind)
	if err != nil {
		return err
	}
	switch {
	case request.CPUs == 0:
		c.cpus = pool
		return nil
	case pool != nil:
		c.cpus = pool.Pick(request.CPUs, w.stepLoad())
	case asked.Unit == cpubind.Auto || asked.Unit == cpubind.None:
		return nil
	case len(asked.Lists) > 0:
		c.cpus = w.machine // The job has no CPUs of its own, so a list may name any.
	default:
		c.cpus = w.machine.Pick(request.CPUs, w.stepLoad())
	}
	if asked.Unit == cpubind.Auto {
		if !w.config.Affinity {
			return nil
		}
		asked.Unit = cpubind.Unit(w.config.Bind)
	}
	step := cpuset.Step{CPUs: c.cpus, Tasks: request.Tasks, CPUsPerTask: request.CPUsPerTask, Whole: len(c.cpus) == len(w.machine)}
	c.binding = binding{verbose: asked.Verbose || w.config.BindVerbose, host: w.orders.Node}
	c.binding.tasks, err = step.Bind(asked)
	return err
}

func (c *Cell) cpusOf(task int) cpuset.Set {
	if task < len(c.binding.tasks) {
		return c.binding.tasks[task]
	}
	return c.cpus
}

// BindingEnv returns the variables that tell tasks how they are bound.
func (c *Cell) BindingEnv() []string {
	if len(c.binding.tasks) == 0 {
		return nil
	}
	masks, manner := make([]string, len(c.binding.tasks)), "quiet"
	for i, cpus := range c.binding.tasks {
		masks[i] = cpus.Mask()
	}
	if c.binding.verbose {
		manner = "verbose"
	}
	return []string{"SLURM_CPU_BIND_VERBOSE=" + manner, "SLURM_CPU_BIND_TYPE=mask_cpu:", "SLURM_CPU_BIND_LIST=" + strings.Join(masks, ",")}
}

// BindingReport returns the lines that a verbose --cpu-bind or --gpu-bind asks for, or nothing.
func (c *Cell) BindingReport(rank, task int) string {
	report := c.gpuReport(rank, task)
	if !c.binding.verbose {
		return report
	}
	return fmt.Sprintf("cpu-bind=MASK - %s, task %2d %2d: mask %s set\n", c.binding.host, rank, task, c.cpusOf(task).Mask()) + report
}
