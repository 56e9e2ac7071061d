package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"

	"github.com/sluice-hpc/sluice/events/eventlog"
	"github.com/sluice-hpc/sluice/events/payloads"
	"github.com/sluice-hpc/sluice/internal/atomicfile"
	"github.com/sluice-hpc/sluice/internal/backup"
	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
)

const (
	defaultSkippedIDs = 1_000_000
	// namedJobs bounds a list of jobs in a warning.
	namedJobs = 20
)

func backupCommand() *cli.Command {
	var cluster whichCluster
	return fileVerb(cli.Command{
		Name:    "sluiced backup",
		Summary: "Copy the log and the queue's scripts to a file, while the cluster runs.",
	}, cluster.table(), func(ctx context.Context, env *cli.Env, path string) error {
		return cluster.reach(ctx, false, func(ctx context.Context, access logAccess) (err error) {
			from := backup.Source{Conf: access.settings.Conf, Console: env.Stderr}
			if from.Log, err = eventlog.Open(ctx, access.conn, access.replicas); err != nil {
				return err
			}
			if from.Payloads, err = payloads.Open(ctx, access.conn, access.replicas); err != nil {
				return err
			}
			var summary backup.Summary
			err = atomicfile.Stream(path, 0o600, func(file io.Writer) (err error) {
				summary, err = backup.Write(ctx, file, from)
				return err
			})
			if err == nil {
				describeBackup(env, "Backed up", summary)
				fmt.Fprint(env.Stdout, "The file holds the queue's scripts and environments, so keep it private. It leaves out the\n"+
					"cluster's keys, the configuration files, and the scripts that ClickHouse keeps for sacct.\n")
			}
			return err
		})
	})
}

func restoreCommand() *cli.Command {
	var cluster whichCluster
	into := backup.Target{SkipIDs: defaultSkippedIDs}
	return fileVerb(cli.Command{
		Name:    "sluiced restore",
		Summary: "Fill an empty cluster from a backup.",
	}, append(cluster.table(), getopt.Option{
		Long: "hold", Help: "hold every unfinished job, since it may have run after the backup", Set: getopt.Flag(&into.Hold),
	}, getopt.Option{
		Long: "skip-ids", Arg: "n", Help: fmt.Sprintf("how many job ids may have been given out since the backup (default %d)", into.SkipIDs),
		Set: getopt.Parsed(&into.SkipIDs, parseSkip),
	}), func(ctx context.Context, env *cli.Env, path string) error {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close() //nolint:errcheck // It is only read.
		checked, err := backup.Check(ctx, file, env.Stderr)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		return cluster.reach(ctx, true, func(ctx context.Context, access logAccess) error {
			into.Conn, into.Replicas, into.Console = access.conn, access.replicas, env.Stderr
			summary, err := checked.Restore(ctx, into)
			if err != nil {
				return err
			}
			describeRestore(env, summary, into.Hold)
			if access.dir == "" || access.settings.Conf != "" {
				return nil
			}
			// Without this, a plain "up" would replace the configuration with this machine as detected.
			access.settings.Conf = summary.Conf
			return access.dir.Save(access.settings)
		})
	})
}

func parseSkip(text string) (uint64, error) {
	n, err := strconv.ParseUint(text, 10, 32)
	if err != nil {
		return 0, errors.New("not a number from 0 to 4294967295")
	}
	return n, nil
}

func describeBackup(env *cli.Env, done string, s backup.Summary) {
	if lost := len(s.Scriptless); lost > 0 {
		fmt.Fprintf(env.Stderr, "warning: %d unfinished jobs have no script or environment in the backup, and cannot start from it: %v\n",
			lost, s.Scriptless[:min(lost, namedJobs)])
	}
	fmt.Fprintf(env.Stdout, "%s cluster %s as of %s, with %d jobs pending and %d running.\nFrame %d has the hash %s.\n",
		done, s.Cluster, s.Time.Format(time.RFC3339), s.Pending, s.Running, s.Frames, s.Hash)
}

func describeRestore(env *cli.Env, s backup.Summary, held bool) {
	describeBackup(env, "Restored", s)
	fmt.Fprintf(env.Stdout, "The next job gets the id %d.\n", s.NextJobID)
	switch {
	case s.Pending+s.Running == 0:
	case held:
		fmt.Fprintln(env.Stdout, `The unfinished jobs are held. "scontrol release" lets one go.`)
	default:
		fmt.Fprintln(env.Stdout, "A job that ran after the backup will run again.")
	}
	fmt.Fprintln(env.Stdout, `Start the cluster now. If it keeps its old ClickHouse database, then run "sluiced rebuild".`)
}
