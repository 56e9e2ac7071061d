package srun

import (
	"context"
	"errors"
	"syscall"
	"time"

	"github.com/sluice-hpc/sluice/internal/console"
	"github.com/sluice-hpc/sluice/internal/pmi"
	"github.com/sluice-hpc/sluice/internal/settings"
	"github.com/sluice-hpc/sluice/internal/stepclient"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// gatherFailures is how long a failure waits for others like it, to share their line.
const gatherFailures = 100 * time.Millisecond

// supervisor sees a launched step to its end. One goroutine runs all of its methods.
type supervisor struct {
	*launcher
	*tally
	running *stepclient.Step
	hub     *pmi.Hub

	// tell fires when failures are to be told, and overdue when --wait is up. leave ends all waiting.
	tell, overdue, leave <-chan time.Time
	// stopping says that the step has been told to stop, by srun or by anyone else.
	stopping      bool
	lastInterrupt time.Time
	// gone holds the nodes that the cluster has given up.
	gone map[int]bool
	// later takes what other goroutines want done.
	later chan func()
}

func (l *launcher) supervise(ctx context.Context, nodes []stepclient.Node, streams *streams) outcome {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if l.terminal != nil {
		if restore, err := console.MakeRaw(l.env); err == nil {
			defer restore()
		}
	}
	s := &supervisor{launcher: l, tally: newTally(nodes, l.step.tasks), gone: map[int]bool{}, later: make(chan func())}
	s.running = stepclient.Start(ctx, l.conn, nodes, streams)
	go func() {
		if err := s.running.Feed(streams.input, stepclient.AllTasks); err != nil && !errors.Is(err, syscall.EBADF) {
			s.post(ctx, func() { l.env.Errorf("Unable to read standard input: %v", err) })
		}
	}()
	defer s.tellFailures()
	for {
		select {
		case event, open := <-s.running.Events():
			if !open {
				return s.outcome
			}
			s.onEvent(ctx, event)
		case signal := <-l.signals:
			s.onSignal(ctx, signal.(syscall.Signal))
		case do := <-s.later:
			do()
		case <-s.tell:
			s.tellFailures()
		case <-s.overdue:
			s.killStragglers()
		case <-s.leave:
			l.env.Errorf("Timed out waiting for job step to complete")
			s.worsen(api.Exit{Signal: int(syscall.SIGKILL)})
			return s.outcome
		}
	}
}

func (s *supervisor) post(ctx context.Context, do func()) {
	select {
	case s.later <- do:
	case <-ctx.Done():
	}
}

func (s *supervisor) onEvent(ctx context.Context, event stepclient.Event) {
	if event.Stopped && !s.stopping {
		s.announceAbort()
	}
	node := s.nodes[event.Node].Name
	switch event.Kind {
	case stepclient.Started:
		s.mark(event.Node, taskRunning)
	case stepclient.Exited:
		s.onExit(event)
	case stepclient.Ended:
		s.outOfMemory = s.outOfMemory || event.OutOfMemory
		if s.mark(event.Node, taskFailed) || event.OutOfMemory {
			s.worsen(api.Exit{Code: 1})
		}
	case stepclient.Failed:
		s.env.Errorf("Task launch for StepId=%s failed on node %s: %v", s.step.id(), node, event.Err)
		s.giveUpOn(event.Node)
		s.withdrawStep(ctx)
	case stepclient.Silent:
		go s.inquire(ctx, event)
	case stepclient.PMI:
		s.onPMI(event)
	case stepclient.OutputFailed:
		s.onOutputFailure(event.Err)
	}
}

func (s *supervisor) onExit(event stepclient.Event) {
	if seconds := s.waitSeconds(); seconds > 0 && s.overdue == nil {
		s.overdue = time.After(time.Duration(seconds) * time.Second)
	}
	if !s.exited(event) {
		return
	}
	if s.tell == nil {
		s.tell = time.After(gatherFailures)
	}
	if !s.stopping && number(s.killOnBadExit, settings.Value(s.step.site, settings.KillOnBadExit)) != 0 {
		s.tellFailures()
		s.terminate()
	}
}

func (s *supervisor) waitSeconds() int {
	return number(s.wait, settings.Value(s.step.site, settings.WaitTime))
}

func (s *supervisor) tellFailures() {
	for _, line := range s.failures() {
		s.env.Errorf("%s", line)
	}
	s.tell = nil
}

func (s *supervisor) tellStates() {
	for _, line := range s.summary() {
		s.infof("StepId=%s %s", s.step.id(), line)
	}
}

// terminate gives the tasks KillWait seconds between SIGTERM and SIGKILL.
func (s *supervisor) terminate() {
	if !s.stopping {
		s.infof("Terminating StepId=%s", s.step.id())
	}
	s.stopping = true
	s.running.Cancel()
}

func (s *supervisor) kill() {
	s.running.Signal(int(syscall.SIGKILL))
	s.running.Cancel()
	if !s.stopping {
		s.announceAbort()
	}
}

func (s *supervisor) announceAbort() {
	s.stopping = true
	s.infof("Job step aborted: Waiting up to %d seconds for job step to finish.", int(s.grace().Seconds()))
}

// grace is how long a step that was told to stop may take.
func (s *supervisor) grace() time.Duration {
	return time.Duration(s.step.site.KillWait+2) * time.Second
}

func (s *supervisor) killStragglers() {
	s.infof("First task exited %ds ago", s.waitSeconds())
	s.tellStates()
	s.kill()
}

// giveUpOn ends a step that can no longer be whole.
func (s *supervisor) giveUpOn(node int) {
	s.mark(node, taskFailed)
	s.worsen(api.Exit{Code: 1})
	s.running.Abandon(node)
	s.terminate()
}

// onOutputFailure ends the step as a closed pipe would end a program. After any other failure the
// tasks may still do their work.
func (s *supervisor) onOutputFailure(err error) {
	if errors.Is(err, syscall.EPIPE) {
		s.stopping = true
		s.worsen(api.Exit{Signal: int(syscall.SIGPIPE)})
		s.kill()
		return
	}
	s.env.Errorf("Unable to write the tasks' output: %v", err)
	s.worsen(api.Exit{Code: 1})
}

// inquire asks the cluster what became of a node that does not answer. In an outage it learns
// nothing, and the next silence asks again.
func (s *supervisor) inquire(ctx context.Context, event stepclient.Event) {
	node := s.nodes[event.Node]
	fate, err := stepclient.AskFate(ctx, s.conn, node, event.Err)
	if err != nil || fate == stepclient.Alive {
		return
	}
	s.post(ctx, func() {
		if !s.gone[event.Node] {
			s.gone[event.Node] = true
			s.env.Errorf("%s", fate.Describe(node))
			s.giveUpOn(event.Node)
		}
	})
}
