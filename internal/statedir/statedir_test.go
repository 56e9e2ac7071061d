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
