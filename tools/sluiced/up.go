package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/pprof"
	"slices"
	"strings"
	"syscall"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/daemon"
	"github.com/sluice-hpc/sluice/internal/front"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/shellword"
	"github.com/sluice-hpc/sluice/internal/statedir"
	"github.com/sluice-hpc/sluice/internal/version"
)

type upOptions struct {
	state, conf, clickhouse, profile string
	detach                           bool
	command                          []string
	watched                          monitoring
	rest                             front.Address
}

func (o *upOptions) table() getopt.Table {
	return slices.Concat(getopt.Table{
		stateOption(&o.state),
		{Long: "conf", Arg: "file", Help: "a slurm.conf (default: the last one used, or else this machine as detected)", Set: getopt.String(&o.conf)},
		{Long: "detach", Help: "return once the nodes are ready, and leave the cluster running", Set: getopt.Flag(&o.detach)},
		{
			Long: "clickhouse", Arg: "dsn", Env: []string{"SLUICE_CLICKHOUSE_DSN"}, Set: getopt.String(&o.clickhouse),
			Help: `a clickhouse:// server for the history, or "off" (default "embedded")`,
		},
		{Long: "cpu-profile", Arg: "file", Help: "write a CPU profile of the servers when they stop", Set: getopt.String(&o.profile)},
	}, restOptions(&o.rest, "a free port on loopback"), o.watched.table(), cli.HelpOptions('h'))
}

func upCommand() *cli.Command {
	return &cli.Command{
		Name:    "sluiced up",
		Summary: "Start a cluster on this machine, or carry on with the one in the folder.",
		Usage:   []string{"[options]", "[options] -- COMMAND [args...]"},
		Options: func() getopt.Table { return new(upOptions).table() },
		Run:     up,
	}
}

func up(ctx context.Context, env *cli.Env) (err error) {
	o := upOptions{clickhouse: daemon.EmbeddedClickHouse}
	if o.command, err = env.Parse(o.table()); err != nil {
		return err
	}
	switch {
	case o.detach && len(o.command) > 0:
		return errors.New("--detach and a command exclude each other")
	case o.clickhouse != daemon.EmbeddedClickHouse && o.clickhouse != daemon.NoClickHouse && !strings.Contains(o.clickhouse, "://"):
		return errors.New(`--clickhouse takes "embedded", "off" or a DSN such as clickhouse://user:password@host:9000/sluice`)
	}
	dir, err := statedir.Resolve(o.state)
	if err != nil {
		return err
	}
	if err := dir.Create(); err != nil {
		return err
	}
	logFile, err := os.OpenFile(dir.Log(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, logFile.Close()) }()
	if !o.detach {
		return o.serve(ctx, dir, logFile, foreground{env.Stderr})
	}
	parent := parentPipe()
	if parent == nil {
		return detach(env, logFile)
	}
	env.Stderr = io.MultiWriter(env.Stderr, parent) // An error goes to the log file, and to the parent if it still waits.
	return o.serve(ctx, dir, logFile, parent)
}

// console is the person who started the cluster.
type console interface {
	io.Writer
	// ready ends the start-up with a message.
	ready(dir statedir.Dir)
}

type foreground struct{ io.Writer }

func (f foreground) ready(dir statedir.Dir) {
	fmt.Fprintf(f, "Sluice is up. Ctrl-C stops it. In another terminal, type:\n\n%s", firstSteps(dir))
}

func firstSteps(dir statedir.Dir) string {
	return fmt.Sprintf("  . %s\n  sinfo\n  sbatch --wrap 'echo hello'\n  sacct\n  sluice web\n", shellword.Quote(dir.Env()))
}

// stopSignals leaves SIGHUP alone under nohup.
func stopSignals() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) {
		return []os.Signal{os.Interrupt, syscall.SIGTERM}
	}
	return []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}
}

func (o *upOptions) serve(ctx context.Context, dir statedir.Dir, logFile io.Writer, person console) (err error) {
	interrupted, stopListening := signal.NotifyContext(ctx, stopSignals()...)
	defer stopListening()
	unlock, err := dir.Lock(interrupted)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, unlock()) }()
	options, err := o.prepare(dir, logFile)
	if err != nil {
		return err
	}
	options.Console = person
	stopProfile, err := startProfile(o.profile)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stopProfile()) }()

	// A signal aborts the start. After that, a command gets to use the cluster while it cleans up.
	ctx, abort := context.WithCancel(ctx)
	defer abort()
	started := context.AfterFunc(interrupted, abort)
	cluster, err := daemon.Start(ctx, options)
	if started(); err != nil {
		return err
	}
	options.Logger.Info("up", "version", version.Sluice(), "pid", os.Getpid())
	if len(o.command) > 0 {
		err = runCommand(interrupted, cluster, o.command)
	} else {
		person.ready(dir)
		select {
		case <-interrupted.Done():
		case <-cluster.Done():
		}
	}
	if !o.detach {
		mentionRunningJobs(ctx, person, dir)
	}
	options.Logger.Info("down")
	return cmp.Or(cluster.Stop(), err)
}

func (o *upOptions) prepare(dir statedir.Dir, logFile io.Writer) (options daemon.Options, err error) {
	options = daemon.Options{Surroundings: o.watched.surroundings(logFile), Dir: dir, ClickHouse: o.clickhouse, REST: o.rest}
	if options.Settings, err = dir.Settings(); err != nil {
		return options, err
	}
	if o.conf != "" {
		if options.Settings.Conf, err = filepath.Abs(o.conf); err != nil {
			return options, err
		}
	}
	options.Program, err = installCommands(dir)
	return options, err
}

func startProfile(path string) (stop func() error, err error) {
	if path == "" {
		return func() error { return nil }, nil
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	return func() error {
		pprof.StopCPUProfile()
		return file.Close()
	}, pprof.StartCPUProfile(file)
}
