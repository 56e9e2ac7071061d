package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
)

// control conflicts with Debian's sluice, which also has a /usr/bin/sluice, and not with Slurm.
const control = `Package: ` + packageName + `
Version: %s
Architecture: %s
Maintainer: The Sluice authors
Installed-Size: %d
Depends: libc6 (>= %s)
Conflicts: sluice
Suggests: bash-completion, man-db
Section: admin
Priority: optional
Homepage: https://github.com/sluice-hpc/sluice
Description: workload manager that takes Slurm's commands and configuration
 Sluice schedules jobs on HPC and AI clusters. This package has its commands,
 servers and agent, and the ClickHouse engine that holds the history.
 .
 It starts nothing, and may be installed beside Slurm. Slurm's command names
 are in /usr/` + namesDir + `/bin.
`

// reloadUnits restarts nothing, since a cluster is upgraded in an order that one machine cannot know.
const reloadUnits = `#!/bin/sh
if [ -z "$DPKG_ROOT" ] && [ -d /run/systemd/system ]; then
	systemctl daemon-reload || true
fi
`

// debVersion keeps Go's order, in which a prerelease comes before its release.
func (r release) debVersion() string { return strings.ReplaceAll(r.version, "-", "~") }

func (r release) debName() string {
	return fmt.Sprintf("%s_%s_%s.deb", packageName, r.debVersion(), runtime.GOARCH)
}

func (r release) writeDeb(out *os.File) error {
	entries := r.layout("/usr")
	var kibibytes int64
	for i, e := range entries {
		size, err := e.size()
		if err != nil {
			return err
		}
		kibibytes += size/1024 + 1
		// Under /usr, Debian's zsh looks only here.
		if name, found := strings.CutPrefix(e.path, zshDir); found {
			entries[i].path = "share/zsh/vendor-completions" + name
		}
	}
	about := []entry{
		file("control", fmt.Sprintf(control, r.debVersion(), runtime.GOARCH, kibibytes, r.glibc)),
		file("postinst", reloadUnits),
		file("postrm", reloadUnits),
	}
	if _, err := out.WriteString("!<arch>\n"); err != nil {
		return err
	}
	return errors.Join(
		r.writeMember(out, "debian-binary", func() error { return entry{text: "2.0\n"}.copyTo(out) }),
		r.writeMember(out, "control.tar.gz", func() error { return writeArchive(out, ".", about, r.date) }),
		r.writeMember(out, "data.tar.gz", func() error { return writeArchive(out, "./usr", entries, r.date) }))
}

// writeMember adds to an ar archive. The header has the size, so it is filled in last.
func (r release) writeMember(out *os.File, name string, write func() error) error {
	const headerBytes = 60
	start, err := out.Seek(headerBytes, io.SeekCurrent)
	if err != nil {
		return err
	}
	if err := write(); err != nil {
		return err
	}
	end, err := out.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	header := fmt.Appendf(nil, "%-16s%-12d%-6d%-6d%-8s%-10d`\n", name, r.date.Unix(), 0, 0, "100644", end-start)
	if _, err := out.WriteAt(header, start-headerBytes); err != nil || end%2 == 0 {
		return err
	}
	_, err = out.WriteString("\n") // Members start at even offsets.
	return err
}
