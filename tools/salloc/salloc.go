// Package salloc holds a job's nodes while a command runs on this machine.
package salloc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/sluice-hpc/sluice/internal/allocation"
	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/jobopts"
	"github.com/sluice-hpc/sluice/internal/jobspec"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

// bellAfter is the wait past which a granted job rings the bell unasked.
const bellAfter = 10 * time.Second

// Command describes salloc.
func Command() *cli.Command {
	return &cli.Command{
		Name:         "salloc",
		Summary:      "Get nodes, run a command or a shell on this machine, and give them back when it ends.",
		Usage:        []string{"[options] [: options]... [command [args...]]"},
		Options:      func() getopt.Table { return new(options).table() },
		SyntaxStatus: jobopts.BadOptionStatus,
		Run:          run,
	}
}

// session is one use of salloc.
type session struct {
	*options
	env     *cli.Env
	job     *allocation.Allocation
	site    *api.Config
	signals chan os.Signal
}

func run(ctx context.Context, env *cli.Env) error {
	o, components, err := prepare(env)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s := &session{options: o, env: env, signals: make(chan os.Signal, 8)}
	conn, err := o.Connect(ctx, env)
	if err != nil {
		return s.failed(err)
	}
	defer conn.Close()
	signal.Notify(s.signals, caughtSignals()...)
	if err := s.allocate(ctx, conn, components); err != nil {
		if s.job != nil {
			s.release(ctx, api.Exit{Code: 1})
		}
		return s.failed(err)
	}
	s.infof("Granted job allocation %d", s.job.ID)
	if o.noShell {
		return nil
	}
	return cli.Exit(s.hold(ctx))
}

// caughtSignals leaves SIGHUP alone under nohup.
func caughtSignals() []os.Signal {
	caught := []os.Signal{syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2}
	if !signal.Ignored(syscall.SIGHUP) {
		caught = append(caught, syscall.SIGHUP)
	}
	return caught
}

func (s *session) allocate(ctx context.Context, conn *client.Client, components []api.JobRequest) (err error) {
	if components[0].Client = jobspec.Unattended; !s.noShell {
		components[0].Client = conn.Attend(ctx)
	}
	if err := cli.ConfirmClusters(ctx, conn, s.Clusters); err != nil {
		return err
	}
	if s.job, err = allocation.Submit(ctx, conn, components); err != nil {
		return err
	}
	for _, result := range s.job.Results {
		jobopts.PrintNotices(s.env, result.Notices)
		for _, warning := range result.Warnings {
			s.infof("warning: %s", warning)
		}
	}
	err = s.await(ctx)
	s.site = s.job.Site
	return err
}

func (s *session) await(ctx context.Context) error {
	ctx, stop := signal.NotifyContext(ctx, caughtSignals()...)
	defer stop()
	if len(s.signals) > 0 {
		stop()
	}
	began, queued := time.Now(), false
	err := s.job.Await(ctx, s.immediate, func() {
		queued = true
		s.infof("Pending job allocation %d\njob %[1]d queued and waiting for resources", s.job.ID)
	})
	if errors.Is(err, context.Canceled) || errors.Is(err, allocation.ErrRevoked) {
		s.infof("Job allocation %d has been revoked.", s.job.ID)
	}
	if err != nil {
		return err
	}
	if queued {
		s.infof("job %d has been allocated resources", s.job.ID)
	}
	if s.env.Terminal && (s.bell == nil && time.Since(began) > bellAfter || s.bell != nil && *s.bell) {
		fmt.Fprint(s.env.Stdout, "\a")
	}
	return s.env.Stdout.Flush()
}

func (s *session) failed(err error) error {
	switch {
	case errors.Is(err, context.Canceled):
		s.infof("Job aborted due to signal")
	case errors.Is(err, allocation.ErrBusy):
		s.env.Errorf("Unable to allocate resources: %v", err)
		return jobopts.Status(s.env, "SLURM_EXIT_IMMEDIATE")
	default:
		s.env.Errorf("%s%s", jobopts.Lead("Job submit/allocate failed", err), allocation.Explain(s.env, err))
	}
	return jobopts.Status(s.env, "SLURM_EXIT_ERROR")
}

func (s *session) release(ctx context.Context, exit api.Exit) {
	if err := s.job.Release(ctx, exit); err != nil {
		s.env.Errorf("Unable to clean up job allocation %d: %v", s.job.ID, err)
	}
}

func (s *session) infof(format string, args ...any) {
	if !s.Quiet {
		s.env.Infof(format, args...)
	}
}
