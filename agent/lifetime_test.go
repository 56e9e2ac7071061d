package agent

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// escape leaves a process with no parent, no environment and a session of its own.
func escape(pidFile string) string {
	return "(env -i setsid sh -c 'echo $$ >" + pidFile + "; exec sleep 300' &)\nuntil [ -s " + pidFile + " ]; do sleep 0.02; done\n"
}

func TestEndOfAJobKillsItsProcessesAndNoOthers(t *testing.T) {
	r := startRig(t)
	neighbour := r.submit(escape("kept") + untilGo)
	kept := r.pidIn(r.path("kept"))
	r.wantExit(r.submit("sleep 300 & echo $! >child\n"+escape("daemon")), api.Exit{})
	if alive(r.pidIn(r.path("child"))) || alive(r.pidIn(r.path("daemon"))) {
		t.Error("a process outlived its job")
	}
	if !alive(kept) {
		t.Error("a running job lost its daemon")
	}
	r.touch("go")
	if r.wantExit(neighbour, api.Exit{}); alive(kept) {
		t.Error("a daemon outlived its job")
	}
}

func TestProcessThatDropsItsMarkDiesWhenTheNodeIsIdle(t *testing.T) {
	r := startRig(t)
	r.wantExit(r.submit("#!/bin/bash\nulimit -Sx hard\n"+escape("stray")), api.Exit{})
	r.awaitGone(r.pidIn(r.path("stray")))
}

