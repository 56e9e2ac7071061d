package chdb

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/sluice-hpc/sluice/internal/progress"
)

// fetch puts the library at path, whole or not at all. The caller holds the cache's lock.
func (r release) fetch(ctx context.Context, path string, console io.Writer) (err error) {
	leftovers, _ := filepath.Glob(filepath.Join(filepath.Dir(path), "partial-*"))
	for _, dir := range leftovers {
		_ = os.RemoveAll(dir) // an interrupted fetch's npm may still be writing there
	}
	scratch, err := os.MkdirTemp(filepath.Dir(path), "partial-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()

	fmt.Fprintf(console, "Fetching the ClickHouse engine with npm (%d MB, first use only)\n", r.packedBytes/1e6)
	packed, err := r.download(ctx, scratch, console)
	if err != nil {
		return err
	}
	defer packed.Close() //nolint:errcheck // only read
	if err := r.verify(packed); err != nil {
		return err
	}
	fmt.Fprintln(console, "Unpacking it to", path)
	unpacked := filepath.Join(scratch, libName)
	if err := unpack(ctx, io.NewSectionReader(packed, 0, r.packedBytes), unpacked, console); err != nil {
		return fmt.Errorf("%w; free 800 MB there or set XDG_CACHE_HOME", err)
	}
	return os.Rename(unpacked, path)
}

// download runs npm, which knows the user's registry, proxy and certificates.
func (r release) download(ctx context.Context, scratch string, console io.Writer) (*os.File, error) {
	// With a cache of its own, npm needs no home and keeps no second copy.
	cache := filepath.Join(scratch, "npm")
	npm := exec.CommandContext(ctx, "npm", "pack", "--loglevel=error", "--ignore-scripts", "--no-update-notifier",
		"--fetch-retries=1", "--fetch-retry-mintimeout=1000", "--cache", cache, r.pkg+"@"+r.version)
	npm.Dir = scratch
	npm.WaitDelay = time.Second
	var complaints bytes.Buffer
	npm.Stderr = &complaints
	if err := npm.Start(); err != nil {
		return nil, fmt.Errorf("%w; install npm (it comes with Node.js)", err)
	}
	done := make(chan error, 1)
	go func() { done <- npm.Wait() }()

	bar := progress.Bytes(console, r.packedBytes)
	defer bar.Close() //nolint:errcheck // only the terminal is affected
	for {
		select {
		case <-time.After(200 * time.Millisecond):
			_ = bar.Set64(min(folderBytes(cache), r.packedBytes-1))
		case err := <-done:
			if err != nil {
				return nil, fmt.Errorf("npm pack: %w: %s; check that npm reaches its registry", err, firstLines(complaints.String(), 3))
			}
			return os.Open(filepath.Join(scratch, strings.NewReplacer("@", "", "/", "-").Replace(r.pkg)+"-"+r.version+".tgz"))
		}
	}
}

func (r release) verify(packed io.Reader) error {
	hash := sha512.New()
	if _, err := io.Copy(hash, packed); err != nil {
		return err
	}
	if got := base64.StdEncoding.EncodeToString(hash.Sum(nil)); got != r.sha512 {
		return fmt.Errorf("%s@%s has the checksum sha512-%s, not the pinned sha512-%s; check npm's registry", r.pkg, r.version, got, r.sha512)
	}
	return nil
}

func unpack(ctx context.Context, packed io.Reader, path string, console io.Writer) error {
	plain, err := gzip.NewReader(packed)
	if err != nil {
		return err
	}
	for archive := tar.NewReader(plain); ; {
		header, err := archive.Next()
		if err != nil {
			return fmt.Errorf("find %s in the package: %w", libName, err)
		}
		if header.Name != "package/"+libName {
			continue
		}
		file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o755)
		if err != nil {
			return err
		}
		defer context.AfterFunc(ctx, func() { _ = file.Close() })()
		bar := progress.Bytes(console, header.Size)
		_, err = io.CopyBuffer(io.MultiWriter(file, bar), archive, make([]byte, 1<<20))
		return errors.Join(err, file.Sync(), file.Close(), bar.Close())
	}
}

// folderBytes adds up what it can see of a folder that is being written.
func folderBytes(dir string) (total int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, _ error) error {
		if info != nil {
			total += info.Size()
		}
		return nil
	})
	return total
}

func firstLines(text string, n int) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[:min(n, len(lines))], "; ")
}
