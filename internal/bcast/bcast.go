// Package bcast gathers a file and its shared libraries for a broadcast, for sbcast and srun --bcast.
package bcast

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/sluice-hpc/sluice/internal/sharedlibs"
	"github.com/sluice-hpc/sluice/internal/stepclient"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/stepio"
	"github.com/sluice-hpc/sluice/tools/client"
)

// Parcel is a file and the libraries that go with it.
type Parcel struct {
	Path      string
	Libraries []sharedlibs.Library
	// Missing names the libraries that were not found here. The nodes may have their own.
	Missing  []string
	settings api.BroadcastConfig
}

// Gather looks for a file's libraries, if the settings ask for them, with libraryPath as LD_LIBRARY_PATH.
func Gather(path, libraryPath string, settings api.BroadcastConfig) (*Parcel, error) {
	p := &Parcel{Path: path, settings: settings}
	if _, err := os.Stat(path); err != nil {
		return nil, openError(path, err)
	}
	if !settings.SendLibs {
		return p, nil
	}
	libraries, err := sharedlibs.Find(path, libraryPath)
	if err != nil {
		return nil, fmt.Errorf("find the shared libraries: %w", err)
	}
	for _, library := range sharedlibs.Outside(libraries, settings.Exclude) {
		if library.Path == "" {
			p.Missing = append(p.Missing, library.Name)
		} else {
			p.Libraries = append(p.Libraries, library)
		}
	}
	return p, nil
}

// Warn says which libraries will not be sent for want of them.
func (p *Parcel) Warn(warnf func(format string, args ...any)) {
	if len(p.Missing) > 0 {
		warnf("%s needs libraries that were not found and are not sent: %s", p.Path, strings.Join(p.Missing, ", "))
	}
}

// Resolve makes a destination absolute: in DestDir if the cluster has one, and else in dir.
func (p *Parcel) Resolve(destination, dir string) string {
	if filepath.IsAbs(destination) {
		return destination
	}
	return strings.TrimSuffix(cmp.Or(p.settings.DestDir, dir), "/") + "/" + destination
}

// LibraryFolder is where the libraries of a broadcast file go.
func LibraryFolder(destination string) string { return destination + "_libs" }

// Delivery says how a parcel is written.
type Delivery struct {
	// Destination gives the file's absolute path on a node.
	Destination     func(node string) string
	Force, Preserve bool
	// Tuning's Compress and PathOn are filled in by Send.
	Tuning stepclient.BroadcastOptions
}

// Send reads each file once and writes it on all the nodes. The libraries go first, so that the
// program is never there without them.
func (p *Parcel) Send(ctx context.Context, conn *client.Client, nodes []stepclient.Node, d Delivery) error {
	var sources []stepclient.Source
	for _, item := range append(slices.Clone(p.Libraries), sharedlibs.Library{Path: p.Path}) {
		file, err := os.Open(item.Path)
		if err != nil {
			return openError(item.Path, err)
		}
		defer file.Close() //nolint:errcheck // It is only read.
		target, err := d.describe(file)
		if err != nil {
			return openError(item.Path, err)
		}
		// Until a node is chosen, a path is only what follows the destination.
		if item.Name != "" {
			target.Path, target.MakeFolder = LibraryFolder("")+"/"+item.Name, true
		}
		sources = append(sources, stepclient.Source{File: target, Content: file})
	}
	d.Tuning.Compress = p.settings.Compress
	d.Tuning.PathOn = func(node, suffix string) string { return d.Destination(node) + suffix }
	return stepclient.Broadcast(ctx, conn, distinct(nodes), sources, d.Tuning)
}

func (d *Delivery) describe(file *os.File) (stepio.File, error) {
	info, err := file.Stat()
	if err != nil {
		return stepio.File{}, err
	}
	if info.IsDir() {
		return stepio.File{}, syscall.EISDIR
	}
	target := stepio.File{Mode: uint32(info.Mode().Perm()), Force: d.Force}
	if stat, known := info.Sys().(*syscall.Stat_t); known && d.Preserve {
		target.AccessTime, target.ModTime = stat.Atim.Nano(), stat.Mtim.Nano()
	}
	return target, nil
}

// distinct names each node once, though several components of a job may share it.
func distinct(nodes []stepclient.Node) []stepclient.Node {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(nodes), func(node stepclient.Node) bool {
		again := seen[node.Name]
		seen[node.Name] = true
		return again
	})
}

func openError(path string, err error) error {
	if failure, named := errors.AsType[*fs.PathError](err); named {
		err = failure.Err
	}
	reason := err.Error()
	return fmt.Errorf("Can't open `%s`: %s", path, strings.ToUpper(reason[:1])+reason[1:])
}
