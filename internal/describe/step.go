package describe

import (
	"cmp"
	"strings"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// StepTime is the seconds that a step has run by now, without those for which it was suspended.
func StepTime(step *api.Step, now int64) int64 {
	return max(0, cmp.Or(step.EndTime, step.SuspendTime, now)-step.StartTime-step.SuspendedSeconds)
}

// StepSpec is empty for a batch script.
func StepSpec(step *api.Step) *api.StepSpec { return cmp.Or(step.Spec, &api.StepSpec{}) }

// Layout is how a step's ranks were dealt out to its nodes: "Block", "Cyclic", "Plane" or "Arbitrary".
func Layout(step *api.Step) string {
	if step.Spec == nil {
		return "Unknown"
	}
	for _, method := range []string{"Block", "Cyclic", "Plane", "Arbitrary"} {
		if strings.HasPrefix(strings.ToLower(step.Spec.Distribution), strings.ToLower(method)) {
			return method
		}
	}
	// Where no node has two tasks the methods agree, and Slurm says Cyclic.
	if step.Tasks <= step.Nodes {
		return "Cyclic"
	}
	return "Block"
}
