package main

import (
	"context"
	"path/filepath"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/credential"
	"github.com/sluice-hpc/sluice/internal/daemon"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/statedir"
)

// inOwnScope runs a command in a new systemd scope, whose cgroup it may manage.
var inOwnScope = []string{
	"systemd-run", "--scope", "--quiet", "--collect", "--description=Sluice jobs",
	"--property=Delegate=yes", "--property=TasksMax=infinity", "--",
}

func agentCommand() *cli.Command {
	var path, state, node string
	var join *string
	var scope bool
	var watched monitoring
	return optionsVerb(cli.Command{
		Name:    "sluiced agent",
		Summary: "Run a compute node's jobs. They keep running when this stops.",
		Usage:   []string{"--cred FILE --state DIR [options]", "--node NAME [--state DIR] [options]"},
	}, append(getopt.Table{
		credFileOption(&path),
		{Long: "node", Arg: "name", Help: `serve this node of the cluster that "sluiced up" runs in --state`, Set: getopt.String(&node)},
		{Long: "join", Arg: "keys", Help: `make the node if the cluster lacks it, with these keys of a NodeName line, such as "Feature=spot"`, Set: func(keys string) error {
			join = &keys
			return nil
		}},
		{Long: "state", Arg: "dir", Help: "this node's own folder, on a local disk", Set: getopt.String(&state)},
		{Long: "scope", Help: "keep the jobs in a systemd scope of their own, so that they outlive the agent's unit", Set: getopt.Flag(&scope)},
	}, watched.table()...), func(ctx context.Context, env *cli.Env) error {
		s := watched.surroundings(env.Stderr)
		if s.Join = join; scope {
			s.KeeperWrapper = inOwnScope
		}
		if node != "" {
			return runGuest(ctx, s, state, node)
		}
		cred, err := credential.Load(path)
		if err != nil {
			return err
		}
		return holding(ctx, state, func(ctx context.Context, dir statedir.Dir) (err error) {
			if s.Program, err = installCommands(dir); err != nil {
				return err
			}
			process, err := daemon.Agent(ctx, s, cred, dir)
			return runUntilStopped(ctx, process, err)
		})
	})
}

func runGuest(ctx context.Context, s daemon.Surroundings, state, node string) error {
	dir, err := statedir.Resolve(state)
	if err != nil {
		return err
	}
	s.Program = filepath.Join(dir.Bin(), "sluiced")
	return holding(ctx, dir.Guest(node), func(ctx context.Context, _ statedir.Dir) error {
		process, err := daemon.Guest(ctx, s, dir, node)
		return runUntilStopped(ctx, process, err)
	})
}

func loginCommand() *cli.Command {
	var path, state string
	var watched monitoring
	return optionsVerb(cli.Command{
		Name:    "sluiced login",
		Summary: "Give the users of a login machine their commands and tokens. They source DIR/env.sh.",
		Usage:   []string{"--cred FILE --state DIR [options]"},
	}, append(getopt.Table{
		credFileOption(&path),
		{Long: "state", Arg: "dir", Help: "the folder for env.sh, the commands and the token socket", Set: getopt.String(&state)},
	}, watched.table()...), func(ctx context.Context, env *cli.Env) error {
		cred, err := credential.Load(path)
		if err != nil {
			return err
		}
		return holding(ctx, state, func(ctx context.Context, dir statedir.Dir) error {
			if _, err := installCommands(dir); err != nil {
				return err
			}
			process, err := daemon.Login(ctx, watched.surroundings(env.Stderr), cred, dir)
			return runUntilStopped(ctx, process, err)
		})
	})
}
