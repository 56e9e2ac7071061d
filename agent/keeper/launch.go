package keeper

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/sluice-hpc/sluice/agent/confine"
	"github.com/sluice-hpc/sluice/agent/spawn"
	"github.com/sluice-hpc/sluice/internal/rlimits"
)

const (
	fallbackDir = "/tmp"
	// errorPrefix is Slurm's, because tools search jobs' output for it.
	errorPrefix = "slurmstepd: error: "
)

// launch starts a process of a task. Whatever concerns the user's paths happens in that process,
// as the user. When it meets a problem that has a remedy it exits, and another takes its place.
type launch struct {
	Spec
	// A launch is of a script, or for a rank. Then Args starts with the command, and a stream with no
	// path is in streams.
	script  string
	rank    *rank
	streams []*os.File
	// A hook is a prolog or an epilog.
	hasTerminal, isHook, isEpilog bool
	// printed goes to stdout first.
	printed string

	enrol func(*spawn.Plan)
	cell  *confine.Cell
	// pid is the latest attempt's.
	pid *atomic.Int32

	makeFolders bool
	// exitCode, once set, is all that is left to do after printing the notices.
	exitCode int
}

// run returns an error if the task has no process to wait for.
func (l *launch) run() error {
	if l.rank == nil {
		if err := os.MkdirAll(filepath.Dir(l.script), 0o711); err != nil {
			return fmt.Errorf("%w: %w", errSpool, err)
		}
	}
	for {
		err := l.plan().Run(l.pid)
		var failure *spawn.Error
		if !errors.As(err, &failure) {
			return err
		}
		if failure.Step == spawn.StepWrite && failure.Subject == l.script {
			return fmt.Errorf("%w: %w", errSpool, err)
		}
		if !l.remedy(failure) {
			if l.rank == nil {
				complain(l.cell, &l.Spec, failure.Error())
			}
			return err
		}
	}
}

func (l *launch) plan() *spawn.Plan {
	p := spawn.New(l.streams...)
	l.enrol(p)
	if l.rank == nil {
		p.WriteProgram(l.script, l.Script, l.UID)
		l.cell.Enter(p, 0)
	} else {
		l.cell.Enter(p, l.rank.local)
	}
	if l.hasTerminal {
		p.TakeTerminal()
	}
	p.Become(l.UID, l.GID, l.Groups)
	p.Umask(l.Umask)
	p.Chdir(l.Dir)
	if l.TempDir != fallbackDir {
		p.TryMkdir(l.TempDir, 0o700)
		p.RequireWritable(l.TempDir)
	}
	l.openFiles(p)
	if l.exitCode != 0 {
		p.Say(errorLine(l.Notices[len(l.Notices)-1]))
		p.Exit(l.exitCode)
		return p
	}
	for _, notice := range l.Notices {
		p.Say(errorLine(notice))
	}
	if l.rank != nil && !l.isHook {
		if report := l.cell.BindingReport(l.rank.Rank, l.rank.local); report != "" {
			p.Say(report)
		}
	}
	if l.printed != "" {
		p.Print(l.printed)
	}
	limits, env := rlimits.Take(overlay(l.Env, []string{"PWD=" + l.Dir, "TMPDIR=" + l.TempDir}))
	for _, limit := range limits {
		p.Limit(limit.Resource, limit.Soft)
	}
	env = slices.DeleteFunc(env, func(entry string) bool { return strings.HasPrefix(entry, l.PIDVar+"=") })
	paths, argv := l.command()
	p.Exec(paths, argv, env, l.PIDVar)
	return p
}

// command returns where the program may be, in the order to try.
func (l *launch) command() (paths, argv []string) {
	switch argv = l.Args; {
	case l.rank == nil:
		if argv = l.cell.Command(0, slices.Concat([]string{l.script}, argv)); l.Prolog+l.Epilog != "" {
			argv = append(helperCommand(helperAround, l.Prolog, l.Epilog), argv...)
		}
	case !l.isHook:
		argv = l.cell.Command(l.rank.Rank, argv)
	}
	name := argv[0]
	if !strings.Contains(name, "/") {
		for dir := range strings.SplitSeq(cmp.Or(Getenv(l.Env, "PATH"), l.Step.Path), ":") {
			paths = append(paths, cmp.Or(dir, ".")+"/"+name)
		}
	}
	return append(paths, name), argv
}

func (l *launch) openFiles(p *spawn.Plan) {
	if l.makeFolders {
		makeParents(p, l.Stdout)
		makeParents(p, l.Stderr)
	}
	// O_APPEND in both modes, so that the script does not write over a later notice.
	flags := unix.O_WRONLY | unix.O_CREAT | unix.O_APPEND
	if !l.Append {
		flags |= unix.O_TRUNC
	}
	if l.Stdout != "" {
		p.Open(1, l.Stdout, flags)
	}
	if l.Stderr != "" && l.Stderr == l.Stdout {
		p.Dup(1, 2)
	} else if l.Stderr != "" {
		p.Open(2, l.Stderr, flags)
	}
	if l.Stdin != "" {
		p.Open(0, l.Stdin, unix.O_RDONLY)
	}
}

func makeParents(p *spawn.Plan, file string) {
	for i := 1; i < len(file); i++ {
		if file[i] == '/' {
			p.TryMkdir(file[:i], 0o777)
		}
	}
}

// remedy changes the launch so that the next attempt gets further, if it can. No remedy works twice.
func (l *launch) remedy(failure *spawn.Error) bool {
	switch {
	case failure.Step == spawn.StepChdir && l.Dir != fallbackDir:
		l.notef("couldn't chdir to `%s': %s: going to /tmp instead", l.Dir, failure.Reason())
		l.Dir = fallbackDir
	case failure.Step == spawn.StepAccess:
		l.notef("Unable to create TMPDIR [%s]: %s", l.TempDir, failure.Reason())
		l.notef("Setting TMPDIR to /tmp")
		l.TempDir = fallbackDir
	case failure.Step == spawn.StepOpen && failure.Errno == unix.ENOENT && !l.makeFolders:
		l.makeFolders = true
	case failure.Step == spawn.StepExec:
		subject := failure.Subject
		if l.rank == nil && failure.Errno == unix.ENOENT {
			subject = "bad interpreter(" + interpreter(l.Script) + ")"
		}
		l.notef("execve(): %s: %s", subject, failure.Reason())
		l.exitCode, l.Append = int(failure.Errno), true
	default:
		return false
	}
	return true
}

func (l *launch) notef(format string, args ...any) {
	l.Notices = append(l.Notices, fmt.Sprintf(format, args...))
}

func interpreter(script string) string {
	line, _, _ := strings.Cut(strings.TrimPrefix(script, "#!"), "\n")
	return strings.Trim(line, " \t")
}

func errorLine(text string) string { return errorPrefix + text + "\n" }

// complain adds a line to a task's stderr, as the task's user, if the file is there and takes it.
func complain(cell *confine.Cell, spec *Spec, text string) (opened bool) {
	const flags = unix.O_WRONLY | unix.O_APPEND | unix.O_NONBLOCK
	p := spawn.New()
	cell.Visit(p)
	p.Become(spec.UID, spec.GID, spec.Groups)
	if spec.Stderr == "/dev/stdout" {
		p.Open(2, spec.Stdout, flags)
	} else {
		p.Open(2, spec.Stderr, flags)
	}
	p.Say(errorLine(text))
	return p.Run(new(atomic.Int32)) == nil
}
