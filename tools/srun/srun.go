// Package srun runs a step's tasks, in a job that exists or in one of its own.
package srun

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"github.com/sluice-hpc/sluice/internal/allocation"
	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/jobenv"
	"github.com/sluice-hpc/sluice/internal/jobopts"
	"github.com/sluice-hpc/sluice/internal/settings"
	"github.com/sluice-hpc/sluice/internal/stepclient"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

// Command describes srun.
func Command() *cli.Command {
	return &cli.Command{
		Name:         "srun",
		Summary:      "Run parallel tasks, as a step of the current job or as a job of their own.",
		Usage:        []string{"[options] command [args...] [: [options] command [args...]]..."},
		Options:      func() getopt.Table { return new(options).table() },
		Sections:     sections,
		SyntaxStatus: jobopts.BadOptionStatus,
		Run:          run,
	}
}

// launcher takes one step from its request to its end.
type launcher struct {
	env *cli.Env
	// options are the first part's, which also say what srun itself does.
	*options
	conn *client.Client
	// client is the name under which the cluster looks for this process.
	client  string
	signals <-chan os.Signal
	step    *step
	// own is the job that srun asked for, if it did.
	own *allocation.Allocation
}

func run(ctx context.Context, env *cli.Env) error {
	if job := env.Getenv("SLURM_JOB_ID"); job != "" {
		env.BeginConnecting(client.Expecting(allocation.Query(job)))
	} else {
		env.BeginConnecting()
	}
	parts, err := prepare(env)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	l := &launcher{env: env, options: parts[0].options, step: &step{parts: parts}}
	if l.conn, err = l.Connect(ctx, env); err != nil {
		return l.failed(noResources, err)
	}
	defer l.conn.Close()
	if l.Request.TestOnly {
		return l.estimate(ctx)
	}
	attend := l.conn.AttendSoon
	if mayBeStopped(env) {
		attend = l.conn.Attend
	}
	l.client = attend(ctx)
	l.signals = catchSignals()
	result, err := l.launch(ctx)
	if l.own != nil {
		l.giveBack(ctx, result, err)
	}
	if err != nil {
		return err
	}
	return cli.Exit(stepclient.Status(result.exit))
}

// mayBeStopped reports whether Ctrl-Z may come at any moment, as it may with the output in a file or a pipe.
func mayBeStopped(env *cli.Env) bool { return env.Terminal || env.SpeaksToTerminal() }

func (l *launcher) launch(ctx context.Context) (result outcome, err error) {
	if err := l.acquire(ctx); err != nil {
		return result, err
	}
	if err := l.unlessInterrupted(ctx, l.createStep); err != nil {
		if errors.Is(err, context.Canceled) {
			err = l.stepInterrupted(ctx)
		}
		return result, err
	}
	streams, nodes, err := l.plan(ctx)
	if err != nil {
		l.withdrawStep(ctx)
		return result, err
	}
	l.runHook(l.prolog, settings.SrunProlog)
	defer l.runHook(l.epilog, settings.SrunEpilog)
	result = l.supervise(ctx, nodes, streams)
	if err := streams.close(); err != nil {
		l.env.Errorf("%v", err)
		result.worsen(api.Exit{Code: 1})
	}
	return result, nil
}

// failed reports why there is no job or no step.
func (l *launcher) failed(what string, err error) error {
	if errors.Is(err, context.Canceled) {
		return cli.Exit(1)
	}
	lead := what + ": "
	if what == noResources {
		lead = jobopts.Lead(what, err)
	}
	l.env.Errorf("%s%s", lead, allocation.Explain(l.env, err))
	if l.immediate > 0 && (errors.Is(err, allocation.ErrBusy) || api.HasCode(err, api.CodeNodesBusy)) {
		return jobopts.Status(l.env, "SLURM_EXIT_IMMEDIATE")
	}
	return jobopts.Status(l.env, "SLURM_EXIT_ERROR")
}

func (l *launcher) infof(format string, args ...any) {
	if !l.Quiet {
		l.env.Infof(format, args...)
	}
}

func (l *launcher) warn(warnings []string) {
	for _, warning := range warnings {
		l.infof("warning: %s", warning)
	}
}

// runHook runs --prolog or --epilog on this machine. As in Slurm, its status changes nothing.
func (l *launcher) runHook(program string, key settings.Key) {
	if program == "" {
		program = settings.Value(l.step.site, key)
	}
	if program == "" || program == "none" {
		return
	}
	env := jobenv.Parse(l.env.Environ())
	env.Add(jobenv.ForJob(l.step.parts[0].job, l.step.site.ClusterName))
	env["SLURM_STEP_ID"], env["SLURM_STEPID"] = fmt.Sprint(l.step.number), fmt.Sprint(l.step.number)
	hook := exec.Command(program, l.command...)
	hook.Env, hook.Stdout, hook.Stderr = env.Entries(), os.Stdout, os.Stderr
	if err := hook.Run(); err != nil {
		l.env.Errorf("%s failed: %v", program, err)
	}
}
