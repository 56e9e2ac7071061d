package deploy_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sluice-hpc/sluice/internal/clustertest"
)

func TestSystemdUnits(t *testing.T) {
	programs, dir := clustertest.Programs(t), t.TempDir()
	var units []string
	for _, path := range must(filepath.Glob("systemd/*.service")) {
		text := strings.ReplaceAll(string(must(os.ReadFile(path))), "/usr/local/bin", programs)
		units = append(units, filepath.Join(dir, filepath.Base(path)))
		check(t, os.WriteFile(units[len(units)-1], []byte(text), 0o644))

		// Options are read in order, so one that sluiced does not know fails before --help.
		line := regexp.MustCompile(`(?m)^ExecStart=(.*)`).FindStringSubmatch(text)[1]
		words := strings.Fields(strings.ReplaceAll(line, "%i", "1") + " --help")
		if out, err := exec.Command(words[0], words[1:]...).CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", path, err, out)
		}
	}
	if _, err := exec.LookPath("systemd-analyze"); err != nil {
		t.Skip("systemd-analyze is not installed, so only the units' commands were checked")
	}
	out, err := exec.Command("systemd-analyze", append([]string{"verify"}, units...)...).CombinedOutput()
	if err != nil || strings.Contains(string(out), "sluice") {
		t.Errorf("systemd-analyze verify: %v\n%s", err, out)
	}
}
