package sacct

import (
	"bufio"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice-hpc/sluice/internal/accttable"
	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// now is 86400 plus noon, in UTC.
const now = 129_600

func testEnv(args string, out *strings.Builder) *cli.Env {
	return &cli.Env{
		Name: "sacct", Args: strings.Fields(args), Stdout: bufio.NewWriter(out), Stderr: out,
		Getenv: func(name string) string { return map[string]string{"SLURM_BITSTR_LEN": "12"}[name] },
	}
}

func parsed(t *testing.T, args string) *options {
	t.Helper()
	o := newOptions(testEnv(args, &strings.Builder{}), time.Unix(now, 0).UTC())
	if err := o.parse(); err != nil {
		t.Fatalf("%s: %v", args, err)
	}
	return o
}

func TestRequest(t *testing.T) {
	for args, want := range map[string]string{
		"":                        `{"filter":{"users":["ann"]},"since":86400}`,
		"-u 0 -a":                 `{"filter":{},"since":86400}`,
		"-a -u 0":                 `{"filter":{"users":["root"]},"since":86400}`,
		"-j 4.batch -j 5_[1,3],6": `{"filter":{"ids":["4","5_[1,3]","6"]}}`,
		"-a -s r,CD":              `{"filter":{"states":["RUNNING","COMPLETED"]},"since":129600}`,
		"-a -s R -S now-1hour":    `{"filter":{"states":["RUNNING"]},"since":126000,"until":126000}`,
		"-j 4 -s F":               `{"filter":{"ids":["4"],"states":["FAILED"]}}`,
		"-j 4 --name='a,b' -k 5":  `{"filter":{"ids":["4"],"names":["a","b"]},"time_limit":{"min":5,"max":5}}`,
		"-j 4 -i 2 -I 8-1k":       `{"filter":{"ids":["4"]},"node_count":{"min":2,"max":2},"cpu_count":{"min":8,"max":1024}}`,
		"-j 4 -F schedmain":       `{"filter":{"ids":["4"]},"backfilled":false}`,
	} {
		got, err := json.Marshal(parsed(t, "-X "+args).requestFor("ann"))
		if err != nil || string(got) != want {
			t.Errorf("%s: got %s, %v; want %s", args, got, err, want)
		}
	}
}

func TestHelpReasonNamesTheLimits(t *testing.T) {
	var out strings.Builder
	if status := Command().Main(t.Context(), testEnv("--helpreason", &out)); status != 0 {
		t.Fatalf("status %d and %q", status, out.String())
	}
	for reason, want := range map[string]bool{
		"None": true, "AssocGrpCpuLimit": true, "AssocMaxMemPerJob": true, "QOSMaxMemoryPerJob": true, "QOSMaxJobsPerUserLimit": true,
		"MaxGRESPerAccount": true, "QOSNotAllowed": true, "AssocMinCpuNotSatisfied": false, "AssocMaxSubmitJobLimit": false,
	} {
		if got := slices.Contains(strings.Fields(out.String()), reason); got != want {
			t.Errorf("%s: listed is %t", reason, got)
		}
	}
}

func TestBadCommandLines(t *testing.T) {
	for args, want := range map[string]string{
		"-o JobID,Nonsense":           `sacct: error: Invalid field requested: "Nonsense"`,
		"-s foo":                      "sacct: fatal: unrecognized job state value 'foo'",
		"-j x":                        "sacct: fatal: Bad job/step specified: x",
		"-u no-such-user":             "sacct: error: Invalid user id: no-such-user",
		"-i x":                        `sacct: error: Invalid numeric value "x" for requested node range.`,
		"-S 2020-01-02 -E 2020-01-01": "sacct: error: Start time (2020-01-02T00:00:00) requested is after end time (2020-01-01T00:00:00).",
		"-B":                          "sacct: fatal: When requesting job scripts you must also request specific jobs with the '-j' option.",
		"--bogus":                     "sacct: unrecognized option '--bogus'",
		"foo":                         "sacct: error: Unknown arguments:\nsacct: error:  foo",
	} {
		var out strings.Builder
		if status := Command().Main(t.Context(), testEnv(args, &out)); status != 1 || !strings.Contains(out.String(), want) {
			t.Errorf("%s: status %d, printed %q; want %q", args, status, &out, want)
		}
	}
}

// history has an exclusive job that failed, a running one, a waiting array, and one that never ran.
func history() *api.HistoryReply {
	spec := api.JobSpec{Name: "n", WorkDir: "/w", Output: "%j.log", TimeLimit: 90, Resources: api.Resources{Tasks: 2, MemPerCPU: 750}}
	usage := &api.Usage{UserMicros: 1_320_400, SystemMicros: 277_700, MaxRSSBytes: 58596 << 10, ReadBytes: 94_434_307}
	return &api.HistoryReply{Time: now, Records: []api.Record{{
		Job: api.Job{
			JobID: 1, Spec: spec, State: api.Failed, Exit: api.Exit{Code: 3}, Nodes: 1, CPUs: 8, Mem: 6000, NodeList: "c1",
			EligibleTime: now - 110, StartTime: now - 100, EndTime: now - 40,
		},
		Steps: []api.Step{{
			StepID: "batch", State: api.Failed, Exit: api.Exit{Code: 3}, Nodes: 1, CPUs: 8, Mem: 6000, NodeList: "c1",
			StartTime: now - 100, EndTime: now - 40, Usage: usage,
		}},
		Usage: usage,
	}, {
		Job: api.Job{JobID: 2, Spec: spec, State: api.Completing, Nodes: 1, CPUs: 2, NodeList: "c1", StartTime: now - 30, EndTime: now + 5370},
	}, {
		Job: api.Job{JobID: 3, Spec: spec, State: api.Pending, StartTime: now + 60, Array: &api.ArrayPart{JobID: 3, Tasks: "1000,2001,3000", Throttle: 2}},
	}, {
		Job: api.Job{JobID: 4, Spec: spec, State: api.Cancelled, CancelledBy: new(uint32), StartTime: now, EndTime: now},
	}, suspendedPart()}}
}

// suspendedPart is the second part of job 5, with a step that ran out of memory and one that is suspended.
func suspendedPart() api.Record {
	small, large := api.Usage{UserMicros: 8e6, MaxRSSBytes: 1 << 20}, api.Usage{UserMicros: 2e6, MaxRSSBytes: 3 << 20}
	usage := small.Plus(large)
	usage.Tasks = large.OfTask("c2", 1).Plus(small.OfTask("c1", 0))
	return api.Record{
		Job: api.Job{
			JobID: 6, Het: &api.HetPart{JobID: 5, Offset: 1, Size: 2}, State: api.Suspended, NodeList: "c[1-2]",
			StartTime: now - 100, SuspendTime: now - 10, SuspendedSeconds: 20, DerivedExit: api.Exit{Signal: 9},
		},
		Steps: []api.Step{
			{StepID: "0", State: api.OutOfMemory, Tasks: 2, StartTime: now - 100, EndTime: now - 95, Usage: &usage},
			{StepID: "1", State: api.Suspended, Tasks: 2, StartTime: now - 50, SuspendTime: now - 10},
		},
		Usage: &usage,
	}
}

func TestRows(t *testing.T) {
	for _, c := range []struct {
		args   string
		record int
		want   string
	}{
		{"-o jobid,elapsed,cputime,planned,exitcode", 0, "1|00:01:00|00:08:00|00:00:10|3:0 1.batch|00:01:00|00:08:00||3:0"},
		{"-o reqtres,alloctres", 0, "billing=2,cpu=2,mem=1500M,node=1|billing=8,cpu=8,mem=6000M,node=1 |cpu=8,mem=6000M,node=1"},
		{"-o totalcpu,maxrss,maxdiskread,maxdiskwrite,maxvmsize", 0, "00:01.598|||| 00:01.598|58596K|90.06M|0|"},
		{"-o reqmem,maxrss --units=G", 0, "1.46G| |0.06G"},
		{"-o tresusageintot --noconvert -j 1.batch", 0, "cpu=00:00:01,fs/disk=94434307,mem=60002304"},
		{"-o jobid -j 1.0", 0, ""},
		{"-o elapsedraw -T -S now-70 -E now-50", 0, "20 20"},
		{"-o stdout,stderr", 1, "/w/%j.log|/w/%j.log"},
		{"-o stdout --expand-patterns", 1, "/w/2.log"},
		{"-o state,end,elapsedraw,timelimit", 1, "RUNNING|Unknown|30|01:30:00"},
		{"-o jobid,start,allocnodes,alloctres", 2, "3_[1000,200...%2]|Unknown|0|"},
		{"-o jobid --array", 2, "3_1000 3_2001 3_3000"},
		{"-o state,start,elapsed,nodelist", 3, "CANCELLED by 0|None|00:00:00|None assigned"},
		{"-o jobid,jobidraw,state,elapsedraw,suspended", 4, "5+1|6|SUSPENDED|70|00:00:30 5+1.0|6.0|OUT_OF_MEMORY|5|00:00:00 5+1.1|6.1|SUSPENDED|40|00:00:10"},
		{"-o avecpu,mincpu,mincpunode,mincputask,averss,maxrss,maxrssnode,maxrsstask -j 5+1.0", 4, "00:00:05|00:00:02|c2|1|2M|3M|c2|1"},
		{"-o tresusageintot,tresusageinmaxnode -j 5.0", 4, "cpu=00:00:10,fs/disk=0,mem=4M|cpu=c1,fs/disk=c1,mem=c2"},
		{"-o totalcpu,derivedexitcode", 4, "00:00:10|0:9 00:00:10| 00:00:00|"},
	} {
		o, page := parsed(t, "-P "+c.args), history()
		columns, err := o.columns()
		if err != nil {
			t.Fatal(err)
		}
		var out strings.Builder
		record := &page.Records[c.record]
		err = o.writeRows(accttable.New(&out, columns, o.style), o.viewOf(page, &o.request), record)
		if got := strings.TrimSpace(strings.ReplaceAll(out.String(), "\n", " ")); err != nil || got != c.want {
			t.Errorf("%s: got %q, %v; want %q", c.args, got, err, c.want)
		}
	}
}
