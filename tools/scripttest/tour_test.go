package scripttest

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/sluice-hpc/sluice/internal/chdb/chdbtest"
	"github.com/sluice-hpc/sluice/internal/clustertest"
)

// TestTour runs the README's first command: no slurm.conf, so the cluster is this machine.
func TestTour(t *testing.T) {
	t.Run("with history", func(t *testing.T) {
		t.Parallel()
		chdbtest.Lib(t)
		runTour(t, nil, `^\d+_3 +count +COMPLETED +0:0 `, `^\d+ +total +COMPLETED +0:0 `)
	})
	t.Run("without an engine", func(t *testing.T) {
		t.Parallel()
		runTour(t, []string{"--clickhouse", "off"}, `only sacct needs ClickHouse`)
	})
}

func runTour(t *testing.T, flags []string, want ...string) {
	args := append([]string{"up", "--state", filepath.Join(clustertest.SharedDir(t), "state")}, flags...)
	cmd := exec.CommandContext(t.Context(), filepath.Join(clustertest.Programs(t), "sluiced"), append(args, "--", "docs/examples/tour.sh")...)
	cmd.Dir, cmd.Env = "../..", clustertest.Environ()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	want = append(want, `_\[0-3%2\] .* \(JobHeldUser\)$`, ` total .* \(Dependency\)$`, `^There are 78498 primes below a million\.$`)
	for _, pattern := range want {
		if !regexp.MustCompile("(?m)" + pattern).Match(out) {
			t.Errorf("nothing matches %s in:\n%s", pattern, out)
		}
	}
}
