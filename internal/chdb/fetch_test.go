package chdb

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"
)

// smallRelease puts an npm on PATH that serves a tiny package, and counts its calls in a file.
func smallRelease(t *testing.T) (build release, calls string) {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	err := archive.WriteHeader(&tar.Header{Name: "package/libchdb.so", Size: 6})
	_, _ = io.WriteString(archive, "engine")
	bin := t.TempDir()
	script := "#!/bin/sh\necho >>\"${0%/*}/calls\"\ncp \"${0%/*}/packed\" a-lib-1.tgz\n"
	if err := errors.Join(err, archive.Close(), zipped.Close(), os.WriteFile(filepath.Join(bin, "packed"), packed.Bytes(), 0o600),
		os.WriteFile(filepath.Join(bin, "npm"), []byte(script), 0o700)); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	sum := sha512.Sum512(packed.Bytes())
	build = release{pkg: "@a/lib", version: "1", sha512: base64.StdEncoding.EncodeToString(sum[:]), packedBytes: int64(packed.Len())}
	return build, filepath.Join(bin, "calls")
}

func TestConcurrentCallersFetchOnceAndClearLeftovers(t *testing.T) {
	build, calls := smallRelease(t)
	leftover := filepath.Join(os.Getenv("XDG_CACHE_HOME"), "sluice", "partial-1")
	if err := os.MkdirAll(leftover, 0o700); err != nil {
		t.Fatal(err)
	}
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			path, err := build.cached(t.Context(), io.Discard)
			if content, _ := os.ReadFile(path); err != nil || string(content) != "engine" {
				t.Errorf("got %q, %v", content, err)
			}
		})
	}
	callers.Wait()
	if count, _ := os.ReadFile(calls); len(count) != 1 || exists(leftover) {
		t.Errorf("npm ran %d times; leftover is there: %v", len(count), exists(leftover))
	}
}

func TestWrongChecksumCachesNothing(t *testing.T) {
	build, _ := smallRelease(t)
	build.sha512 = "other"
	if path, err := build.cached(t.Context(), io.Discard); err == nil || !strings.Contains(err.Error(), "checksum") || exists(path) {
		t.Errorf("got %s, %v", path, err)
	}
}

func TestWithoutAHomeTheCacheIsAPrivateTemporaryFolder(t *testing.T) {
	build, _ := smallRelease(t)
	t.Setenv("TMPDIR", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", "")
	var path string
	for _, home := range []string{"", os.DevNull} {
		t.Setenv("HOME", home)
		var err error
		if path, err = build.cached(t.Context(), io.Discard); err != nil || !strings.HasPrefix(path, os.TempDir()) {
			t.Fatalf("HOME=%s: got %s, %v", home, path, err)
		}
	}
	if err := os.Chmod(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if _, err := build.cached(t.Context(), io.Discard); err == nil {
		t.Error("trusted a folder that anyone can write")
	}
}

func TestLocateSaysWhatToDo(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("PATH", t.TempDir())
	for _, chosen := range []string{"", t.TempDir()} {
		t.Setenv(LibPathEnv, chosen)
		if _, err := Locate(t.Context(), io.Discard); err == nil || !strings.Contains(err.Error(), LibPathEnv) {
			t.Errorf("%s=%s: got %v", LibPathEnv, chosen, err)
		}
	}
}

func TestConfinedThreadReachesOnlyItsFolder(t *testing.T) {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 || version < minLandlockVersion {
		t.Skip("this test needs a kernel with Landlock")
	}
	own, other := t.TempDir(), t.TempDir()
	var thread sync.WaitGroup
	thread.Go(func() {
		runtime.LockOSThread() // never unlocked, so the thread ends with the goroutine
		if err := errors.Join(confineThread(own), os.WriteFile(filepath.Join(own, "a"), nil, 0o600)); err != nil {
			t.Error(err)
		}
		if _, err := os.ReadDir(other); !errors.Is(err, os.ErrPermission) {
			t.Errorf("reading another folder gave %v", err)
		}
	})
	thread.Wait()
}
