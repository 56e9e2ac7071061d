package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/sluice-hpc/sluice/events/eventlog"
	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/services/accounting"
)

func rebuildCommand() *cli.Command {
	var cluster whichCluster
	var dsn string
	return optionsVerb(cli.Command{
		Name:    "sluiced rebuild",
		Summary: "Make ClickHouse's job tables anew from the log, while the cluster runs.",
		Usage:   []string{"[options]"},
	}, append(cluster.table(), getopt.Option{
		Long: "clickhouse", Arg: "dsn", Env: []string{"SLUICE_CLICKHOUSE_DSN"}, Set: getopt.String(&dsn),
		Help: `the database (default: the embedded one of "sluiced up")`,
	}), func(ctx context.Context, env *cli.Env) error {
		return cluster.reach(ctx, false, func(ctx context.Context, access logAccess) (err error) {
			if dsn == "" {
				if dsn, err = embeddedDSN(access); err != nil {
					return err
				}
			}
			log, err := eventlog.Open(ctx, access.conn, access.replicas)
			if err != nil {
				return err
			}
			rebuilt, err := accounting.Rebuild(ctx, log, dsn, env.Stderr)
			if err == nil {
				fmt.Fprintf(env.Stdout, "Rebuilt the history of %d jobs from %d frames.\n", rebuilt.Jobs, rebuilt.Frames)
			}
			return err
		})
	})
}

func embeddedDSN(access logAccess) (string, error) {
	if access.dir == "" {
		return "", errors.New("name the database with --clickhouse")
	}
	text, err := os.ReadFile(access.dir.DSN())
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", errors.New("this cluster has no embedded ClickHouse; name the database with --clickhouse")
	case access.stopped:
		return "", errors.New(`the embedded ClickHouse runs only with the cluster; run "sluiced up" first`)
	}
	return strings.TrimSpace(string(text)), err
}
