package stepclient_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/sluice-hpc/sluice/internal/clustertest"
)

// TestFaults uses srun itself. Its stories wait for timeouts, so they run side by side on nodes of their own.
func TestFaults(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t, "SlurmdTimeout=10\n")
	alone, guest := startSrun(t, cluster, "-w", "n1"), startSrun(t, cluster, "--jobid", startBatchJob(t, cluster))
	check(t, alone.Process.Kill())
	check(t, guest.Process.Kill())

	t.Run("a keeper that dies ends the step", func(t *testing.T) {
		s := startSrun(t, cluster, "-w", "n2,n3")
		keeper := must(os.ReadFile(filepath.Join(cluster.Dir, "nodes", "n3", "keeper", "pid")))
		check(t, syscall.Kill(must(strconv.Atoi(strings.TrimSpace(string(keeper)))), syscall.SIGKILL))
		s.expectFailureOf(t, "n3")
		s.expectNoTasks(t)
	})
	t.Run("a node that falls silent ends the step", func(t *testing.T) {
		s := startSrun(t, cluster, "-w", "n2,n4")
		// The cluster stops the agent of a node that is no longer on this machine.
		setHost := func(from, to string) {
			conf := string(must(os.ReadFile(cluster.ConfPath())))
			check(t, os.WriteFile(cluster.ConfPath(), []byte(strings.Replace(conf, from, to, 1)), 0o644))
			cluster.Run("scontrol", "reconfigure")
		}
		const here, away = "NodeName=n[3-4] ", "NodeName=n[3-4] NodeHostname=away[3-4].invalid "
		setHost(here, away)
		s.expectFailureOf(t, "n4")
		setHost(away, here)
		s.expectNoTasks(t)
	})
	t.Run("a killed srun leaves no tasks and no allocation of its own", func(t *testing.T) {
		alone.expectNoTasks(t)
		eventually(t, "the job to end", func() bool { return !strings.Contains(cluster.Run("squeue", "-h", "-o", "<%i>"), "<"+alone.job+">") })
	})
	t.Run("a killed srun leaves no tasks in another's allocation, which goes on", func(t *testing.T) {
		guest.expectNoTasks(t)
		expect(t, "the next step's output", cluster.Run("srun", "--jobid", guest.job, "echo", "next"), "next")
	})
}

func startBatchJob(t *testing.T, cluster *clustertest.Cluster) (id string) {
	id = cluster.Run("sbatch", "--parsable", "-w", "n1", "-D", "/", "-o", os.DevNull, "--wrap", "sleep 600")
	eventually(t, "the job to run", func() bool { return cluster.Run("squeue", "-h", "-j", id, "-o", "%t") == "R" })
	return id
}

// runningSrun has a task on each node, which prints without end.
type runningSrun struct {
	*exec.Cmd
	job    string
	tasks  []int
	stderr strings.Builder
}

func startSrun(t *testing.T, cluster *clustertest.Cluster, option, value string) *runningSrun {
	t.Helper()
	const task = `echo $SLURM_JOB_ID $$; while sleep 0.2; do echo; done`
	s := &runningSrun{Cmd: cluster.Command("srun", option, value, "sh", "-c", task)}
	s.Stderr = &s.stderr
	output := bufio.NewReader(must(s.StdoutPipe()))
	check(t, s.Start())
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	context.AfterFunc(ctx, func() { _ = s.Process.Kill() })
	t.Cleanup(func() { cancel(); _ = s.Wait() })
	for range strings.Count(value, ",") + 1 {
		var pid int
		must(fmt.Sscan(awaitLine(t, output, " "), &s.job, &pid))
		s.tasks = append(s.tasks, pid)
	}
	go func() { _, _ = io.Copy(io.Discard, output) }()
	return s
}

func (s *runningSrun) expectFailureOf(t *testing.T, node string) {
	t.Helper()
	_ = s.Wait() // The state says more.
	if s.ProcessState.ExitCode() <= 0 || !strings.Contains(s.stderr.String(), "Node failure on "+node) {
		t.Errorf("srun ended with %v, and said:\n%s", s.ProcessState, &s.stderr)
	}
}

func (s *runningSrun) expectNoTasks(t *testing.T) {
	t.Helper()
	for _, pid := range s.tasks {
		eventually(t, "a task to end", func() bool { return processState(pid) == "" || processState(pid) == "Z" })
	}
}
