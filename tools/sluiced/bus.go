package main

import (
	"context"
	"os"
	"os/signal"
	"strconv"
	"syscall"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/credential"
	"github.com/sluice-hpc/sluice/internal/daemon"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/statedir"
)

func indexOption(index *int) getopt.Option {
	return getopt.Option{
		Long: "index", Arg: "n", Help: `which of the servers named to "sluiced init" this is, counting from 1`,
		Set: getopt.Parsed(index, strconv.Atoi),
	}
}

func busCommand() *cli.Command {
	var path, state string
	var options credential.BusOptions
	var watched monitoring
	return optionsVerb(cli.Command{
		Name:    "sluiced bus",
		Summary: "Run one of the bus servers, which store the log.",
		Usage:   []string{"--cred FILE --index N --state DIR [options]"},
	}, append(getopt.Table{
		credFileOption(&path), indexOption(&options.Index),
		{Long: "state", Arg: "dir", Help: "this server's own folder, on a local disk", Set: getopt.String(&state)},
		{Long: "listen", Arg: "host", Help: "the address to listen on (default: the server's own, or all if it has a name)", Set: getopt.String(&options.Listen)},
	}, watched.table()...), func(ctx context.Context, env *cli.Env) error {
		cred, err := credential.LoadServer(path)
		if err != nil {
			return err
		}
		return holding(ctx, state, func(ctx context.Context, dir statedir.Dir) error {
			options.StoreDir = dir.Bus()
			process, err := daemon.Bus(ctx, watched.surroundings(env.Stderr), cred, options)
			return runUntilStopped(ctx, process, err)
		})
	})
}

func calloutCommand() *cli.Command {
	var path string
	var index int
	var watched monitoring
	return optionsVerb(cli.Command{
		Name:    "sluiced callout",
		Summary: "Check the tokens of those who connect to one stock nats-server.",
		Usage:   []string{"--cred FILE --index N [options]"},
	}, append(getopt.Table{credFileOption(&path), indexOption(&index)}, watched.table()...), func(ctx context.Context, env *cli.Env) error {
		cred, err := credential.LoadServer(path)
		if err != nil {
			return err
		}
		ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
		defer stop()
		process, err := daemon.Callout(ctx, watched.surroundings(env.Stderr), cred, index)
		return runUntilStopped(ctx, process, err)
	})
}
