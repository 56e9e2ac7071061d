package cpuset

import (
	"fmt"
	"slices"

	"github.com/sluice-hpc/sluice/internal/cpubind"
)

// Step is one node's tasks of a step, and the CPUs that they share.
type Step struct {
	CPUs               Set
	Tasks, CPUsPerTask int
	// Whole says that CPUs is the whole machine. A list may then name CPUs that only the
	// configuration has, and the machine's own stand in for them.
	Whole bool
}

// Bind returns the CPUs of each task.
func (s Step) Bind(b cpubind.Binding) ([]Set, error) {
	s.CPUsPerTask = max(s.CPUsPerTask, 1)
	of := s.level(b.Unit)
	if of == nil {
		return slices.Repeat([]Set{s.CPUs}, s.Tasks), nil
	}
	units, sets := s.CPUs.split(of), make([]Set, s.Tasks)
	roomy := !slices.ContainsFunc(units, func(unit Set) bool { return len(unit) < s.CPUsPerTask })
	for task := range sets {
		switch {
		case len(b.Lists) > 0:
			if sets[task] = s.listed(of, b.Lists[task%len(b.Lists)]); len(sets[task]) == 0 {
				return nil, fmt.Errorf("CPU binding outside of job step allocation, allocated CPUs are: %s", s.CPUs.Mask())
			}
		case roomy && s.Tasks <= len(units):
			sets[task] = units[task]
		default:
			sets[task] = s.CPUs.within(of, s.slice(task).keys(of))
		}
	}
	return sets, nil
}

// level returns nil if tasks are not bound one by one.
func (s Step) level(unit cpubind.Unit) level {
	switch unit {
	case cpubind.Threads:
		return idOf
	case cpubind.Cores:
		return coreOf
	case cpubind.Sockets:
		return socketOf
	case cpubind.Domains:
		return domainOf
	case cpubind.Auto:
		for _, of := range []level{idOf, coreOf, socketOf} {
			if len(s.CPUs.split(of)) == s.Tasks*s.CPUsPerTask {
				return of
			}
		}
	}
	return nil
}

// slice deals the CPUs out in order, and starts again when they run out.
func (s Step) slice(task int) Set {
	own := make(Set, min(s.CPUsPerTask, len(s.CPUs)))
	for i := range own {
		own[i] = s.CPUs[(task*len(own)+i)%len(s.CPUs)]
	}
	return own
}

func (s Step) listed(of level, ids []int) Set {
	if set := s.CPUs.within(of, ids); len(set) > 0 || !s.Whole || len(s.CPUs) == 0 {
		return set
	}
	units := s.CPUs.split(of)
	standIns := make([]int, len(ids))
	for i, id := range ids {
		standIns[i] = of(units[id%len(units)][0])
	}
	return s.CPUs.within(of, standIns)
}
