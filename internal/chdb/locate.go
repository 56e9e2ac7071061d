// Package chdb fetches chDB, which is ClickHouse as a library, and runs it as a server in a child
// process, so that a cluster has accounting without anyone installing ClickHouse.
package chdb

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// LibPathEnv names a libchdb.so to use instead of the pinned one.
const LibPathEnv = "CHDB_LIB_PATH"

// InstallDir is where a package puts the file that Fetch returns, beneath the prefix that has bin/sluiced.
const InstallDir = "lib/sluice"

const (
	thisPlatform = runtime.GOOS + "/" + runtime.GOARCH
	libName      = "libchdb.so"
	alternatives = "set " + LibPathEnv + " to a " + libName + " of ClickHouse 25.8 or later, or use a ClickHouse server of your own"
)

// release is one build of the engine, as its makers publish it on npm.
type release struct {
	pkg, version string
	// sha512 is of the packed file, in base64, as in npm's "integrity".
	sha512      string
	packedBytes int64
}

// pinned returns the build for a platform. Nothing is fetched that has no checksum here.
// A new build needs new offsets in mend.go, unless it has lost that fault.
func pinned(platform string) (release, bool) {
	if platform != "linux/amd64" {
		return release{}, false
	}
	return release{
		pkg:         "@chdb/lib-linux-x64-gnu",
		version:     "26.7.3-stable.1",
		sha512:      "XP97mMqnc5tZpKQywR8N7cLTsHNiTmHr30pC5mzo3jWmukjKn2IBa60c2B/gWUNcuFjOMjWoorQICCqBVj5wpw==",
		packedBytes: 177_817_999,
	}, true
}

// Locate returns the path of the engine's library: the one that LibPathEnv names, or the one that
// was installed with this program, or else what Fetch returns. Its errors say what to do instead.
func Locate(ctx context.Context, progress io.Writer) (string, error) {
	if path := os.Getenv(LibPathEnv); path != "" {
		return chosenLib(path)
	}
	build, ok := pinned(thisPlatform)
	if program, err := os.Executable(); ok && err == nil {
		if path, found := build.installedWith(program); found {
			return path, nil
		}
	}
	path, err := Fetch(ctx, progress)
	if err != nil {
		return "", fmt.Errorf("%w; or %s", err, alternatives)
	}
	return path, nil
}

// Fetch returns the path of the pinned library in the user's cache folder. On first use it
// fetches the library, and tells progress how that goes.
func Fetch(ctx context.Context, progress io.Writer) (string, error) {
	build, ok := pinned(thisPlatform)
	if !ok {
		return "", fmt.Errorf("no ClickHouse engine is pinned for %s; use linux/amd64", thisPlatform)
	}
	path, err := build.cached(ctx, progress)
	if err != nil {
		return "", fmt.Errorf("fetch the ClickHouse engine: %w", err)
	}
	return path, nil
}

// fileName holds the version, so that a program never takes the engine of another release for its own.
func (r release) fileName() string { return "libchdb-" + r.version + "-" + runtime.GOARCH + ".so" }

// installedWith looks in PREFIX/InstallDir, for a program in PREFIX/bin.
func (r release) installedWith(program string) (path string, found bool) {
	self, err := os.Stat(program)
	if err != nil {
		return "", false
	}
	prefix := filepath.Dir(filepath.Dir(program))
	path = filepath.Join(prefix, InstallDir, r.fileName())
	// The prefix may be a folder such as /tmp, where anyone can put a library for us to run.
	for step := path; step != prefix; step = filepath.Dir(step) {
		if info, err := os.Lstat(step); err != nil || owner(info) != 0 && owner(info) != owner(self) {
			return "", false
		}
	}
	return path, true
}

func owner(info os.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Uid) }

func chosenLib(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", fmt.Errorf("%s: %w; correct it, or unset it to fetch the engine", LibPathEnv, err)
	}
	if info.IsDir() {
		return chosenLib(filepath.Join(path, libName))
	}
	return filepath.Abs(path)
}

// cached returns the library from the cache. Of several callers that miss it, one fetches.
func (r release) cached(ctx context.Context, progress io.Writer) (string, error) {
	name := r.fileName()
	dir, err := cacheDir(name)
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, name)
	if exists(path) {
		return path, nil
	}
	lock, err := lockFile(ctx, filepath.Join(dir, "fetch.lock"), func() {
		fmt.Fprintln(progress, "Waiting for another process that is fetching the ClickHouse engine")
	})
	if err != nil {
		return "", err
	}
	defer lock.Close() //nolint:errcheck // nothing was written to it
	if exists(path) {
		return path, nil
	}
	return path, r.fetch(ctx, path, progress)
}

// cacheDir picks the folder that has the named file or can take it: the user's cache folder or,
// for a user without a usable home, a private one among the temporary files.
func cacheDir(name string) (string, error) {
	if base, err := os.UserCacheDir(); err == nil {
		dir := filepath.Join(base, "sluice")
		if exists(filepath.Join(dir, name)) || os.MkdirAll(dir, 0o755) == nil && unix.Access(dir, unix.W_OK) == nil {
			return dir, nil
		}
	}
	dir := filepath.Join(os.TempDir(), "sluice-cache-"+strconv.Itoa(os.Geteuid()))
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, os.ErrExist) {
		return "", fmt.Errorf("%w; set XDG_CACHE_HOME to a folder that you can write", err)
	}
	// Anyone can make a folder of that name, and we would run what is in it.
	info, err := os.Lstat(dir)
	if err != nil || info.Mode()&(os.ModeDir|0o077) != os.ModeDir || owner(info) != os.Geteuid() {
		return "", fmt.Errorf("%s is not a private folder of yours; set XDG_CACHE_HOME to a folder that you can write", dir)
	}
	return dir, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
