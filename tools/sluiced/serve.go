package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/credential"
	"github.com/sluice-hpc/sluice/internal/daemon"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/health"
	"github.com/sluice-hpc/sluice/internal/statedir"
	"github.com/sluice-hpc/sluice/internal/version"
	"github.com/sluice-hpc/sluice/tools/commands"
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
			if s.Program, err = dir.Install(append(commands.Names(), commands.Program)); err != nil {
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

// runUntilStopped takes what starting a process returned. A signal is no error, even during the start.
func runUntilStopped(ctx context.Context, process *daemon.Process, err error) error {
	if err == nil {
		process.Logger.Info("up", "version", version.Sluice(), "pid", os.Getpid())
		<-process.Done()
		return process.Stop()
	}
	if ctx.Err() != nil {
		return nil //nolint:nilerr // A signal ended the start.
	}
	return err
}

func probeCommand() *cli.Command {
	options := func() getopt.Table { return cli.HelpOptions('h') }
	return &cli.Command{
		Name:    "sluiced probe",
		Summary: "Exit with 0 if a health check answers 200, and otherwise say why not.",
		Usage:   []string{"URL"},
		Options: options,
		Run: func(ctx context.Context, env *cli.Env) error {
			urls, err := env.Parse(options())
			if err != nil {
				return err
			}
			if len(urls) != 1 {
				return errors.New("name one URL, such as http://127.0.0.1:9100/readyz")
			}
			return health.Probe(ctx, urls[0])
		},
	}
}
