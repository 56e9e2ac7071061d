package agent

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/sluice-hpc/sluice/internal/identity"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

func withSpec(edit func(*api.JobSpec)) option {
	return func(job *api.Job, _ *nodeapi.PayloadReply) { edit(&job.Spec) }
}

func withEnv(env ...string) option {
	return func(_ *api.Job, payload *nodeapi.PayloadReply) { payload.Env = append(payload.Env, env...) }
}

func asUser(user identity.User) option {
	return func(job *api.Job, _ *nodeapi.PayloadReply) {
		job.Owner = api.Owner{User: user.Name, UID: user.UID, GID: user.GID}
	}
}

func otherUser(t *testing.T) identity.User {
	user, err := identity.LookupUser("nobody")
	if os.Geteuid() != 0 || err != nil {
		t.Skip("needs root, and the user nobody")
	}
	return user
}

func TestExitCodesAndSignalsAreReported(t *testing.T) {
	r := startRig(t)
	good, bad, killed := r.submit("echo out; echo err >&2"), r.submit("exit 7"), r.submit("kill -KILL $$")
	r.wantText(r.wantExit(good, api.Exit{}), "out\nerr\n")
	r.wantExit(bad, api.Exit{Code: 7})
	r.wantExit(killed, api.Exit{Signal: 9})
	r.await("registration", func() bool { return r.machine != nil && r.machine.CPUs > 0 && r.machine.Mem > 0 })
}

func TestScriptStartsInACleanProcess(t *testing.T) {
	r := startRig(t)
	job := r.submit(`printf '[%s]' "$@"; echo " ${0##*/} $((SLURM_TASK_PID - $$)) $(umask) $SLUICE_URL"
ls /proc/self/fd | xargs
exec grep -E '^Sig(Blk|Ign)' /proc/self/status`,
		withEnv("SLURM_TASK_PID=1"),
		withSpec(func(s *api.JobSpec) { s.Args, s.Umask = []string{"a b", ""}, 0o027 }))
	// Descriptor 3 is the folder that ls reads.
	r.wantText(r.wantExit(job, api.Exit{}),
		"[a b][] slurm_script 0 0027 here\n0 1 2 3\nSigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\n")
	if info, err := os.Stat(r.path("1.out")); err != nil || info.Mode() != 0o640 {
		t.Errorf("the output file is %v (%v), want mode 0640", info, err)
	}
}

func TestStreamsAndMissingFolders(t *testing.T) {
	r := startRig(t)
	for _, name := range []string{"in", "appended", "truncated"} {
		r.must(os.WriteFile(r.path(name), []byte("old\n"), 0o666))
	}
	const script = "echo out; echo err >&2; cat"
	for _, edit := range []func(*api.JobSpec){
		func(s *api.JobSpec) { s.Input, s.Output, s.Error = "in", "a/b/%j/out", r.path("c/err") },
		func(s *api.JobSpec) { s.Output, s.OpenMode = "appended", "append" },
		func(s *api.JobSpec) { s.Output, s.Error = "truncated", "/dev/stdout" },
	} {
		r.wantExit(r.submit(script, withSpec(edit)), api.Exit{})
	}
	r.wantText(r.read("a/b/1/out")+r.read("c/err"), "out\nold\nerr\n")
	r.wantText(r.read("appended"), "old\nout\nerr\n")
	r.wantText(r.read("truncated"), "out\nerr\n")
	r.await("one fetch for one script", func() bool { return r.fetches == 1 })
}

func TestLaunchProblemsAreExplained(t *testing.T) {
	r := startRig(t)
	job := r.submit("pwd; echo $TMPDIR", withEnv("TMPDIR=/proc/none"),
		withSpec(func(s *api.JobSpec) { s.WorkDir, s.Output = "/no/such", r.path("%j.out") }))
	r.wantText(r.wantExit(job, api.Exit{}),
		"slurmstepd: error: couldn't chdir to `/no/such': No such file or directory: going to /tmp instead\n"+
			"slurmstepd: error: Unable to create TMPDIR [/proc/none]: No such file or directory\n"+
			"slurmstepd: error: Setting TMPDIR to /tmp\n/tmp\n/tmp\n")
	r.wantText(r.wantExit(r.submit("#!/no/such\n"), api.Exit{Code: 2}),
		"slurmstepd: error: execve(): bad interpreter(/no/such): No such file or directory\n")

	for want, change := range map[string]option{
		"open /proc/none/out: No such file": withSpec(func(s *api.JobSpec) { s.Output = "/proc/none/out" }),
		"open /no/input: No such file":      withSpec(func(s *api.JobSpec) { s.Input, s.Output = "/no/input", "why" }),
		"NUL byte":                          withEnv("A=\x00"),
		"look up ghost":                     asUser(identity.User{Name: "ghost", UID: 3999999999}),
	} {
		if os.Geteuid() != 0 && want == "look up ghost" {
			want = "is not root"
		}
		if end := r.awaitEnd(r.submit("true", change)); !strings.Contains(end.Failure, want) || end.Exit.Signal != 53 {
			t.Errorf("got %+v, want a failure with %q", end, want)
		}
	}
	r.wantText(r.read("why"), "slurmstepd: error: open /no/input: No such file or directory\n")

	r.change(func() { job = r.add("echo gone"); delete(r.payloads, job) })
	if end := r.awaitEnd(job); !strings.Contains(end.Failure, "fetch the script") {
		t.Errorf("a job with no script ended with %+v", end)
	}
}

