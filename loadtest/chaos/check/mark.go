package check

import (
	"fmt"
	"strings"
)

// Script is the batch script of every job. It appends its mark to the file $1 in one write, sleeps
// for $2 seconds if that is given, and fails one time in ten so that exit codes are compared too.
const Script = `#!/bin/sh
code=$((SLURM_JOB_ID % 10 / 9 * 3))
echo "$SLURM_JOB_NAME ${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID} $SLURM_JOB_ID ${SLURM_ARRAY_TASK_ID:-0} ${SLURM_RESTART_COUNT:-0} $SLURMD_NODENAME $code" >> "$1"
[ -z "$2" ] || sleep "$2"
exit $code
`

// ParseMarks reads the lines that Script wrote.
func ParseMarks(text string) (marks []Run, err error) {
	for line := range strings.Lines(text) {
		var m Run
		if _, err := fmt.Sscanln(line, &m.Name, &m.Head, &m.JobID, &m.Task, &m.Attempt, &m.Node, &m.Exit); err != nil {
			return nil, fmt.Errorf("mark %d, %q: %w", len(marks)+1, line, err)
		}
		marks = append(marks, m)
	}
	return marks, nil
}
