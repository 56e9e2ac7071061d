package keeper

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/sluice-hpc/sluice/agent/relay"
	"github.com/sluice-hpc/sluice/agent/spawn"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/stepio"
)

// errStopped is why a process is not started once its step has been told to stop.
var errStopped = errors.New("the step was stopped")

// rank is what Slurm calls a task: one of a step's commands, with its prologs and epilogs.
type rank struct {
	step *step
	*stepio.Task
	// local is its place on the node.
	local int
	// spec is without arguments and environment, and its paths are absolute.
	spec        Spec
	hasTerminal bool
	input       *relay.Reader
	// started tells the step that the rank has had its first process, or will have none.
	started func()
	// pid is that of the command while it runs.
	pid      atomic.Int32
	terminal atomic.Pointer[os.File]
	// usage is guarded by the keeper's mutex.
	usage api.Usage

	// theirs are the streams for the command, by descriptor. The keeper reads sources and closes ours.
	theirs  [spawn.ExtraStream + 1]*os.File
	ours    []*os.File
	sources []*relay.Source
}

func (s *step) newRank(local int) *rank {
	l := s.launch
	r := &rank{step: s, Task: &l.Tasks[local], local: local, spec: *s.spec, hasTerminal: local == 0 && l.Terminal != nil}
	path := func(file string) string {
		if r.hasTerminal {
			return ""
		} else if file == "" || filepath.IsAbs(file) {
			return file
		}
		return l.Dir + "/" + file
	}
	r.spec.Stdin, r.spec.Stdout, r.spec.Stderr = path(r.Stdin), path(r.Stdout), path(r.Stderr)
	r.spec.Dir, r.spec.Umask, r.spec.Append = l.Dir, l.Umask, true
	if r.spec.Stdin == "" {
		r.input = s.inbox.AddReader(r.Rank)
	}
	return r
}

func (r *rank) run() api.Exit {
	s := r.step
	command := &launch{Spec: r.spec, rank: r}
	command.Args, command.Env = r.Argv, overlay(s.launch.Env, slices.Concat(r.Env, s.spec.Env, s.cell.BindingEnv()))
	command.Env = s.cell.WithGPUs(command.Env, r.local)
	exit, err := r.runCommand(command)
	switch {
	case errors.Is(err, errStopped):
		exit = api.Exit{Signal: int(unix.SIGTERM)}
	case err != nil:
		r.flush()
		r.complain(describe(err, &r.spec))
		exit = api.Exit{Code: 1}
	}
	r.started()
	r.closeTheirs()
	r.closeInput()
	r.flush()
	record := stepio.Record{Kind: stepio.KindExit, Rank: r.Rank, Exit: exit}
	s.keeper.do(func() { record.Stopped, record.OutOfMemory = s.task.end.Stopped, s.cell.OOMKills() > 0 })
	s.outbox.Add(record)
	if err == nil {
		r.runEpilogs(command.Env)
	}
	return exit
}

func (r *rank) runCommand(command *launch) (api.Exit, error) {
	if err := r.openStreams(command); err != nil {
		return api.Exit{}, err
	}
	if r.theirs[spawn.ExtraStream] != nil {
		command.Env = overlay(command.Env, []string{"PMI_FD=" + strconv.Itoa(spawn.ExtraStream)})
	}
	for _, prolog := range r.step.launch.Prologs {
		if err := r.runProlog(prolog, command); err != nil {
			return api.Exit{}, err
		}
	}
	command.streams, command.hasTerminal = r.theirs[:], r.hasTerminal
	defer r.pid.Store(0)
	return r.await(command, func() {
		r.pid.Store(command.pid.Load())
		r.closeTheirs()
	})
}

// await runs a process to its end. It calls started once the process has its streams.
func (r *rank) await(l *launch, started func()) (api.Exit, error) {
	k, t := r.step.keeper, r.step.task
	ended, err := make(chan api.Exit, 1), errStopped
	l.TempDir = cmp.Or(Getenv(l.Env, "TMPDIR"), fallbackDir)
	p := &process{task: t, rank: r, ended: func(exit api.Exit) { ended <- exit }}
	p.started = func(launchErr error) {
		// The stop's signal may have come too early for it.
		if pid := int(p.pid.Load()); t.roots[pid] && t.stopping != nil && !t.stopping.killAt.IsZero() && !l.isEpilog {
			_ = unix.Kill(-pid, unix.SIGTERM)
		}
		err = launchErr
	}
	start := func() {}
	k.do(func() {
		if t.stopping == nil || l.isEpilog {
			start = k.expect(p, l)
		}
	})
	if start(); err != nil {
		return api.Exit{}, err
	}
	started()
	r.started()
	return <-ended, nil
}

// describe uses Slurm's words for a file that cannot be opened.
func describe(err error, spec *Spec) string {
	failure, _ := errors.AsType[*spawn.Error](err)
	if failure == nil || failure.Step != spawn.StepOpen {
		return err.Error()
	}
	stream := "stdin"
	switch failure.Subject {
	case spec.Stdout:
		stream = "stdout"
	case spec.Stderr:
		stream = "stderr"
	}
	return fmt.Sprintf("Could not open %s file %s: %s", stream, failure.Subject, failure.Reason())
}

// complain adds an error to the rank's stderr, or to the client's if that file does not take it.
func (r *rank) complain(text string) {
	if r.spec.Stderr != "" && complain(r.step.cell, &r.spec, text) {
		return
	}
	r.step.outbox.Add(stepio.Record{Kind: stepio.KindStderr, Rank: r.Rank, Data: []byte(errorLine(text))})
}
