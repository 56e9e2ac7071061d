package oci

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-hpc/sluice/schemas/api"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func bundleWith(t *testing.T, config string) string {
	t.Helper()
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, configName), []byte(config), 0o644))
	return dir
}

func TestValuesStayTextInAPattern(t *testing.T) {
	const odd = `a b'"$(echo no);*`
	v := values{words: map[byte]string{'b': odd, 'j': "7"}, command: []string{odd, ""}}
	for pattern, want := range map[string]string{
		`printf '[%%s]' %b`:                "[" + odd + "]",
		`printf '[%%s]' "x%b" 'y%b.%j'`:    "[x" + odd + "][y" + odd + ".7]",
		`A=1 printf '[%%s]' %@`:            "[" + odd + "][]",
		`printf %j; printf '[%%s]' \"%j`:   `7["7]`,
		`printf %j 2>&1 && printf ' %%%%'`: "7 %",
	} {
		argv := v.shell(pattern)
		if got, err := exec.Command(argv[0], argv[1:]...).CombinedOutput(); err != nil || string(got) != want {
			t.Errorf("%s: got %q, %v; want %q", pattern, got, err, want)
		}
	}
}

func TestABundleIsAdaptedToItsTask(t *testing.T) {
	bundle := bundleWith(t, "\uFEFF"+`{"root": {"path": "rootfs"}, "future": 18446744073709551615,
		"process": {"cwd": "/w", "args": ["init"], "terminal": true, "env": ["A=bundle", "B=bundle"]},
		"mounts": [{"source": "data", "options": ["rbind"]}, {"source": "proc", "type": "proc"}],
		"hooks": {"prestart": [], "poststop": []}, "linux": {"cgroupsPath": "/elsewhere"}}`)
	config, err := readConfig(bundle)
	check(t, err)
	_, err = anchor(config, "/b")
	check(t, err)
	edits := changes{command: []string{"app"}, env: []string{"A=job"}, folder: "/spool", mountedAt: "/in", disableHooks: []string{"prestart"}}
	edits.apply(config)
	got, err := json.Marshal(config)
	check(t, err)
	const want = `{"future":18446744073709551615,"hooks":{"poststop":[]},"linux":{},"mounts":[{"options":["rbind"],"source":"/b/data"},` +
		`{"source":"proc","type":"proc"},{"destination":"/in","options":["bind"],"source":"/spool","type":"bind"}],` +
		`"process":{"args":["app"],"cwd":"/w","env":["A=job","B=bundle"],"terminal":false},"root":{"path":"/b/rootfs"}}`
	if diff := cmp.Diff(want, string(got)); diff != "" {
		t.Error(diff)
	}
}

func TestABadBundleIsNamed(t *testing.T) {
	t.Setenv("SLURM_CONTAINER", "")
	for bundle, want := range map[string]string{
		t.TempDir():                       "config.json: no such file",
		bundleWith(t, `{"root": `):        "config.json: unexpected EOF",
		bundleWith(t, `null`):             "has no root.path",
		bundleWith(t, `{"root": "text"}`): "has no root.path",
	} {
		if err := newContainer(&Task{Bundle: bundle, Spool: t.TempDir()}, []string{"true"}).prepare(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// TestMainFollowsOCIConf has shell commands for a runtime. The script tests use a real one.
func TestMainFollowsOCIConf(t *testing.T) {
	t.Setenv("SLURM_CONTAINER", "")
	t.Setenv("KEPT_OUT", "1")
	t.Setenv("ONLY_INSIDE", "1")
	for name, runtime := range map[string]api.OCIRuntime{
		"run": {Run: `test -z "$ONLY_INSIDE" && grep -q ^ONLY_INSIDE= %e && ! grep KEPT_OUT %e %b/config.json && %@`},
		"create and start": {
			Create: `mkfifo %m/go; (read x <%m/go; %@) & echo $! >%m/pid`,
			Query:  `echo "{\"status\": \"stopped\", \"pid\": $(cat %m/pid)}"`, Start: `echo >%m/go`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			runtime.EnvFile, runtime.EnvExclude, runtime.RuntimeEnvExclude = "newline", "^KEPT_", "^ONLY_"
			runtime.Delete = `touch %r.%n.%j.%s.%t`
			task := Task{Runtime: runtime, Bundle: bundleWith(t, `{"root": {"path": "fs"}}`), Spool: t.TempDir(), Node: "n1", Job: 7, Step: "0", Rank: 2}
			if code := Main(task.Args([]string{"sh", "-c", "exit 42"})); code != 42 {
				t.Errorf("got the exit code %d", code)
			}
			_, err := os.Stat(filepath.Join(task.Bundle, "fs.n1.7.0.2"))
			if left, _ := os.ReadDir(task.Spool); err != nil || len(left) > 0 {
				t.Errorf("RunTimeDelete: %v; left in the spool: %v", err, left)
			}
		})
	}
}
