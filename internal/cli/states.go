package cli

import (
	"fmt"
	"strings"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// jobStates are all that Slurm has, in its order. Those that Sluice never enters are still valid
// in a filter, where they match nothing.
var jobStates = [...]struct {
	state api.JobState
	code  string
}{
	{api.Pending, "PD"}, {api.Running, "R"}, {api.Suspended, "S"}, {api.Completed, "CD"},
	{api.Cancelled, "CA"}, {api.Failed, "F"}, {api.Timeout, "TO"}, {api.NodeFail, "NF"},
	{api.Preempted, "PR"}, {"BOOT_FAIL", "BF"}, {api.Deadline, "DL"}, {api.OutOfMemory, "OOM"},
	{api.Completing, "CG"}, {api.Configuring, "CF"}, {"RESIZING", "RS"}, {"RESV_DEL_HOLD", "RD"},
	{api.Requeued, "RQ"}, {"REQUEUE_FED", "RF"}, {"REQUEUE_HOLD", "RH"}, {"REVOKED", "RV"},
	{"SIGNALING", "SI"}, {"SPECIAL_EXIT", "SE"}, {api.StageOut, "SO"}, {"STOPPED", "ST"},
}

// ParseJobState reads a state's name or code, such as "pending" or "PD", in any letter case.
func ParseJobState(text string) (api.JobState, bool) {
	for _, s := range &jobStates {
		if strings.EqualFold(text, string(s.state)) || strings.EqualFold(text, s.code) {
			return s.state, true
		}
	}
	return "", false
}

// ParseJobStates reads several.
func ParseJobStates(names []string) (states []api.JobState, err error) {
	for _, name := range names {
		state, known := ParseJobState(name)
		if states = append(states, state); !known {
			return nil, fmt.Errorf("%.40q is no job state", name)
		}
	}
	return states, nil
}

// JobStateCode returns a state's short form, such as "PD".
func JobStateCode(state api.JobState) string {
	for i := range jobStates {
		if jobStates[i].state == state {
			return jobStates[i].code
		}
	}
	return "?"
}

// JobStateNames lists the valid states, joined by commas.
func JobStateNames() string {
	names := make([]string, len(jobStates))
	for i, s := range &jobStates {
		names[i] = string(s.state)
	}
	return strings.Join(names, ",")
}
