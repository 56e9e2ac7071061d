package srun

import (
	"context"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/sluice-hpc/sluice/internal/allocation"
	"github.com/sluice-hpc/sluice/internal/console"
	"github.com/sluice-hpc/sluice/internal/selfpipe"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const (
	// secondInterrupt is how soon a Ctrl-C must follow another to end the step.
	secondInterrupt = time.Second
	// jobLookUp bounds the question that comes between SIGTERM and the end of the step.
	jobLookUp = 2 * time.Second
)

// catchSignals includes SIGPIPE, so that a closed pipe is an error and not the end of this process.
func catchSignals() <-chan os.Signal {
	wanted := []syscall.Signal{
		syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM, syscall.SIGWINCH, syscall.SIGPIPE,
	}
	if !signal.Ignored(syscall.SIGHUP) { // It is, under nohup.
		wanted = append(wanted, syscall.SIGHUP)
	}
	return selfpipe.Catch(wanted...)
}

// unlessInterrupted runs a wait that a signal ends. There are no tasks yet to pass it on to.
func (l *launcher) unlessInterrupted(ctx context.Context, wait func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	done := make(chan error)
	go func() { done <- wait(ctx) }()
	for interrupted := false; ; {
		select {
		case err := <-done:
			if err == nil && interrupted {
				return context.Canceled
			}
			return err
		case caught := <-l.signals:
			if caught != syscall.SIGWINCH && caught != syscall.SIGPIPE {
				interrupted = true
				cancel()
			}
		}
	}
}

func (s *supervisor) onSignal(ctx context.Context, caught syscall.Signal) {
	switch caught {
	case syscall.SIGPIPE:
	case syscall.SIGWINCH:
		if window := console.Window(); window != nil {
			s.running.Resize(*window)
		}
	case syscall.SIGINT:
		s.onInterrupt()
	case syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT:
		// When a job is stopped its script's srun gets SIGTERM too. The tasks must still have their KillWait.
		if !s.isJobStopping(ctx) {
			s.force()
		}
	default:
		s.running.Signal(int(caught))
	}
}

func (s *supervisor) isJobStopping(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, jobLookUp)
	defer cancel()
	jobs, _, err := allocation.Find(ctx, s.conn, strconv.FormatUint(s.step.jobs[0].JobID, 10))
	return err == nil && jobs[0].State == api.Completing
}

func (s *supervisor) onInterrupt() {
	soon := time.Since(s.lastInterrupt) < secondInterrupt
	s.lastInterrupt = time.Now()
	switch {
	case s.interrupted, s.forwardInterrupts && soon:
		s.force()
	case s.forwardInterrupts, soon, s.quitOnInterrupts:
		s.infof("sending Ctrl-C to StepId=%s", s.step.id())
		s.running.Signal(int(syscall.SIGINT))
		if !s.forwardInterrupts {
			s.interrupted = true
			s.announceAbort()
			s.running.Cancel()
		}
	default:
		s.infof("interrupt (one more within 1 sec to abort)")
		s.tellStates()
	}
}

// force kills the tasks, and does not wait for ever to hear of it.
func (s *supervisor) force() {
	s.infof("forcing job termination")
	s.kill()
	if s.leave == nil {
		s.leave = time.After(s.grace())
	}
}
