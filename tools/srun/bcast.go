package srun

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/internal/bcast"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/jobenv"
	"github.com/sluice-hpc/sluice/internal/jobopts"
	"github.com/sluice-hpc/sluice/internal/stepclient"
)

// broadcastOptions say whether and how a part's program is copied to its nodes.
type broadcastOptions struct {
	bcast.Choices
	// destination is nil without --bcast.
	destination *string
}

func (b *broadcastOptions) table() getopt.Table {
	return getopt.Table{
		{
			Long: "bcast", Arg: "file|folder/", Optional: true, Env: env("BCAST"), Help: "copy the program to each node, and run the copy",
			Set: func(path string) error { b.destination = &path; return nil },
		},
		{Long: "send-libs", Arg: "yes|no", Optional: true, Env: env("SEND_LIBS"), Help: "with --bcast, copy its shared libraries too", Set: b.SetSendLibs},
		{Long: "bcast-exclude", Arg: "folders|NONE", Env: env("BCAST_EXCLUDE"), Help: "leave the libraries in these folders behind", Set: b.SetExclude},
		{Long: "compress", Arg: "type", Optional: true, Env: env("COMPRESS"), Help: "with --bcast, compress on the way; every type but none means LZ4", Set: b.SetCompress},
	}
}

// broadcast copies each part's program to its nodes, and makes their tasks run the copies.
func (l *launcher) broadcast(ctx context.Context, nodes []stepclient.Node) error {
	for _, p := range l.step.parts {
		if p.bcast.destination == nil {
			continue
		}
		own := nodes[p.firstNode:][:len(p.Shares)]
		if err := l.unlessInterrupted(ctx, func(ctx context.Context) error { return l.broadcastPart(ctx, p, own) }); err != nil {
			return fmt.Errorf("Failed to broadcast '%s'. Step launch aborted.\n%w", p.command[0], err)
		}
	}
	return nil
}

func (l *launcher) broadcastPart(ctx context.Context, p *part, nodes []stepclient.Node) error {
	program := findProgram(p.command[0], p.Request.Chdir, p.environ["PATH"])
	parcel, err := bcast.Gather(program, jobenv.Parse(nodes[0].Launch.Env)[libraryPath], p.bcast.Over(l.step.site.Broadcast))
	if err != nil {
		return err
	}
	parcel.Warn(l.env.Warnf)
	path := parcel.Resolve(*p.bcast.destination, p.Request.Chdir)
	copyOn := func(node string) string {
		if strings.HasSuffix(path, "/") {
			return path + "slurm_bcast_" + l.step.idIn(p.job.JobID) + "_" + node
		}
		return path
	}
	for _, node := range nodes {
		runCopy(node, copyOn(node.Name), len(parcel.Libraries) > 0)
	}
	return parcel.Send(ctx, l.conn, nodes, bcast.Delivery{Destination: copyOn, Force: true, Preserve: true})
}

const libraryPath = "LD_LIBRARY_PATH"

func runCopy(node stepclient.Node, program string, hasLibraries bool) {
	launch := node.Launch
	for i := range launch.Tasks {
		launch.Tasks[i].Argv = slices.Concat([]string{program}, launch.Tasks[i].Argv[1:])
	}
	if hasLibraries {
		variables := jobenv.Parse(launch.Env)
		// An empty last item would stand for the working folder.
		variables[libraryPath] = strings.TrimSuffix(bcast.LibraryFolder(program)+":"+variables[libraryPath], ":")
		launch.Env = variables.Entries()
	}
}

// findProgram looks where a node would: on PATH, and then in the working folder.
func findProgram(name, dir, searchPath string) string {
	if !strings.Contains(name, "/") {
		for _, folder := range filepath.SplitList(searchPath) {
			path := jobopts.Absolute(dir, filepath.Join(folder, name))
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
				return path
			}
		}
	}
	return jobopts.Absolute(dir, name)
}
