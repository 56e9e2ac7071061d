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

// LibPathEnv names a libchdb.so to use instead of the fetched one.
const LibPathEnv = "CHDB_LIB_PATH"

const (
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

// Locate returns the path of the engine's library. On first use it fetches the library into the
// user's cache folder, and tells progress how that goes. Its errors say what to do instead.
func Locate(ctx context.Context, progress io.Writer) (string, error) {
	if path := os.Getenv(LibPathEnv); path != "" {
		return chosenLib(path)
	}
	platform := runtime.GOOS + "/" + runtime.GOARCH
	build, ok := pinned(platform)
	if !ok {
		return "", fmt.Errorf("no ClickHouse engine is pinned for %s: %s", platform, alternatives)
	}
	path, err := build.cached(ctx, progress)
	if err != nil {
		return "", fmt.Errorf("fetch the ClickHouse engine: %w; or %s", err, alternatives)
	}
	return path, nil
}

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
	name := "libchdb-" + r.version + "-" + runtime.GOARCH + ".so"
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
	if err != nil || info.Mode()&(os.ModeDir|0o077) != os.ModeDir || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return "", fmt.Errorf("%s is not a private folder of yours; set XDG_CACHE_HOME to a folder that you can write", dir)
	}
	return dir, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
