package main

import (
	"context"
	"os"
	"strconv"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/credential"
	"github.com/sluice-hpc/sluice/internal/daemon"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/statedir"
)

func clickHouseCommand() *cli.Command {
	var path, state string
	var options daemon.EngineOptions
	var watched monitoring
	return optionsVerb(cli.Command{
		Name:    "sluiced clickhouse",
		Summary: "Run the embedded ClickHouse, and write its address and password to DIR/dsn.",
		Usage:   []string{"--cred FILE --state DIR [options]"},
	}, append(getopt.Table{
		credFileOption(&path),
		{Long: "state", Arg: "dir", Help: "the database's folder", Set: getopt.String(&state)},
		{Long: "listen", Arg: "host", Help: "the address to listen on, with no TLS (default 127.0.0.1)", Set: getopt.String(&options.Host)},
		{Long: "port", Arg: "n", Help: "the native protocol's port (default: the last one used, or any)", Set: getopt.Parsed(&options.Port, strconv.Atoi)},
	}, watched.table()...), func(ctx context.Context, env *cli.Env) error {
		cred, err := credential.LoadServer(path)
		if err != nil {
			return err
		}
		return holding(ctx, state, func(ctx context.Context, dir statedir.Dir) (err error) {
			s := watched.surroundings(env.Stderr)
			if s.Program, err = os.Executable(); err != nil {
				return err
			}
			process, err := daemon.Engine(ctx, s, cred, dir, options)
			return runUntilStopped(ctx, process, err)
		})
	})
}