func TestBlockedOpenStallsNobodyElse(t *testing.T) {
	r := startRig(t)
	r.must(syscall.Mkfifo(r.path("fifo"), 0o666))
	r.must(syscall.Mkfifo(r.path("unread"), 0o666))
	reader := r.submit("cat", withSpec(func(s *api.JobSpec) { s.Input = "fifo" }))
	stuck := r.submit("true", withSpec(func(s *api.JobSpec) { s.Output = "unread" }))
	r.awaitStart(stuck)
	// Large scripts make the keeper collect garbage while those two launches wait.
	for i := range 3 {
		r.wantExit(r.submit(fmt.Sprintf("exit %d\n%s", i, strings.Repeat("#", api.MaxScriptBytes-100))), api.Exit{Code: i})
	}
	r.wantExit(r.submit("echo through >fifo"), api.Exit{})
	r.wantText(r.wantExit(reader, api.Exit{}), "through\n")
	r.stop(stuck, nodeapi.StopCancel)
	if end := r.awaitEnd(stuck); !end.Stopped {
		t.Errorf("the blocked job ended with %+v", end)
	}
}

func TestJobHasItsOwnersRightsOnly(t *testing.T) {
	user, r := otherUser(t), startRig(t)
	r.must(os.Mkdir(r.path("private"), 0o770))
	job := r.submit(`id -un; id -G; stat -c '%U %a' "$0" .sub/out`, asUser(user),
		withSpec(func(s *api.JobSpec) { s.Error = ".sub/out" }))
	r.wantText(r.wantExit(job, api.Exit{}), fmt.Sprintf("nobody\n%d\nnobody 700\nnobody 644\n", user.GID))

	r.must(os.Symlink(r.path("private/target"), r.path("link")))
	for _, output := range []string{"private/out", "private/new/out", "link", "/proc/self/mem", fmt.Sprintf("/proc/%d/root%s/x", r.keeperPID(), r.workDir)} {
		end := r.awaitEnd(r.submit("true", asUser(user), withSpec(func(s *api.JobSpec) { s.Output = output })))
		if !strings.Contains(end.Failure, "Permission denied") {
			t.Errorf("output to %s ended with %+v", output, end)
		}
	}
	if made, _ := os.ReadDir(r.path("private")); len(made) > 0 {
		t.Errorf("the job made %v in a folder that is closed to it", made)
	}
	if end := r.awaitEnd(r.submit("true", asUser(identity.User{Name: "nobody", UID: 0}))); end.Failure != "uid 0 is not nobody on n1" {
		t.Errorf("a job with a name and uid that disagree ended with %+v", end)
	}
}

func TestUnprivilegedAgentRunsOnlyItsOwnJobs(t *testing.T) {
	user := otherUser(t)
	t.Parallel()
	r := newRig(t)
	r.stateDir, r.agentUser = r.path("state"), &syscall.Credential{Uid: user.UID, Gid: user.GID}
	r.startAgent()
	r.wantText(r.wantExit(r.submit("id -un", asUser(user)), api.Exit{}), "nobody\n")
	if end := r.awaitEnd(r.submit("id -un")); !strings.Contains(end.Failure, "is not root") {
		t.Errorf("root's job ended with %+v", end)
	}
}

func TestManyScriptsAtOnce(t *testing.T) {
	r := startRig(t)
	const jobs = 200
	r.change(func() {
		for i := range jobs {
			r.add(fmt.Sprintf("exit %d", i))
		}
	})
	for i := range jobs {
		r.wantExit(uint64(i+1), api.Exit{Code: i})
	}
}

// BenchmarkShortJobs keeps 16 empty scripts going on one node, through real NATS.
func BenchmarkShortJobs(b *testing.B) {
	r := newRig(b)
	r.startAgent()
	r.wantExit(r.submit("true"), api.Exit{})
	left, finished := b.N, make(chan struct{})
	next := func() {
		if left > 0 {
			left--
			r.add("true", withSpec(func(s *api.JobSpec) { s.Output = "/dev/null" }))
		} else if len(r.orders) == 0 {
			close(finished)
		}
	}
	b.ResetTimer()
	r.change(func() {
		r.onEnd = next
		for range 16 {
			next()
		}
	})
	<-finished
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "jobs/s")
}
