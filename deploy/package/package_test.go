package main

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice-hpc/sluice/deploy/package/pages"
	"github.com/sluice-hpc/sluice/tools/commands"
)

// smallRelease has the real commands, units and documents, and a few bytes for each program.
func smallRelease(t *testing.T) release {
	t.Chdir("../..")
	r := release{
		version: "1.2.0-rc.1", date: time.Unix(1_800_000_000, 0), glibc: "2.34", client: "go.mod", server: "go.mod", engine: "LICENSE",
		commands: pages.Describe(commands.All()), verbs: []pages.Page{{Name: "sluiced up", Summary: "Start."}},
	}
	var unitsErr, documentsErr error
	r.units, unitsErr = readFiles("deploy/systemd/*.service")
	r.documents, documentsErr = readFiles(documents...)
	if err := errors.Join(unitsErr, documentsErr); err != nil {
		t.Fatal(err)
	}
	return r
}

func TestSlurmsNamesStayInTheirOwnFolder(t *testing.T) {
	seen := map[string]bool{}
	for _, e := range smallRelease(t).layout("/usr") {
		if seen[e.path] {
			t.Errorf("%s is listed twice", e.path)
		}
		seen[e.path] = true
		name, _, _ := strings.Cut(strings.TrimPrefix(path.Base(e.path), "_"), ".")
		if slices.Contains(commands.Names(), name) && !strings.HasPrefix(e.path, namesDir+"/") && !strings.HasPrefix(e.path, docDir+"/") {
			t.Errorf("%s could be Slurm's file", e.path)
		}
	}
	for _, name := range commands.Names() {
		if !seen[namesDir+"/bin/"+name] || !seen[manPath("sluice-"+name)] {
			t.Errorf("%s lacks its link or its page", name)
		}
	}
}

func TestTarballUnpacks(t *testing.T) {
	r, dir := smallRelease(t), t.TempDir()
	tarball := filepath.Join(dir, r.tarballName())
	if err := create(tarball, r.writeTarball); err != nil {
		t.Fatal(err)
	}
	tool(t, "tar", "-xzf", tarball, "-C", dir)
	checkTree(t, filepath.Join(dir, r.folderName()), "/usr/local")
}

func TestDpkgReadsThePackage(t *testing.T) {
	r, dir := smallRelease(t), t.TempDir()
	deb := filepath.Join(dir, r.debName())
	if err := create(deb, r.writeDeb); err != nil {
		t.Fatal(err)
	}
	want := "Package: sluice-hpc\nVersion: 1.2.0~rc.1\nDepends: libc6 (>= 2.34)\n"
	if got := tool(t, "dpkg-deb", "--field", deb, "Package", "Version", "Depends"); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	tool(t, "dpkg-deb", "--extract", deb, dir)
	checkTree(t, filepath.Join(dir, "usr"), "/usr")
}

func tool(t *testing.T, name string, args ...string) string {
	t.Helper()
	out, err := exec.Command(name, args...).CombinedOutput()
	if errors.Is(err, exec.ErrNotFound) {
		t.Skipf("%s is not installed", name)
	} else if err != nil {
		t.Fatalf("%s: %v\n%s", name, err, out)
	}
	return string(out)
}

// checkTree follows every link under root, and reads the units for the programs under prefix.
func checkTree(t *testing.T, root, prefix string) {
	t.Helper()
	err := filepath.WalkDir(root, func(name string, _ fs.DirEntry, err error) error {
		_, statErr := os.Stat(name)
		return errors.Join(err, statErr)
	})
	if err != nil {
		t.Error(err)
	}
	if info, err := os.Stat(filepath.Join(root, namesDir, "bin/sbatch")); err != nil || info.Mode()&0o100 == 0 {
		t.Errorf("sbatch cannot be run: %v", err)
	}
	unit, err := os.ReadFile(filepath.Join(root, "lib/systemd/system/sluice-agent.service"))
	if want := "ExecStart=" + prefix + "/bin/sluiced "; err != nil || !strings.Contains(string(unit), want) {
		t.Errorf("the agent's unit lacks %q: %v", want, err)
	}
}
