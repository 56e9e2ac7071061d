package statedir

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func create(t *testing.T, name string) Dir {
	t.Helper()
	dir := must(Resolve(filepath.Join(t.TempDir(), name)))
	if err := dir.Create(); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestDataIsPrivateAndCommandsAreNot(t *testing.T) {
	dir := create(t, "state")
	program := must(dir.Install([]string{"sbatch"}))
	for path, want := range map[string]os.FileMode{string(dir): 0o755, dir.Bin(): 0o755, dir.Keys(): 0o700, dir.Bus(): 0o700} {
		if got := must(os.Stat(path)).Mode().Perm(); got != want {
			t.Errorf("%s has the mode %v, want %v", path, got, want)
		}
	}
	if target := must(os.Readlink(filepath.Join(dir.Bin(), "sbatch"))); target != program {
		t.Errorf("sbatch leads to %s, want %s", target, program)
	}
}

func TestEnvScriptTakesAnyFolderName(t *testing.T) {
	dir := create(t, "it's $HOME `id` \"x\"")
	must(dir.Announce("nats://127.0.0.1:1"))
	got := must(exec.Command("sh", "-c", `SLUICE_CA=old; . "$0"; printf %s "${PATH%%:*}|$SLUICE_SOCKET|$SLUICE_CA"`, dir.Env()).Output())
	if want := dir.Bin() + "|" + dir.Socket() + "|"; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestSettingsAreKeptAndDamageIsNamed(t *testing.T) {
	dir, want := create(t, "state"), Settings{Conf: "/etc/slurm.conf", BusPort: 4222}
	if err := dir.Save(want); err != nil || must(dir.Settings()) != want {
		t.Fatalf("the settings did not come back: %v", err)
	}
	if err := os.Truncate(dir.settings(), 5); err != nil {
		t.Fatal(err)
	}
	if _, err := dir.Settings(); err == nil || !strings.Contains(err.Error(), dir.settings()) {
		t.Errorf("got %v, want the file's name", err)
	}
}

// The lock is per process, so the test runs itself again to hold it.
func TestTheLockEndsWithItsProcess(t *testing.T) {
	const envHold = "STATEDIR_TEST_HOLD"
	if path := os.Getenv(envHold); path != "" {
		defer must(Dir(path).Lock(t.Context()))() //nolint:errcheck // It is killed first.
		fmt.Println("held")
		must(io.ReadAll(os.Stdin))
		return
	}
	dir := create(t, "state")
	other := exec.CommandContext(t.Context(), os.Args[0], "-test.run="+t.Name())
	other.Env = append(os.Environ(), envHold+"="+string(dir))
	must(other.StdinPipe())
	said := bufio.NewReader(must(other.StdoutPipe()))
	if err := other.Start(); err != nil {
		t.Fatal(err)
	}
	must(said.ReadString('\n'))
	if _, err := dir.Lock(t.Context()); err == nil || !strings.Contains(err.Error(), fmt.Sprint("process ", other.Process.Pid)) {
		t.Errorf("got %v, want the holder's id", err)
	}
	_, _ = other.Process.Kill(), other.Wait()
	if pid := must(dir.Holder()); pid != 0 {
		t.Errorf("process %d holds the folder after its death", pid)
	}
	if err := must(dir.Lock(t.Context()))(); err != nil {
		t.Error(err)
	}
}

// lockWithoutPID takes a lock of the kind for which the kernel names no process, as it does for another machine's.
func lockWithoutPID(t *testing.T, path string, flag int, kind int16) {
	t.Helper()
	file := must(os.OpenFile(path, flag, 0))
	t.Cleanup(func() { _ = file.Close() })
	if err := unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: kind}); err != nil {
		t.Fatal(err)
	}
}

// used returns a folder that has been held and let go.
func used(t *testing.T) Dir {
	t.Helper()
	dir := create(t, "state")
	if err := must(dir.Lock(t.Context()))(); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestOtherUsersCannotHoldTheFolder(t *testing.T) {
	dir := used(t)
	for _, entry := range must(os.ReadDir(string(dir))) {
		if mode := must(entry.Info()).Mode(); mode.IsRegular() && mode&0o044 != 0 {
			lockWithoutPID(t, dir.join(entry.Name()), os.O_RDONLY, unix.F_RDLCK)
		}
	}
	if pid, err := dir.Holder(); pid != 0 || err != nil {
		t.Errorf("the holder is %d, %v; want none", pid, err)
	}
	unlock, err := dir.Lock(t.Context())
	if err == nil {
		err = unlock()
	}
	if err != nil {
		t.Error(err)
	}
}

// A signal to a number below 1 would go to a process group, or to every process.
func TestAHolderThatCannotBeSignalledIsAnError(t *testing.T) {
	dir := used(t)
	lockWithoutPID(t, dir.lockFile(), os.O_RDWR, unix.F_WRLCK)
	if pid, err := dir.Holder(); err == nil || !strings.Contains(err.Error(), "another machine") {
		t.Errorf("the holder is %d, %v; want an error", pid, err)
	}
}
