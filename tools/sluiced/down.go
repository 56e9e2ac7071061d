package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"syscall"
	"time"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/locate"
	"github.com/sluice-hpc/sluice/internal/statedir"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

const (
	// stopTimeout is how long the servers get to stop.
	stopTimeout = time.Minute
	// cancelTimeout is how long cancelled jobs get to go. It is well past the usual KillWait.
	cancelTimeout = 2 * time.Minute
	cancelPoll    = 20 * time.Millisecond
	// glanceTimeout keeps a cluster that does not answer from delaying its own stop.
	glanceTimeout = time.Second
)

type downOptions struct {
	state  string
	cancel bool
}

func (o *downOptions) table() getopt.Table {
	return append(getopt.Table{
		stateOption(&o.state),
		{Long: "cancel", Help: "cancel every job first; otherwise running jobs carry on", Set: getopt.Flag(&o.cancel)},
	}, cli.HelpOptions('h')...)
}

func downCommand() *cli.Command {
	return &cli.Command{
		Name:    "sluiced down",
		Summary: "Stop the cluster. Its queue and history stay in the folder.",
		Usage:   []string{"[options]"},
		Options: func() getopt.Table { return new(downOptions).table() },
		Run:     down,
	}
}

func down(ctx context.Context, env *cli.Env) error {
	var o downOptions
	if operands, err := env.Parse(o.table()); err != nil {
		return err
	} else if len(operands) > 0 {
		return fmt.Errorf("unexpected %q; name the folder with --state", operands[0])
	}
	dir, err := statedir.Resolve(o.state)
	if err != nil {
		return err
	}
	pid, err := dir.Holder()
	if err != nil {
		return err
	}
	if pid == 0 {
		fmt.Fprintf(env.Stdout, "No cluster is running in %s.\n", dir)
		return nil
	}
	if o.cancel {
		if err := cancelAll(ctx, dir); err != nil {
			return fmt.Errorf("cancel the jobs: %w", err)
		}
	}
	mentionRunningJobs(ctx, env.Stdout, dir)
	if err := syscall.Kill(pid, syscall.SIGTERM); err != nil && !errors.Is(err, syscall.ESRCH) {
		return fmt.Errorf("stop process %d: %w", pid, err)
	}
	ctx, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	if dir.AwaitUnlocked(ctx) != nil {
		return fmt.Errorf("process %d has not stopped after %v; see %s", pid, stopTimeout, dir.Log())
	}
	return nil
}

// connectTo reaches the cluster in a folder, whatever cluster the environment names.
func connectTo(ctx context.Context, dir statedir.Dir) (*client.Client, error) {
	cluster, err := locate.Read(string(dir))
	if err != nil {
		return nil, err
	}
	return client.Connect(ctx, client.WithEnv(func(string) string { return "" }), client.WithURL(cluster.URL), client.WithSocket(cluster.Socket))
}

func cancelAll(ctx context.Context, dir statedir.Dir) error {
	ctx, cancel := context.WithTimeout(ctx, cancelTimeout)
	defer cancel()
	cluster, err := connectTo(ctx, dir)
	if err != nil {
		return err
	}
	defer cluster.Close()
	unfinished := api.JobFilter{States: []api.JobState{api.Pending, api.Running, api.Suspended, api.Completing, api.Configuring, api.StageOut}}
	for {
		if _, err := cluster.Cancel(ctx, api.CancelRequest{Filter: unfinished}); err != nil {
			return err
		}
		if diag, err := cluster.Diag(ctx); err != nil || diag.Jobs.Pending+diag.Jobs.Running == 0 {
			return err
		}
		time.Sleep(cancelPoll)
	}
}

func mentionRunningJobs(ctx context.Context, w io.Writer, dir statedir.Dir) {
	ctx, cancel := context.WithTimeout(ctx, glanceTimeout)
	defer cancel()
	cluster, err := connectTo(ctx, dir)
	if err != nil {
		return
	}
	defer cluster.Close()
	if diag, err := cluster.Diag(ctx); err == nil && diag.Jobs.Running > 0 {
		fmt.Fprintf(w, "Jobs still running: %d. They carry on, and the next \"sluiced up\" learns how they ended.\n", diag.Jobs.Running)
	}
}
