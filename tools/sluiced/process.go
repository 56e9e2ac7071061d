package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/sluice-hpc/sluice/internal/daemon"
	"github.com/sluice-hpc/sluice/internal/statedir"
	"github.com/sluice-hpc/sluice/internal/version"
	"github.com/sluice-hpc/sluice/tools/commands"
)

// holding runs work until a signal asks it to stop, and keeps other processes out of the folder meanwhile.
func holding(ctx context.Context, state string, work func(context.Context, statedir.Dir) error) error {
	if state == "" {
		return errors.New("name a folder with --state")
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := statedir.Resolve(state)
	if err != nil {
		return err
	}
	if err := dir.Create(); err != nil {
		return err
	}
	unlock, err := dir.Lock(ctx)
	if err != nil {
		return err
	}
	return errors.Join(work(ctx, dir), unlock())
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

// installCommands links every command into the folder, and returns a lasting path to this program.
func installCommands(dir statedir.Dir) (string, error) {
	return dir.Install(append(commands.Names(), commands.Program))
}
