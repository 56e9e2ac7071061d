package pmi_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sluice-hpc/sluice/internal/clustertest"
)

func TestAReductionAcrossNetworkNamespaces(t *testing.T) {
	for _, tool := range []string{"mpicc.mpich", "mpirun.mpich", "mpicc.openmpi", "mpirun.openmpi", "ip", "unshare", "nsenter"} {
		if _, err := exec.LookPath(tool); err != nil {
			t.Skipf("needs %s", tool)
		}
	}
	sandbox := []string{"unshare", "--pid", "--kill-child", "--mount-proc", "--net", "--uts"}
	if err := exec.Command(sandbox[0], append(sandbox[1:], "true")...).Run(); err != nil {
		t.Skipf("needs root, with the right to make namespaces: %v", err)
	}
	dir := workFolder(t)
	runtime.LockOSThread() // Pdeathsig follows the thread.
	defer runtime.UnlockOSThread()
	for _, argv := range [][]string{
		{"mpicc.mpich", "-o", "sum.mpich", "sum.c"},
		{"mpicc.openmpi", "-o", "sum.openmpi", "sum.c"},
		append(sandbox, "bash", "namespaces.sh", clustertest.Programs(t)),
	} {
		cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
		cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir}
		cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", cmd, err, out)
		}
	}

	const block = "0 on n1: 30, of which 5 here; 1 on n1: 30, of which 5 here; 2 on n2: 30, of which 25 here; 3 on n2: 30, of which 25 here; exit 0"
	for name, want := range map[string]string{
		"srun": block, "mpich": block, "openmpi": block,
		"cyclic": "0 on n1: 30, of which 10 here; 1 on n2: 30, of which 20 here; 2 on n1: 30, of which 10 here; 3 on n2: 30, of which 20 here; exit 0",
		"abort":  "exit 137",
	} {
		out, err := os.ReadFile(filepath.Join(dir, name+".out"))
		lines := strings.Split(strings.TrimSpace(string(out)), "\n")
		if name == "abort" { // The other ranks' library may complain of the one that has gone before they are killed.
			lines = slices.DeleteFunc(lines, func(line string) bool { return strings.Contains(line, "UCX  ERROR") })
		}
		if slices.Sort(lines); err != nil || strings.Join(lines, "; ") != want {
			t.Errorf("%s: got %q, %v; want %q", name, lines, err, want)
		}
	}
}

// workFolder has a copy of testdata, and a path short enough for sockets. A failure shows its logs.
func workFolder(t *testing.T) string {
	dir, err := os.MkdirTemp("", "sluice-mpi-") //nolint:usetesting // t.TempDir's path is too long.
	if err == nil {
		err = os.CopyFS(dir, os.DirFS("testdata"))
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if logs, _ := filepath.Glob(dir + "/*.log"); t.Failed() {
			for _, log := range logs {
				text, _ := os.ReadFile(log)
				t.Logf("%s:\n%s", filepath.Base(log), text)
			}
		}
		_ = os.RemoveAll(dir)
	})
	return dir
}
