package main

import (
	"archive/tar"
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"runtime"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
)

func (r release) folderName() string {
	return fmt.Sprintf("sluice-%s-%s-%s", r.version, runtime.GOOS, runtime.GOARCH)
}

func (r release) tarballName() string { return r.folderName() + ".tar.gz" }

func (r release) writeTarball(out *os.File) error {
	return writeArchive(out, r.folderName(), r.layout(unitPrefix), r.date)
}

// writeArchive writes a gzipped tar of the entries under root. The same input gives the same bytes.
func writeArchive(out io.Writer, root string, entries []entry, date time.Time) error {
	buffered := bufio.NewWriterSize(out, 1<<20)
	zipped := gzip.NewWriter(buffered)
	a := archive{tar: tar.NewWriter(zipped), date: date, made: map[string]bool{}}
	for _, e := range entries {
		if err := a.add(root+"/"+e.path, e); err != nil {
			return fmt.Errorf("pack %s: %w", e.path, err)
		}
	}
	return errors.Join(a.tar.Close(), zipped.Close(), buffered.Flush())
}

type archive struct {
	tar  *tar.Writer
	date time.Time
	// made has the folders that are in the archive.
	made map[string]bool
}

func (a archive) add(name string, e entry) error {
	// dpkg makes no folder that the archive does not list first.
	for i, c := range name {
		if dir := name[:i+1]; c == '/' && !a.made[dir] {
			a.made[dir] = true
			if err := a.begin(tar.Header{Typeflag: tar.TypeDir, Name: dir, Mode: 0o755}); err != nil {
				return err
			}
		}
	}
	if e.target != "" {
		up := strings.Repeat("../", strings.Count(e.path, "/"))
		return a.begin(tar.Header{Typeflag: tar.TypeSymlink, Name: name, Mode: 0o777, Linkname: path.Join(up, e.target)})
	}
	size, err := e.size()
	if err != nil {
		return err
	}
	if err := a.begin(tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: int64(e.mode), Size: size}); err != nil {
		return err
	}
	return e.copyTo(a.tar)
}

func (a archive) begin(header tar.Header) error {
	// dpkg does not read PAX headers.
	header.Format, header.ModTime, header.Uname, header.Gname = tar.FormatGNU, a.date, "root", "root"
	return a.tar.WriteHeader(&header)
}

func (e entry) size() (int64, error) {
	if e.source == "" {
		return int64(len(e.text)), nil
	}
	info, err := os.Stat(e.source)
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

func (e entry) copyTo(out io.Writer) error {
	if e.source == "" {
		_, err := io.WriteString(out, e.text)
		return err
	}
	source, err := os.Open(e.source)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, source)
	return errors.Join(err, source.Close())
}

func gzipped(text string) string {
	var out strings.Builder
	zipped := gzip.NewWriter(&out)
	_, _ = io.WriteString(zipped, text) // Writing to memory does not fail.
	_ = zipped.Close()
	return out.String()
}
