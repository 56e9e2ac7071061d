package salloc

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"

	"golang.org/x/term"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/jobenv"
	"github.com/sluice-hpc/sluice/internal/settings"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// hold runs the command, gives the job back, and returns salloc's exit status.
func (s *session) hold(ctx context.Context) int {
	terminal, _ := term.GetState(syscall.Stdin)
	cmd, err := s.start()
	if err != nil {
		s.env.Errorf("Unable to exec command %q: %v", cmd.Args[0], err)
		s.relinquish(ctx, api.Exit{Code: 1})
		return 1
	}
	exited, revoked := make(chan struct{}), make(chan api.Job, 1)
	go func() {
		_ = cmd.Wait() // ProcessState has the outcome.
		close(exited)
	}()
	go func() {
		if last, err := s.job.AwaitEnd(ctx); err == nil {
			revoked <- last
		}
	}()
	for held := true; ; {
		select {
		case last := <-revoked:
			held = false
			s.onRevoked(last, cmd.Process, terminal != nil)
		case caught := <-s.signals:
			if caught == syscall.SIGTERM || caught == syscall.SIGHUP {
				_ = cmd.Process.Signal(caught) // It may just have ended.
			}
			if caught == syscall.SIGHUP {
				s.relinquish(ctx, api.Exit{})
				return 0
			}
		case <-exited:
			status := cmd.ProcessState.Sys().(syscall.WaitStatus)
			exit := api.Exit{Code: status.ExitStatus()}
			if status.Signaled() {
				exit = api.Exit{Signal: int(status.Signal())}
				restore(terminal)
			}
			if held {
				s.relinquish(ctx, exit)
			}
			return exitStatus(exit)
		}
	}
}

// restore undoes what a command that was killed did to the terminal, which it may not have given back.
func restore(terminal *term.State) {
	if terminal != nil {
		signal.Ignore(syscall.SIGTTOU)
		_ = term.Restore(syscall.Stdin, terminal) // It fails only if the terminal has gone.
	}
}

// exitStatus takes the signals with which people end a session for success, as Slurm does.
func exitStatus(exit api.Exit) int {
	switch syscall.Signal(exit.Signal) {
	case 0, syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGKILL:
		return exit.Code
	}
	return 1
}

func (s *session) relinquish(ctx context.Context, exit api.Exit) {
	s.infof("Relinquishing job allocation %d", s.job.ID)
	s.release(ctx, exit)
}

func (s *session) onRevoked(last api.Job, command *os.Process, onTerminal bool) {
	if limit := int64(last.Spec.TimeLimit); limit > 0 && last.EndTime-last.StartTime-last.SuspendedSeconds >= 60*limit {
		s.infof("Job %d has exceeded its time limit and its allocation has been revoked.", s.job.ID)
	} else {
		s.infof("Job allocation %d has been revoked.", s.job.ID)
	}
	kill := s.killSignal
	if kill == defaultKill {
		if kill = syscall.SIGTERM; onTerminal {
			kill = syscall.SIGHUP
		}
	}
	if kill != 0 {
		_ = command.Signal(kill) // It may just have ended.
	}
}

func (s *session) start() (*exec.Cmd, error) {
	argv := s.argv()
	cmd := exec.Command(argv[0], argv[1:]...)
	if errors.Is(cmd.Err, exec.ErrDot) {
		cmd.Err = nil // The user put "." on PATH.
	} else if errors.Is(cmd.Err, exec.ErrNotFound) {
		cmd.Path, cmd.Err = "./"+argv[0], nil
	}
	cmd.Dir, cmd.Env = s.Request.Chdir, s.environment().Entries()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if s.User != "" {
		owner := s.job.Jobs[0].Owner
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: owner.UID, Gid: owner.GID}}
	}
	return cmd, cmd.Start()
}

// argv is the command, or else the user's shell, which a site may want on the job's first node.
func (s *session) argv() []string {
	if len(s.command) > 0 {
		return s.command
	}
	for _, parameter := range cli.SplitList(settings.Value(s.site, settings.LaunchParameters)) {
		if strings.EqualFold(parameter, "use_interactive_step") {
			options := cmp.Or(strings.Trim(settings.Value(s.site, settings.InteractiveStepOptions), `"`), `--interactive --preserve-env --pty "${SHELL:-/bin/sh}"`)
			return []string{"/bin/sh", "-c", "exec srun " + options}
		}
	}
	return []string{cmp.Or(s.env.Getenv("SHELL"), "/bin/sh")}
}

func (s *session) environment() jobenv.Set {
	env := jobenv.Parse(s.env.Environ())
	env.LeaveJob()
	maps.Copy(env, s.StepEnv)
	maps.Copy(env, s.Origin())
	env.Add(jobenv.ForJob(&s.job.Jobs[0], s.site.ClusterName))
	env.Add(jobenv.ForComponents(s.job.Jobs))
	env.AddLauncherOptions()
	if s.Request.Chdir != s.SubmitDir {
		env["SLURM_SUBMIT_DIR"], env["PWD"] = s.Request.Chdir, s.Request.Chdir
	}
	if bundle := s.Request.Container; bundle != "" {
		env["SLURM_CONTAINER"], env["SRUN_CONTAINER"] = bundle, bundle
	}
	return env
}
