// Package sitescript runs a site's own programs, so that one which hangs, crashes or prints without end harms nothing else.
package sitescript

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
	"unicode"

	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

const (
	// maxOutputBytes is how much a program may print before it is killed, and keptBytes how much of the end is kept.
	maxOutputBytes = 16 << 20
	keptBytes      = 400
	// lingering is how long a program's own children may keep its output open.
	lingering = time.Second
)

// Program is one call.
type Program struct {
	Path      string
	Args, Env []string
	// Timeout is in seconds, and 0 or less is none.
	Timeout int
}

// Run returns nil if the program succeeds. If time runs out or ctx ends, it kills the program's process group.
func Run(ctx context.Context, p Program) *nodeapi.ScriptFailure { return run(ctx, p, nil) }

// Ask is Run for a program whose answer is the last line of its standard output.
func Ask(ctx context.Context, p Program) (string, *nodeapi.ScriptFailure) {
	var answer tail
	failure := run(ctx, p, &answer)
	return answer.line(), failure
}

func run(ctx context.Context, p Program, stdout *tail) *nodeapi.ScriptFailure {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if p.Timeout > 0 {
		defer time.AfterFunc(time.Duration(p.Timeout)*time.Second, func() { cancel(fmt.Errorf("it timed out after %d s", p.Timeout)) }).Stop()
	}
	output := &tail{overflow: func() { cancel(fmt.Errorf("it printed more than %d MiB", maxOutputBytes>>20)) }}
	cmd := exec.CommandContext(ctx, p.Path, p.Args...)
	cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = p.Env, "/", output, output, lingering
	if stdout != nil {
		cmd.Stdout, stdout.overflow = stdout, output.overflow
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGTERM}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	// The kernel sends Pdeathsig when the thread that started the child ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	switch err := cmd.Run(); {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return nil
	case ctx.Err() != nil:
		// This is all that a node's reason will say of it.
		cause := context.Cause(ctx).Error()
		return &nodeapi.ScriptFailure{Cause: "killed", Output: strings.TrimSuffix(cause+": "+output.line(), ": ")}
	case cmd.Process == nil:
		return &nodeapi.ScriptFailure{Cause: "not started", Output: err.Error()}
	default:
		return &nodeapi.ScriptFailure{Cause: err.Error(), Output: output.line()}
	}
}

// RunAll runs the programs that match some patterns until one fails. As in Slurm, those of one pattern go in reverse order.
func RunAll(ctx context.Context, patterns []string, p Program) *nodeapi.ScriptFailure {
	for _, pattern := range patterns {
		paths := []string{pattern}
		if matches, err := filepath.Glob(pattern); err == nil && strings.ContainsAny(pattern, "*?[") {
			paths = matches
		}
		for _, p.Path = range slices.Backward(paths) {
			if failure := Run(ctx, p); failure != nil {
				return failure
			}
		}
	}
	return nil
}

// tail keeps the end of what is written to it.
type tail struct {
	kept     []byte
	written  int
	overflow func()
}

func (t *tail) Write(data []byte) (int, error) {
	t.kept = append(t.kept, data[max(len(data)-keptBytes, 0):]...)
	t.kept = slices.Delete(t.kept, 0, max(len(t.kept)-keptBytes, 0))
	if t.written += len(data); t.written > maxOutputBytes {
		t.overflow()
	}
	return len(data), nil
}

// line is the last line, with nothing in it that a terminal would act on.
func (t *tail) line() string {
	text := strings.TrimSpace(strings.ToValidUTF8(string(t.kept), ""))
	return strings.Join(strings.FieldsFunc(text[strings.LastIndexByte(text, '\n')+1:], unicode.IsControl), " ")
}
