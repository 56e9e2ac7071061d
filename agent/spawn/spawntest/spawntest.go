// Package spawntest runs shell scripts through plans, for the tests of what adds to a plan.
package spawntest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice-hpc/sluice/agent/spawn"
)

// Shell is a running script.
type Shell struct {
	*os.Process
	t      *testing.T
	output string
}

// Start runs a script in a folder of its own, after the calls that prepare adds. It is killed when the test ends.
func Start(t *testing.T, prepare func(*spawn.Plan), script string) *Shell {
	t.Helper()
	dir := t.TempDir()
	s, plan := &Shell{t: t, output: filepath.Join(dir, "output")}, spawn.New()
	plan.Chdir(dir)
	plan.Open(1, s.output, os.O_WRONLY|os.O_CREATE)
	plan.Dup(1, 2)
	prepare(plan)
	plan.Exec([]string{"/bin/sh"}, []string{"sh", "-c", script}, os.Environ(), "")
	var pid atomic.Int32
	if err := plan.Run(&pid); err != nil {
		t.Fatal(err)
	}
	s.Process, _ = os.FindProcess(int(pid.Load())) // On Unix it always succeeds.
	t.Cleanup(func() { _ = s.Kill() })
	return s
}

// Output returns what the script has printed so far.
func (s *Shell) Output() string {
	text, _ := os.ReadFile(s.output) // The plan has made it.
	return strings.TrimSpace(string(text))
}

// Finish waits for the script, and returns what it printed.
func (s *Shell) Finish() string {
	s.t.Helper()
	if _, err := s.Wait(); err != nil {
		s.t.Fatal(err)
	}
	return s.Output()
}

// CanMount reports whether this process may make mount namespaces, which not even root may in every container.
func CanMount() bool { return exec.Command("unshare", "--mount", "true").Run() == nil }

// NeedMounts skips a test unless CanMount.
func NeedMounts(t *testing.T) {
	t.Helper()
	if !CanMount() {
		t.Skip("needs root, with the right to mount")
	}
}

// Await fails the test unless a condition comes to hold.
func Await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}
