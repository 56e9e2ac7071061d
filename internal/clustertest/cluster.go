// Package clustertest runs a real cluster for a test, through the programs that users run.
package clustertest

import (
	"bytes"
	"cmp"
	"context"
	_ "embed" // For DefaultConf.
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sluice-hpc/sluice/internal/chdb/chdbtest"
)

// DefaultConf has the nodes n1 to n4 with 4 CPUs each, and the partitions main and short.
//
//go:embed slurm.conf
var DefaultConf string

// commandTimeout is generous, since many clusters may be starting on a few cores.
const commandTimeout = 5 * time.Minute

// Options say what cluster to start.
type Options struct {
	// ConfPath names a slurm.conf. Without it, the cluster has DefaultConf.
	ConfPath string
	// ClickHouse starts the engine that sacct needs, which takes longer. If there is none to be
	// had, the test is skipped.
	ClickHouse bool
	// Env is added to the environment of the servers and agents.
	Env []string
}

// Cluster is a running cluster. Its methods fail the test if they fail.
type Cluster struct {
	// Dir is the state folder.
	Dir string

	t       testing.TB
	options Options
	env     []string
	running bool
	closed  bool
}

// Start starts a cluster, and closes it when the test ends.
func Start(t testing.TB, options Options) *Cluster {
	t.Helper()
	if options.ClickHouse {
		chdbtest.Lib(t)
	}
	root := SharedDir(t)
	if options.ConfPath == "" {
		options.ConfPath = filepath.Join(root, "slurm.conf")
		check(t, os.WriteFile(options.ConfPath, []byte(DefaultConf), 0o644))
	}
	c := &Cluster{Dir: filepath.Join(root, "state"), t: t, options: options}
	t.Cleanup(c.Close)
	c.Up()
	return c
}

// SharedDir returns a temporary folder that other users can enter, with a path short enough for
// sockets. t.TempDir is neither.
func SharedDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "sluice-") //nolint:usetesting // See above.
	check(t, err)
	t.Cleanup(func() { check(t, os.RemoveAll(dir)) })
	check(t, os.Chmod(dir, 0o755))
	return dir
}

// Environ is this process's environment, without what would point a command at another cluster or
// change its options.
func Environ() []string {
	prefixes := []string{"SLUICE_", "SLURM", "SBATCH_", "SQUEUE_", "SINFO_", "SACCT_", "SCANCEL_", "SCONTROL_"}
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
	})
}

// Up starts the cluster again after Crash or Down, and returns once its nodes are ready.
func (c *Cluster) Up() {
	c.t.Helper()
	args := []string{"up", "--detach", "--state", c.Dir, "--conf", c.options.ConfPath}
	if !c.options.ClickHouse {
		args = append(args, "--clickhouse", "off")
	}
	c.sluiced(args...)
	c.running = true

	source := exec.Command("sh", "-c", `. "$0" && exec env -0`, filepath.Join(c.Dir, "env.sh"))
	source.Env = []string{"PATH=" + Programs(c.t) + ":" + os.Getenv("PATH")}
	c.env = slices.DeleteFunc(strings.Split(c.output(source), "\x00"), func(variable string) bool {
		return !strings.HasPrefix(variable, "PATH=") && !strings.HasPrefix(variable, "SLU")
	})
}

// Down stops the cluster in good order, as "sluiced down" does.
func (c *Cluster) Down() {
	c.t.Helper()
	c.sluiced("down", "--state", c.Dir)
	c.running = false
}

// Crash kills the process that holds the services with SIGKILL, and waits until it has gone.
func (c *Cluster) Crash() {
	c.t.Helper()
	text, err := os.ReadFile(filepath.Join(c.Dir, "sluiced.pid"))
	check(c.t, err)
	pid, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 31)
	if err != nil || pid < 2 {
		c.t.Fatalf("sluiced.pid holds %q", text)
	}
	check(c.t, syscall.Kill(int(pid), syscall.SIGKILL))
	c.running = false
	for deadline := time.Now().Add(commandTimeout); alive(pid); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.t.Fatalf("process %d outlived SIGKILL", pid)
		}
	}
}

// alive counts a zombie as gone, since not every container has an init that reaps. Its files are
// closed only once its other threads have gone too.
func alive(pid uint64) bool {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return err == nil && (!bytes.Contains(status, []byte("State:\tZ")) || !bytes.Contains(status, []byte("Threads:\t1\n")))
}

// Close cancels all jobs and stops the cluster. If the test has failed, it shows the cluster's logs.
func (c *Cluster) Close() {
	c.t.Helper()
	if c.closed {
		return
	}
	c.closed = true
	defer c.showLogs()
	// Jobs outlive the services, and only the services can cancel them.
	if !c.running && c.env != nil {
		c.Up()
	}
	if c.running {
		c.sluiced("down", "--cancel", "--state", c.Dir)
	}
}

func (c *Cluster) showLogs() {
	const tailBytes = 8 << 10
	if !c.t.Failed() {
		return
	}
	for _, pattern := range []string{"*.log", "*/*.log"} {
		paths, _ := filepath.Glob(filepath.Join(c.Dir, pattern))
		for _, path := range paths {
			if text, err := os.ReadFile(path); err == nil && len(text) > 0 {
				c.t.Logf("the end of %s:\n%s", path, text[max(0, len(text)-tailBytes):])
			}
		}
	}
}

// ConfPath names the cluster's slurm.conf.
func (c *Cluster) ConfPath() string { return c.options.ConfPath }

// Env is what the cluster's env.sh sets, as NAME=value. Its PATH also has sluice and sluiced.
func (c *Cluster) Env() []string { return slices.Clone(c.env) }

// Getenv returns a variable of Env, such as SLUICE_URL.
func (c *Cluster) Getenv(name string) string {
	for _, variable := range c.env {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value
		}
	}
	return ""
}

// Command prepares one of the cluster's commands, or any other program, to run in its environment.
func (c *Cluster) Command(name string, args ...string) *exec.Cmd {
	own := filepath.Join(c.Dir, "bin", name)
	if _, err := os.Stat(own); errors.Is(err, fs.ErrNotExist) {
		own = ""
	}
	cmd := exec.CommandContext(c.t.Context(), cmp.Or(own, name), args...)
	cmd.Env = append(Environ(), c.env...)
	return cmd
}

// Run runs a command that must succeed, and returns its output without the last newline.
func (c *Cluster) Run(name string, args ...string) string {
	c.t.Helper()
	return strings.TrimSuffix(c.output(c.Command(name, args...)), "\n")
}

func (c *Cluster) sluiced(args ...string) {
	c.t.Helper()
	program := filepath.Join(Programs(c.t), "sluiced")
	// The test's own context is cancelled before its cleanup runs.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(c.t.Context()), commandTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(Environ(), c.options.Env...)
	c.output(cmd)
}

func (c *Cluster) output(cmd *exec.Cmd) string {
	c.t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, 10*time.Second
	if err := cmd.Run(); err != nil {
		c.t.Fatalf("%s: %v\n%s%s", cmd, err, &stdout, &stderr)
	}
	return stdout.String()
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
