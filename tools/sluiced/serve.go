package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/credential"
	"github.com/sluice-hpc/sluice/internal/daemon"
	"github.com/sluice-hpc/sluice/internal/getopt"
)

func serveCommand() *cli.Command {
	var path string
	var options daemon.ServeOptions
	var watched monitoring
	table := slices.Concat(getopt.Table{
		credFileOption(&path),
		{Long: "conf", Arg: "file", Help: `scheduling's slurm.conf, for a new cluster and for "scontrol reconfigure"`, Set: getopt.String(&options.Conf)},
		{
			Long: "clickhouse", Arg: "dsn", Env: []string{"SLUICE_CLICKHOUSE_DSN"}, Set: getopt.String(&options.ClickHouse),
			Help: "accounting's clickhouse:// server, or a file that names it",
		},
	}, restOptions(&options.REST, "nowhere"), watched.table(), cli.HelpOptions('h'))
	return &cli.Command{
		Name:    "sluiced serve",
		Summary: "Run services. An instance of one that is running elsewhere is its standby.",
		Usage:   []string{"SERVICE[,SERVICE...] --cred FILE [options]", "all --cred FILE [options]"},
		Options: func() getopt.Table { return table },
		Run: func(ctx context.Context, env *cli.Env) error {
			operands, err := env.Parse(table)
			if err != nil {
				return err
			}
			switch list := strings.Join(operands, ","); list {
			case "":
				return errors.New("name the services to run: all, or some of " + strings.Join(daemon.Services(), ", "))
			case "all":
				options.Services = daemon.Services()
			default:
				options.Services = strings.Split(list, ",")
			}
			cred, err := credential.LoadServer(path)
			if err != nil {
				return err
			}
			ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
			defer stop()
			process, err := daemon.Serve(ctx, watched.surroundings(env.Stderr), cred, options)
			return runUntilStopped(ctx, process, err)
		},
	}
}
