package clustertest

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// Programs returns a folder that holds sluice and sluiced, built from this checkout, and that
// every user can read.
func Programs(t testing.TB) string {
	t.Helper()
	dir, err := build()
	if err != nil {
		t.Fatalf("build the programs: %v", err)
	}
	return dir
}

// build uses the same folder on every run, since go build then links only what has changed.
var build = sync.OnceValues(func() (string, error) {
	if dir := os.Getenv("SLUICE_TEST_PROGRAMS"); dir != "" {
		return dir, nil // They were built for a machine that has no Go.
	}
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("find the module: %w", err)
	}
	root := filepath.Dir(strings.TrimSpace(string(goMod)))
	if err := dependOnSources(root); err != nil {
		return "", err
	}
	checkout := sha256.Sum256([]byte(root))
	dir := filepath.Join(os.TempDir(), fmt.Sprintf("sluice-test-%d-%x", os.Getuid(), checkout[:4]))
	lock, err := lockOwnDir(dir)
	if err != nil {
		return "", err
	}
	defer lock.Close() //nolint:errcheck // Closing only releases the lock.

	cmd := exec.Command("go", "build", "-buildvcs=false", "-o", dir+"/", "./tools/sluice", "./tools/sluiced")
	cmd.Dir = root
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, out)
	}
	return dir, nil
})

// dependOnSources looks at every source file. The test does not import the programs, so go test
// would otherwise replay a cached result after they have changed.
func dependOnSources(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == ".git" && entry.IsDir(), entry.Name() == "node_modules":
			return filepath.SkipDir
		case strings.HasSuffix(path, ".go"), strings.HasSuffix(path, ".sql"), entry.Name() == "go.mod":
			_, err = os.Stat(path)
		}
		return err
	})
}

// lockOwnDir makes dir and waits for other tests to finish building in it. Its name is predictable,
// so it refuses one that somebody else could have filled.
func lockOwnDir(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	info, err := os.Lstat(dir)
	if err != nil {
		return nil, err
	}
	if owner, ok := info.Sys().(*syscall.Stat_t); !ok || int(owner.Uid) != os.Getuid() || !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder of this user's; remove it or set TMPDIR", dir)
	}
	if err := os.Chmod(dir, 0o755); err != nil {
		return nil, err
	}
	lock, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		_ = lock.Close()
		return nil, err
	}
	return lock, nil
}
