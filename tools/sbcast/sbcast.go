// Package sbcast is the command that copies a file to the nodes of a job.
package sbcast

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/sluice-hpc/sluice/internal/bcast"
	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/stepclient"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

// Command returns sbcast.
func Command() *cli.Command {
	return &cli.Command{
		Name:     "sbcast",
		Summary:  "Copy a file to each node of one of your running jobs.",
		Usage:    []string{"[options] SOURCE DEST"},
		Options:  func() getopt.Table { return new(options).table() },
		Sections: sections,
		Run:      run,
	}
}

func sections() []cli.Section {
	return []cli.Section{{
		Title: "Where the file goes",
		Text: "DEST names a file, not a folder. Unless it is absolute, it is in `DestDir` of `BcastParameters`, or else in the\n" +
			"working folder. Each node writes it with your rights, and in the job's private `/tmp` if it has one.\n" +
			"A file appears whole or not at all. The exit status is 1 if any node failed.\n",
	}}
}

func run(ctx context.Context, env *cli.Env) error {
	var o options
	names, err := env.Parse(o.table())
	switch {
	case err != nil:
		return err
	case len(names) != 2:
		return cli.Failf("Need two file names, have %d names\nTry \"sbcast --help\" for more information", len(names))
	case o.job == "":
		return errors.New("Need a job id to run this command.  Run from within a Slurm job or use the --jobid option.")
	case names[1] == "" || strings.HasSuffix(names[1], "/"):
		return errors.New("Target filename cannot be a directory.")
	}
	conn, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	jobs, err := stepclient.FindJobs(ctx, conn, o.job)
	var nodes []stepclient.Node
	if err == nil {
		nodes, err = o.choose(jobs, conn.User())
	}
	if err != nil {
		return fmt.Errorf("Slurm job %s lookup error: %w", o.job, err)
	}
	return o.send(ctx, env, conn, nodes, names[0], names[1])
}

// choose returns the nodes to send to.
func (o *options) choose(jobs []api.Job, user string) (nodes []stepclient.Node, err error) {
	for i := range jobs {
		switch job := &jobs[i]; {
		case job.Owner.User != user:
			return nil, api.ErrAccessDenied
		case job.State == api.Pending, job.State == api.Configuring:
			return nil, api.ErrJobPending
		case job.State != api.Running && job.State != api.Suspended:
			return nil, errors.New("Job/step already completing or completed")
		case !strings.Contains(o.job, "."):
			nodes = append(nodes, stepclient.NodesOf(job, nil)...)
		case len(job.Steps) > 0:
			nodes = append(nodes, stepclient.NodesOf(job, &job.Steps[0])...)
		}
	}
	if len(nodes) == 0 {
		return nil, api.ErrInvalidJobID
	}
	if len(o.nodes) == 0 {
		return nodes, nil
	}
	named := make([]stepclient.Node, len(o.nodes))
	for i, name := range o.nodes {
		at := slices.IndexFunc(nodes, func(node stepclient.Node) bool { return node.Name == name })
		if at < 0 {
			return nil, fmt.Errorf("%s is not one of its nodes", name)
		}
		named[i] = nodes[at]
	}
	return named, nil
}

func (o *options) send(ctx context.Context, env *cli.Env, conn *client.Client, nodes []stepclient.Node, source, destination string) error {
	cluster, err := conn.Cluster(ctx, api.ClusterRequest{})
	if err != nil {
		return err
	}
	parcel, err := bcast.Gather(source, env.Getenv("LD_LIBRARY_PATH"), o.Over(cluster.Config.Broadcast))
	if err != nil {
		return err
	}
	parcel.Warn(env.Warnf)
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	destination = parcel.Resolve(destination, dir)
	o.Destination = func(string) string { return destination }
	if o.verbose {
		for _, library := range parcel.Libraries {
			env.Infof("%s -> %s/%s", library.Path, bcast.LibraryFolder(destination), library.Name)
		}
		env.Infof("%s -> %s on %d nodes", source, destination, len(nodes))
	}
	// The first interrupt removes what is half written, and a second ends the command at once.
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	if err = parcel.Send(ctx, conn, nodes, o.Delivery); err != nil && ctx.Err() != nil {
		return errors.New("interrupted")
	}
	return err
}