func TestStopWarnsThenKills(t *testing.T) {
	r := startRig(t)
	polite := r.submit("trap 'echo cleaned up; exit 0' TERM; echo $$ >polite; kill -STOP $$; while :; do :; done")
	stubborn := r.submit("trap '' TERM\n" + escape("stubborn") + untilGo)
	plain := r.submit("echo $$ >plain; sleep 300")
	r.await("the job to suspend itself", func() bool {
		stat, _ := os.ReadFile("/proc/" + strings.TrimSpace(r.read("polite")) + "/stat")
		return strings.Contains(string(stat), ") T ")
	})
	daemon, _ := r.pidIn(r.path("stubborn")), r.pidIn(r.path("plain"))
	r.stop(polite, nodeapi.StopTimeLimit)
	r.stop(stubborn, nodeapi.StopCancel)
	r.stop(plain, nodeapi.StopRequeue)

	stamp := regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d`)
	output := r.wantExit(polite, api.Exit{}) + r.wantExit(stubborn, api.Exit{Signal: 9}) + r.wantExit(plain, api.Exit{Signal: 15})
	r.wantText(stamp.ReplaceAllString(output, "T"), `slurmstepd: error: *** JOB 1 ON n1 CANCELLED AT T DUE TO TIME LIMIT ***
cleaned up
slurmstepd: error: *** JOB 2 ON n1 CANCELLED AT T ***
slurmstepd: error: *** JOB 3 ON n1 CANCELLED AT T DUE TO JOB REQUEUE ***
`)
	if !r.awaitEnd(polite).Stopped || alive(daemon) {
		t.Errorf("Stopped is %v, and the daemon's life is %v", r.awaitEnd(polite).Stopped, alive(daemon))
	}
}

func TestSignalsArriveOnceAndWhereTheyAreAimed(t *testing.T) {
	r := startRig(t)
	const listener = `for s in HUP USR1 USR2; do trap "echo $s >>$0.log" $s; done; echo $$ >$0.pid; `
	job := r.submit("#!/bin/bash\nsetsid bash -c '" + listener + untilGo + "' child &\nexec bash -c '" + listener + untilGo + "' shell")
	r.pidIn(r.path("child.pid"))
	r.pidIn(r.path("shell.pid"))
	send := func(signal nodeapi.Signal) {
		r.change(func() { r.orders[job].Signals = append(r.orders[job].Signals, signal) })
	}
	send(nodeapi.Signal{Serial: 1, Number: int(syscall.SIGHUP)})
	send(nodeapi.Signal{Serial: 2, Number: int(syscall.SIGUSR1), Batch: true})
	r.await("USR1", func() bool { return r.read("shell.log") != "" })
	r.killAgent()
	r.startAgent()
	send(nodeapi.Signal{Serial: 3, Number: int(syscall.SIGUSR2), Full: true})
	r.await("USR2", func() bool { return strings.Contains(r.read("shell.log"), "USR2") && r.read("child.log") != "" })
	r.touch("go")
	r.awaitEnd(job)
	r.wantText(r.read("shell.log")+"--\n"+r.read("child.log"), "USR1\nUSR2\n--\nUSR2\n")
}

func TestUsageIsTheJobsOwn(t *testing.T) {
	r := startRig(t)
	const mib = 1 << 20
	if usage := r.awaitEnd(r.submit("true")).Usage; usage.MaxRSSBytes == 0 || usage.MaxRSSBytes > 4*mib {
		t.Errorf("an empty script used %d bytes", usage.MaxRSSBytes)
	}
	// Each dd fills its buffer and blocks. They stay for longer than they took, so a sample must fall due.
	pair := r.submit(`#!/bin/bash
exec 3< <(dd if=/dev/zero bs=40M count=1) 4< <(dd if=/dev/zero bs=40M count=1)
head -c1 <&3; head -c1 <&4; sleep $((SECONDS + 3))`)
	brief := r.submit("dd if=/dev/zero of=/dev/null bs=200M count=1")
	orphan := r.submit(`(sh -c 'ulimit -t 1; echo $$ >spinner; while :; do :; done' &)
until [ -s spinner ]; do sleep 0.1; done; while kill -0 $(cat spinner); do sleep 0.2; done`)
	if got := r.awaitEnd(pair).Usage.MaxRSSBytes / mib; got < 80 || got > 100 {
		t.Errorf("two processes of 40 MiB used %d MiB", got)
	}
	if got := r.awaitEnd(brief).Usage.MaxRSSBytes / mib; got < 195 || got > 220 {
		t.Errorf("a brief process of 200 MiB used %d MiB", got)
	}
	if usage := r.awaitEnd(orphan).Usage; usage.UserMicros+usage.SystemMicros < 800_000 {
		t.Errorf("an orphan's second of CPU time counted as %+v", usage)
	}
}

func TestJobsOutliveTheAgent(t *testing.T) {
	r := startRig(t)
	early := r.submit("echo ran; echo $$ >early; " + untilGo + "; exit 3")
	late := r.submit("echo ran; echo $$ >late; until [ -e later ]; do sleep 0.02; done; exit 4")
	earlyPID, _ := r.pidIn(r.path("early")), r.pidIn(r.path("late"))
	r.killAgent()
	r.touch("go")
	r.awaitGone(earlyPID)
	r.startAgent()
	r.wantText(r.wantExit(early, api.Exit{Code: 3}), "ran\n")

	// This time the keeper exits too, and the outcome waits on disk.
	r.killAgent()
	r.touch("later")
	r.awaitGone(r.keeperPID())
	r.startAgent()
	r.wantText(r.wantExit(late, api.Exit{Code: 4}), "ran\n")
}

func TestReportsWaitOutAnOutage(t *testing.T) {
	r := startRig(t)
	r.wantExit(r.submit("echo ran >>log"), api.Exit{})
	// The script is cached, so the job runs while the service hears nothing of it.
	var job uint64
	r.change(func() { r.deaf, job = true, r.add("echo ran >>log") })
	r.await("the job to run", func() bool { return r.read("log") == "ran\nran\n" })
	r.killAgent()
	r.bus.Restart(t)
	r.startAgent()
	r.change(func() { r.deaf = false })
	r.wantExit(job, api.Exit{})
	r.wantText(r.read("log"), "ran\nran\n")
}

func TestOrdersMissedWhileDisconnectedAreFetched(t *testing.T) {
	r := startRig(t)
	r.wantExit(r.submit("true"), api.Exit{})
	r.bus.Stop()
	r.mutex.Lock()
	job := r.add("exit 5")
	r.mutex.Unlock()
	r.bus.Restart(t)
	r.wantExit(job, api.Exit{Code: 5})
}

func TestKilledKeeperLosesItsJobsAndLeavesNothing(t *testing.T) {
	for name, reboot := range map[string]bool{"keeper alone": false, "with the agent": true} {
		t.Run(name, func(t *testing.T) {
			r := startRig(t)
			bystander := exec.Command("sleep", "300")
			r.must(bystander.Start())
			defer func() { _, _ = bystander.Process.Kill(), bystander.Wait() }()
			job := r.submit("echo ran >>log; echo $$ >script\n" + escape("daemon") + untilGo)
			script, daemon := r.pidIn(r.path("script")), r.pidIn(r.path("daemon"))
			if reboot {
				r.killAgent()
			}
			r.must(syscall.Kill(r.keeperPID(), syscall.SIGKILL))
			if reboot {
				r.startAgent()
			}
			if end := r.awaitEnd(job); !end.Lost || alive(script) || alive(daemon) || !alive(bystander.Process.Pid) {
				t.Errorf("got %+v; alive: script %v, daemon %v, bystander %v", end, alive(script), alive(daemon), alive(bystander.Process.Pid))
			}
			r.wantExit(r.submit("true"), api.Exit{})
			r.wantText(r.read("log"), "ran\n")
		})
	}
}

func TestNodeThatCannotStoreAScriptStopsAndDoesNotBlameTheJob(t *testing.T) {
	r := startRig(t)
	folder := filepath.Dir(strings.TrimSpace(r.wantExit(r.submit("echo $0"), api.Exit{})))
	r.must(os.Remove(folder))
	r.must(os.WriteFile(folder, nil, 0o600))
	job := r.submit("true")
	if err := r.agent.Wait(); err == nil {
		t.Error("the agent ended without an error")
	}
	r.startAgent()
	if end := r.awaitEnd(job); !end.Lost {
		t.Errorf("got %+v", end)
	}
}

func TestUnlistedRunIsKilled(t *testing.T) {
	r := startRig(t)
	job := r.submit("echo $$ >script; exec sleep 300")
	r.pidIn(r.path("script"))
	r.change(func() { delete(r.orders, job) })
	if output := r.wantExit(job, api.Exit{Signal: 15}); !strings.Contains(output, "DUE TO NODE FAILURE") {
		t.Errorf("the job's output is %q", output)
	}
}

func TestSecondAgentIsRefused(t *testing.T) {
	r := startRig(t)
	r.wantExit(r.submit("true"), api.Exit{})
	err := Run(t.Context(), Options{Node: nodeName, StateDir: r.stateDir, Conn: r.conn, KeeperCommand: []string{"false"}})
	if err == nil || !strings.Contains(err.Error(), "another agent") {
		t.Errorf("got %v", err)
	}
}
