package privatedir

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-hpc/sluice/agent/spawn/spawntest"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheLastRuleForANodeApplies(t *testing.T) {
	rules := []api.PrivateDirs{{BasePath: "/all/%h/%n"}, {Nodes: "n[2-3]", BasePath: "/some"}, {Nodes: "n3"}}
	for node, want := range map[string]string{"n1": "/all/box/n1", "n2": "/some", "n3": ""} {
		if got := RuleFor(rules, node, "box").BasePath; got != want {
			t.Errorf("%s: got %q, want %q", node, got, want)
		}
	}
}

func TestAJobsProcessesShareFoldersThatNobodyElseSees(t *testing.T) {
	spawntest.NeedMounts(t)
	// The base and the spool both lie in the folder that is replaced.
	shared, elsewhere := t.TempDir(), t.TempDir()
	t.Setenv("SHARED", shared)
	t.Setenv("ELSEWHERE", elsewhere)
	spool := filepath.Join(shared, "state", "spool")
	check(t, os.MkdirAll(filepath.Join(spool, "script"), 0o755))
	check(t, os.Mkdir(filepath.Join(elsewhere, "precious"), 0o755))
	rule := api.PrivateDirs{BasePath: filepath.Join(shared, "base"), AutoBasePath: true, Dirs: []string{shared, sharedMemory}}
	run := func(job, script, want string) Set {
		t.Helper()
		s, err := Make(rule, job, []string{spool})
		t.Cleanup(func() { check(t, Remove(s.Home)) })
		check(t, err)
		if got := strings.Join(strings.Fields(spawntest.Start(t, s.Enter, script).Finish()), " "); got != want {
			t.Errorf("%s: got %q, want %q", script, got, want)
		}
		return s
	}

	run("one", `cd $SHARED; echo a >file; echo b >/dev/shm/file; ln -s $ELSEWHERE link; ls state/spool; stat -f -c %T /dev/shm`, "script tmpfs")
	run("two", `ls $SHARED; ls /dev/shm`, "state")
	one := run("one", `cat $SHARED/file /dev/shm/file`, "a b")

	check(t, Remove(one.Home))
	for path, want := range map[string]bool{one.Home: false, shared + "/file": false, spool + "/script": true, elsewhere + "/precious": true} {
		if _, err := os.Stat(path); (err == nil) != want {
			t.Errorf("%s: got %v, want it there: %v", path, err, want)
		}
	}
}

func TestALinkIsNotTakenForAJobsFolder(t *testing.T) {
	base := t.TempDir()
	home := filepath.Join(base, "job")
	check(t, os.Symlink(t.TempDir(), home))
	_, err := Make(api.PrivateDirs{BasePath: base}, "job", nil)
	for _, err := range []error{err, Remove(home)} {
		if err == nil || !strings.Contains(err.Error(), "is not a folder of the agent's") {
			t.Errorf("got %v", err)
		}
	}
	if _, err := Make(api.PrivateDirs{BasePath: base + "/missing"}, "job", nil); err == nil || !strings.Contains(err.Error(), "BasePath") {
		t.Errorf("got %v", err)
	}
}
