package examples_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/sluice-hpc/sluice/internal/clustertest"
)

// Both examples print this.
const transcript = `sweep-0 COMPLETED exit 0
sweep-1 FAILED exit 1
sweep-2 FAILED exit 2
held PENDING JobHeldUser
cancelled 1`

func TestGoExample(t *testing.T) {
	t.Parallel()
	cluster := clustertest.Start(t, clustertest.Options{})
	if got := cluster.Run("go", "run", "./go"); got != transcript {
		t.Errorf("the example printed:\n%s", got)
	}
}

func TestNodeExample(t *testing.T) {
	t.Parallel()
	example := installNodeExample(t)
	cluster := clustertest.Start(t, clustertest.Options{})
	if got := cluster.Run("sh", "-c", `exec env $(scontrol token) timeout 120 node "$0"`, example); got != transcript {
		t.Errorf("the example printed:\n%s", got)
	}
}

// installNodeExample works on a copy, to leave the checkout as it was.
func installNodeExample(t *testing.T) (script string) {
	t.Helper()
	if _, err := exec.LookPath("npm"); err != nil {
		t.Skip("needs npm, to install the NATS client")
	}
	dir := t.TempDir()
	for _, name := range []string{"example.js", "package.json", "package-lock.json"} {
		text, err := os.ReadFile(filepath.Join("node", name))
		if err := errors.Join(err, os.WriteFile(filepath.Join(dir, name), text, 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	install := exec.CommandContext(t.Context(), "npm", "ci", "--omit=dev", "--ignore-scripts", "--prefer-offline", "--no-audit", "--fetch-retries=0")
	install.Dir = dir
	if out, err := install.CombinedOutput(); err != nil {
		if cause := regexp.MustCompile(`ENOTFOUND|EAI_AGAIN|ECONNREFUSED|ENETUNREACH|ETIMEDOUT`).Find(out); cause != nil {
			t.Skipf("needs npm's registry, to install the NATS client: %s", cause)
		}
		t.Fatalf("npm ci: %v\n%s", err, out)
	}
	return filepath.Join(dir, "example.js")
}
