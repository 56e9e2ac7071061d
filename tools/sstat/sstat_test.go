package sstat

import (
	"strings"
	"testing"

	"github.com/sluice-hpc/sluice/internal/accttable"
	"github.com/sluice-hpc/sluice/internal/cli/clitest"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/stepio"
)

func render(t *testing.T, r *row, format string) string {
	t.Helper()
	columns, err := accttable.Choose(fields(), format)
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := accttable.New(&out, columns, accttable.Style{Parsable: true}).Row(r); err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(out.String())
}

func TestTasksAreSummedUp(t *testing.T) {
	r := &row{id: "7.0"}
	r.add("n1", []stepio.TaskStat{
		{Rank: 2, PIDs: []int{10, 11}, UserMicros: 60e6, SystemMicros: 5e6, RSSBytes: 1 << 20, MaxRSSBytes: 8 << 20, WriteBytes: 5},
		{Rank: 3},
	})
	r.add("n2", []stepio.TaskStat{{Rank: 1, PIDs: []int{20}, UserMicros: 3e6, RSSBytes: 1001 << 10, MaxRSSBytes: 1001 << 10, WriteBytes: 5}})
	for format, want := range map[string]string{
		"jobid,nodelist,ntasks,pids":                   "7.0|n[1-2]|2|10,11,20",
		"maxrss,maxrssnode,maxrsstask,averss":          "8M|n1|2|1012K",
		"mincpu,mincpunode,mincputask,avecpu":          "00:00:03|n2|1|00:00:34",
		"tresusageintot":                               "cpu=00:01:08,fs/disk=0,mem=2025K,pages=0,vmem=0",
		"tresusageoutmax,tresusageoutmaxtask,maxdiskw": "fs/disk=5|fs/disk=1|5",
	} {
		if got := render(t, r, format); got != want {
			t.Errorf("%s: got %s, want %s", format, got, want)
		}
	}
	if r.sizes.NoConvert = true; render(t, r, "maxrss") != "8388608" {
		t.Errorf("--noconvert gave %s", render(t, r, "maxrss"))
	}
	if got := strings.ReplaceAll(render(t, &row{id: "7.1"}, defaultFormat), "|", ""); got != "7.100UnknownUnknownUnknown" {
		t.Errorf("a step whose tasks have ended gave %s", got)
	}
}

func TestAJobAloneMeansItsLowestStep(t *testing.T) {
	steps := []api.Step{{StepID: "10"}, {StepID: "9"}, {StepID: api.BatchStep}}
	if got := chooseSteps(steps, true); got[0].StepID != api.BatchStep || got[2].StepID != "10" {
		t.Errorf("got %v", got)
	}
	if got := chooseSteps(steps, false); len(got) != 1 || got[0].StepID != "9" {
		t.Errorf("got %v", got)
	}
}

func TestBadCommandLinesAreNamed(t *testing.T) {
	for line, want := range map[string]string{
		"-a":         "sstat: error: You didn't give me any jobs to stat.\n",
		"-j 1,x":     "sstat: fatal: Bad job/step specified: x\n",
		"1 -o color": "sstat: error: Invalid field requested: \"color\"\n",
	} {
		s := clitest.New("sstat", strings.Fields(line)...)
		if status := Command().Main(t.Context(), s.Env); status != 1 || s.Output() != want {
			t.Errorf("%s: status %d and %q", line, status, s.Output())
		}
	}
}
