package check

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// sound has a job whose key was sent twice, an array with a failed task, a job that outlived two
// nodes, and two submissions that got no answer, of which one was accepted.
func sound() Evidence {
	plain := Run{Name: "plain", Head: 1, JobID: 1, Node: "n1"}
	task0 := Run{Name: "array", Head: 2, JobID: 3, Node: "n1"}
	task1 := Run{Name: "array", Head: 2, JobID: 2, Task: 1, Node: "n2", Exit: 3}
	cutOff := Run{Name: "moved", Head: 4, JobID: 4, Node: "n1"}
	neverStarted := Run{Name: "moved", Head: 4, JobID: 4, Attempt: 1, Node: "n2"}
	moved := Run{Name: "moved", Head: 4, JobID: 4, Attempt: 2, Node: "n3"}
	unanswered := Run{Name: "unanswered", Head: 5, JobID: 5, Node: "n2"}
	return Evidence{
		Submissions: []Submission{
			{"plain", 1, []uint64{1, 1}}, {"array", 2, []uint64{2}}, {"moved", 1, []uint64{4}}, {"unanswered", 1, nil}, {"dropped", 1, nil},
		},
		Marks: []Run{plain, task0, task1, cutOff, moved, unanswered},
		Records: []Record{
			{plain, api.Completed}, {task0, api.Completed}, {task1, api.Failed},
			{cutOff, api.NodeFail}, {neverStarted, api.NodeFail}, {moved, api.Completed}, {unanswered, api.Completed},
		},
	}
}

func (e *Evidence) ran(run Run) {
	e.Marks, e.Records = append(e.Marks, run), append(e.Records, Record{run, api.Completed})
}

func drop[T any](list *[]T, index int) { *list = slices.Delete(*list, index, index+1) }

func TestSoundEvidencePasses(t *testing.T) {
	if found := Compare(sound()); len(found) > 0 {
		t.Errorf("found %v", found)
	}
}

func TestEachDiscrepancyIsFound(t *testing.T) {
	for _, test := range []struct {
		name  string
		spoil func(*Evidence)
		want  Kind
	}{
		{"an acknowledged job vanishes", func(e *Evidence) { drop(&e.Marks, 0); drop(&e.Records, 0) }, Lost},
		{"one task of an array vanishes", func(e *Evidence) { drop(&e.Marks, 2); drop(&e.Records, 2) }, Lost},
		{"a job is completed without having run", func(e *Evidence) { drop(&e.Marks, 0) }, Lost},
		{"a job stays pending", func(e *Evidence) { drop(&e.Marks, 0); e.Records[0].State = api.Pending }, Lost},
		{"a job is not run again after its node failed", func(e *Evidence) { e.Records[0].State = api.NodeFail }, Lost},
		{"a retry gets another id", func(e *Evidence) { e.Submissions[0].Acks[1] = 9 }, KeyRepeated},
		{"a retry quietly makes a second job", func(e *Evidence) { e.ran(Run{Name: "plain", Head: 9, JobID: 9}) }, KeyRepeated},
		{"an unanswered request makes two jobs", func(e *Evidence) { e.ran(Run{Name: "unanswered", Head: 9, JobID: 9}) }, KeyRepeated},
		{"an id is given out again", func(e *Evidence) { e.ran(Run{Name: "dropped", Head: 1, JobID: 1}) }, IDReused},
		{"a run starts twice on one node", func(e *Evidence) { e.Marks = append(e.Marks, e.Marks[0]) }, StartedTwice},
		{"a run starts on two nodes", func(e *Evidence) {
			e.Marks = append(e.Marks, Run{Name: "plain", Head: 1, JobID: 1, Node: "n2"})
		}, StartedTwice},
		{"a finished job runs again", func(e *Evidence) { e.ran(Run{Name: "plain", Head: 1, JobID: 1, Attempt: 1}) }, StartedTwice},
		{"a job comes from nowhere", func(e *Evidence) { e.ran(Run{Name: "stray", Head: 9, JobID: 9}) }, Unrequested},
		{"an array gains a task", func(e *Evidence) { e.ran(Run{Name: "array", Head: 2, JobID: 9, Task: 2}) }, Unrequested},
		{"a run has no record", func(e *Evidence) { drop(&e.Records, 0) }, Misrecorded},
		{"a run has two records", func(e *Evidence) { e.Records = append(e.Records, e.Records[3]) }, Misrecorded},
		{"an attempt is skipped", func(e *Evidence) { drop(&e.Records, 4) }, Misrecorded},
		{"the node is wrong", func(e *Evidence) { e.Records[3].Node = "n9" }, Misrecorded},
		{"the exit code is wrong", func(e *Evidence) { e.Records[2].Exit = 1 }, Misrecorded},
		{"the state is wrong", func(e *Evidence) { e.Records[2].State = api.Completed }, Misrecorded},
		{"a run never ends", func(e *Evidence) { e.Records[0].State = api.Running }, Misrecorded},
	} {
		t.Run(test.name, func(t *testing.T) {
			evidence := sound()
			test.spoil(&evidence)
			if found := Compare(evidence); len(found) != 1 || found[0].Kind != test.want {
				t.Errorf("found %v, want one of kind %q", found, test.want)
			}
		})
	}
}

func TestTheScriptLeavesAMarkThatParses(t *testing.T) {
	file := filepath.Join(t.TempDir(), "marks")
	cmd := exec.Command("/bin/sh", "-c", Script, "script", file)
	cmd.Env = []string{
		"SLURM_JOB_NAME=a", "SLURM_JOB_ID=19", "SLURM_ARRAY_JOB_ID=12", "SLURM_ARRAY_TASK_ID=5", "SLURM_RESTART_COUNT=1", "SLURMD_NODENAME=n2",
	}
	var exit *exec.ExitError
	if err := cmd.Run(); !errors.As(err, &exit) {
		t.Fatalf("the script of job 19 ended with %v, want an exit code", err)
	}
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	want := []Run{{Name: "a", Head: 12, JobID: 19, Task: 5, Attempt: 1, Node: "n2", Exit: exit.ExitCode()}}
	if marks, err := ParseMarks(string(text)); err != nil || !slices.Equal(marks, want) {
		t.Errorf("got %+v, %v; want %+v", marks, err, want)
	}
	if _, err := ParseMarks(string(text) + "a 12 19\n"); err == nil {
		t.Error("a torn mark was accepted")
	}
}
