// Package footprint_test measures what an agent takes from its node.
package footprint_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sluice-hpc/sluice/agent/gpu/gputest"
	"github.com/sluice-hpc/sluice/internal/clustertest"
)

const (
	gpus = 8
	span = 30 * time.Second
	conf = `SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
KillWait=1
NodeName=g1 NodeHostname=localhost CPUs=8 Gres=gpu:a100:8
PartitionName=main Nodes=ALL Default=YES
`
)

// site is a cluster on loopback whose agent is a process of its own.
type site struct {
	*testing.B
	dir, sluiced string
}

func (s site) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s site) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = s.dir, clustertest.Environ()
	return cmd
}

func (s site) start(env []string, args ...string) (pid int) {
	cmd := s.command(s.sluiced, args...)
	cmd.Env = append(cmd.Env, env...)
	s.check(cmd.Start())
	s.Cleanup(func() { _ = cmd.Process.Signal(syscall.SIGTERM); _ = cmd.Wait() })
	return cmd.Process.Pid
}

// await repeats a user's command until it succeeds with so many lines of output.
func (s site) await(lines int, name string, args ...string) {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		output, err := s.command(filepath.Join(s.dir, "login/bin", name), args...).CombinedOutput()
		if err == nil && strings.Count(string(output), "\n") == lines {
			return
		}
		if time.Now().After(deadline) {
			s.Fatalf("%s %q: %v\n%s", name, args, err, output)
		}
	}
}

func (s site) deploy() (agent int) {
	port, err := net.Listen("tcp", "127.0.0.1:0")
	s.check(err)
	s.check(port.Close())
	s.check(os.WriteFile(filepath.Join(s.dir, "slurm.conf"), []byte(conf), 0o600))
	s.check(os.WriteFile(filepath.Join(s.dir, "count"), fmt.Appendln(nil, gpus), 0o600))
	s.check(s.command(s.sluiced, "init", "--out", "keys", "--bus", port.Addr().String()).Run())
	s.check(s.command(s.sluiced, "credential", "--from", "keys", "--node", "g1", "--out", "g1.cred").Run())
	s.check(s.command(s.sluiced, "credential", "--from", "keys", "--login", "login", "--out", "login.cred").Run())
	s.start(nil, "bus", "--cred", "keys/server.cred", "--state", "bus", "--index", "1")
	s.start(nil, "serve", "--cred", "keys/server.cred", "--conf", "slurm.conf", "all")
	s.start(nil, "login", "--cred", "login.cred", "--state", "login")
	return s.start(gputest.StandIn(s, s.dir), "agent", "--cred", "g1.cred", "--state", "agent")
}

// threads returns a file of each thread of a process, joined.
func (s site) threads(pid int, name string) (texts []string) {
	paths, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/%s", pid, name))
	s.check(err)
	for _, path := range paths {
		data, _ := os.ReadFile(path) // A thread may have ended.
		texts = append(texts, string(data))
	}
	return texts
}

// withKeeper is the agent and its child, which holds the jobs.
func (s site) withKeeper(agent int) []int {
	pids := []int{agent}
	for _, word := range strings.Fields(strings.Join(s.threads(agent, "children"), " ")) {
		pid, err := strconv.Atoi(word)
		s.check(err)
		pids = append(pids, pid)
	}
	return pids
}

func (s site) cpuTime(pids []int) (total time.Duration) {
	for _, pid := range pids {
		for _, text := range s.threads(pid, "schedstat") {
			var nanos int64
			_, _ = fmt.Sscan(text, &nanos) // Likewise.
			total += time.Duration(nanos)
		}
	}
	return total
}

func (s site) megabytes(field string, pids ...int) (total float64) {
	for _, pid := range pids {
		_, rest, _ := strings.Cut(s.threads(pid, "smaps_rollup")[0], "\n"+field+":")
		var kibibytes float64
		_, err := fmt.Sscan(rest, &kibibytes)
		s.check(err)
		total += kibibytes * 1024 / 1e6
	}
	return total
}

// BenchmarkAgent watches an agent with 8 GPUs, and a job on each, at the default interval of samples.
func BenchmarkAgent(b *testing.B) {
	s := site{b, b.TempDir(), filepath.Join(clustertest.Programs(b), "sluiced")}
	agent := s.deploy()
	s.await(1, "sbatch", "--gpus=1", fmt.Sprint("--array=1-", gpus), "--wrap", "sleep 3600")
	defer s.await(0, "squeue", "-h")
	defer s.await(0, "scancel", "1")
	s.await(gpus, "squeue", "-h", "-tR")
	s.await(gpus, "sstat", "-nP", "-o", "JobID", "-j", "1_1.batch,1_2.batch,1_3.batch,1_4.batch,1_5.batch,1_6.batch,1_7.batch,1_8.batch")
	pids := s.withKeeper(agent)
	before := s.cpuTime(pids)
	for b.Loop() {
		time.Sleep(span)
	}
	b.ReportMetric(100*float64(s.cpuTime(pids)-before)/float64(b.Elapsed()), "%core")
	b.ReportMetric(s.megabytes("Rss", agent), "agent-MB")
	b.ReportMetric(s.megabytes("Rss", agent)+s.megabytes("Anonymous", pids[1:]...), "with-keeper-MB")
	b.ReportMetric(float64(len(pids)), "processes")
}
