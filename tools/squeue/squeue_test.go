package squeue

import (
	"bufio"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-hpc/sluice/internal/cli/clitest"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const now = 1_800_000_000

func pendingJob(id uint64, name string) api.Job {
	return api.Job{
		JobID: id, Owner: api.Owner{User: "ann"}, State: api.Pending, Reason: "Priority", Priority: 10,
		Partition: "batch", Nodes: 1, CPUs: 1, SubmitTime: now - 100,
		Spec: api.JobSpec{Name: name, Partitions: []string{"batch"}, TimeLimit: 60, WorkDir: "/w", Resources: api.Resources{MemPerCPU: 2048}},
	}
}

func queue() []api.Job {
	running := pendingJob(12, "sweep")
	running.State, running.Reason, running.StartTime, running.EndTime = api.Running, "", now-65, now+3535
	running.NodeList, running.Shares = "n[9-10]", []api.Share{{Node: "n9", CPUs: 1}, {Node: "n10", CPUs: 1}}
	running.Steps = []api.Step{
		{StepID: "1", NodeList: "n10", Tasks: 2, StartTime: now - 30, SuspendedSeconds: 5, Spec: &api.StepSpec{TimeLimit: 5}},
		{StepID: api.BatchStep, NodeList: "n9", Tasks: 1, StartTime: now - 65},
	}
	running.Array = &api.ArrayPart{JobID: 9, Task: new(uint32(1))}
	rest := pendingJob(9, "sweep")
	rest.Array = &api.ArrayPart{JobID: 9, Tasks: "2,4,10", Throttle: 1}
	either := pendingJob(10, "either")
	either.Owner.User, either.Partition, either.Spec.Partitions = "bob", "batch,low", []string{"batch", "low"}
	either.AssociationID, either.Spec.Resources.Switches, either.Spec.SwitchWait = 7, 2, 90
	either.Spec.TimeLimit, either.Spec.Output = api.Unlimited, "%x.log"
	urgent := pendingJob(11, "urgent")
	urgent.Priority, urgent.StartTime = 99, now+60
	return []api.Job{rest, either, urgent, running}
}

// listJobs prints jobs as if the server had sent them.
func listJobs(session *clitest.Session, jobs []api.Job) string {
	l, err := newLister(session.Env)
	if err == nil {
		for i := range jobs {
			if !l.steps {
				jobs[i].Steps = nil
			}
		}
		sheet := newSheet(l.layout, l.order, l.array)
		l.view.now = now
		for page := range slices.Chunk(jobs, max(3, len(jobs)/10)) {
			sheet.add(l.rows(&api.JobsReply{Jobs: page}, "ann"))
		}
		err = l.printSheet(session.Env, sheet)
	}
	if err != nil {
		return session.Output() + err.Error()
	}
	return session.Output()
}

func TestListings(t *testing.T) {
	for line, want := range map[string]string{
		"-ho%i":                        "11 9_[2,4,10%1] 9_1 10",
		"-ho%i -Si":                    "9_1 9_[2,4,10%1] 10 11",
		"-hro%i/%A/%K":                 "11/11/N/A 9_2/9/2 9_4/9/4 9_10/9/10 9_1/12/1 10/10/N/A",
		"SLURM_BITSTR_LEN=6 -ho%K -Si": "1 2,...%1 N/A N/A",
		"-hPo%i/%P --notme":            "10/batch 10/low",
		"-hPo%i/%P --notme -plow":      "10/low",
		"-ho%M/%L/%l -SL,i":            "1:05/58:55/1:00:00 0:00/1:00:00/1:00:00 0:00/1:00:00/1:00:00 0:00/UNLIMITED/UNLIMITED",
		"-ho%R/%B -SN":                 "n[9-10]/n9 (Priority)/n/a (Priority)/n/a (Priority)/n/a",
		"--start -ho%i":                "9_1 11 9_[2,4,10%1] 10",
		"-hOassocid:/,reqswitch:/,wait4switch: --notme": "7/2/1:30",
		"-ho%m --notme":                     "2G",
		"-ho%m --notme --noconvert":         "2048M",
		"-hOstderr --notme":                 "/w/%x.log",
		"-hOstderr --notme --expand":        "/w/either.log",
		"-h -s 9_1.batch -o%i/%N":           "9_1.batch/n9",
		"-hs -o%i/%N/%A/%M/%l":              "9_1.1/n10/2/0:25/5:00 9_1.batch/n9/1/1:05/UNLIMITED",
		"-h -s 9_1.0":                       "",
		"--only-job-state --notme":          "JOBID ST 10 PD",
		"SQUEUE_FORMAT=%j --notme":          "NAME either",
		"SQUEUE_FORMAT=%j -Ojobid --notme":  "JOBID 10",
		"SQUEUE_FORMAT=%j -h --only --notm": "10 PD",
		"-o%j%! --notme":                    "squeue: error: Invalid job format specification: ! NAME%! either%!",
		"-o%j -Oname":                       "-O (--Format) is incompatible with -o (--format)",
		"-l -o%j":                           "squeue: fatal: Options -o(--format) and -l(--long) are mutually exclusive. Please remove one and retry.",
		"-j 9,x":                            "Invalid job id: x",
		"-s9":                               "Invalid job_step id: 9",
		"-S!":                               "Invalid sort specification: !",
	} {
		got := listJobs(clitest.New("squeue", strings.Fields(line)...), queue())
		if got = strings.Join(strings.Fields(got), " "); got != want {
			t.Errorf("squeue %s\n got %q\nwant %q", line, got, want)
		}
	}
}

func TestEmptyListsMatchNothing(t *testing.T) {
	for _, args := range [][]string{
		{"-A", ""}, {"-L", ""}, {"-n", ""}, {"-p", ""}, {"-q", ""}, {"-R", ""}, {"-u", ""}, {"-w", ""}, {"-t", ""}, {"-t,"},
		{"-j", ""}, {"-j,"}, {"--jobs="}, {"-s", ""}, {"--steps="}, {"-s", "--jobs="},
	} {
		if got := listJobs(clitest.New("squeue", append(args, "-h")...), queue()); got != "" {
			t.Errorf("squeue %q printed %q", args, got)
		}
	}
	for _, line := range []string{"-j", "-s", "--user= --me", "--name= -nsweep", "--jobs= -j9", "SQUEUE_USERS= SQUEUE_STATES="} {
		if got := listJobs(clitest.New("squeue", strings.Fields(line+" -ho%i")...), queue()); !strings.Contains(got, "9_1") {
			t.Errorf("squeue %s printed %q", line, got)
		}
	}
}

func TestEveryFieldPrintsEveryJob(t *testing.T) {
	v := &view{}
	for option, all := range map[string]fields{"--all": v.jobFields(), "--steps": v.stepFields()} {
		rows := map[string]int{"--all": len(queue()), "--steps": 2}[option]
		for _, f := range all {
			got := listJobs(clitest.New("squeue", option, "-O", f.Names[0]+":|"), queue())
			if !strings.HasPrefix(got, f.Header+"|\n") || strings.Count(got, "|\n") != 1+rows {
				t.Errorf("squeue %s -O %s printed %q", option, f.Names[0], got)
			}
		}
		if got := listJobs(clitest.New("squeue", option, "-o%all"), queue()); strings.Contains(got, "Invalid") {
			t.Errorf("squeue %s -o %%all printed %q", option, got)
		}
	}
}

func benchmark(b *testing.B, jobs []api.Job, args ...string) {
	b.ReportAllocs()
	for b.Loop() {
		session := clitest.New("squeue", args...)
		session.Stdout = bufio.NewWriter(io.Discard)
		if message := listJobs(session, jobs); message != "" {
			b.Fatal(message)
		}
	}
}

func Benchmark20000Jobs(b *testing.B) {
	jobs := make([]api.Job, 20_000)
	for i := range jobs {
		jobs[i] = pendingJob(uint64(100_000+i), "job")
		jobs[i].Priority = int64(i * 7919 % 1000)
	}
	benchmark(b, jobs)
}

func BenchmarkMillionTasks(b *testing.B) {
	array := pendingJob(1, "sweep")
	array.Array = &api.ArrayPart{JobID: 1, Tasks: "0-999999"}
	benchmark(b, []api.Job{array}, "--array")
}
