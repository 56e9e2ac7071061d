package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/daemon"
	"github.com/sluice-hpc/sluice/internal/locate"
)

const (
	// commandGrace is how long a command gets to end after SIGTERM.
	commandGrace = 10 * time.Second
	// The exit statuses that shells give.
	statusNotRun     = 127
	statusSignalBase = 128
)

// runCommand runs a command against the cluster, and returns its status as a cli.Exit.
func runCommand(ctx context.Context, cluster *daemon.Cluster, argv []string) error {
	// The cluster's own commands must be found first, also when one of them is the command.
	path := cluster.Dir.Bin() + string(os.PathListSeparator) + os.Getenv("PATH")
	if err := errors.Join(os.Setenv("PATH", path), os.Unsetenv(locate.EnvToken), os.Unsetenv(locate.EnvSlurmToken)); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		<-cluster.Done()
		cancel()
	}()
	command := exec.CommandContext(ctx, argv[0], argv[1:]...)
	command.Env = slices.Concat(os.Environ(), cluster.Env, []string{"SLURMRESTD_URL=" + cluster.RESTURL()})
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	command.WaitDelay = commandGrace
	err := command.Run()
	if command.ProcessState == nil {
		return &cli.Failure{Line: fmt.Sprintf("sluiced up: error: cannot run %s: %v", strings.Join(argv, " "), err), Status: statusNotRun}
	}
	if status := command.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return cli.Exit(statusSignalBase + int(status.Signal()))
	}
	return cli.Exit(command.ProcessState.ExitCode())
}
