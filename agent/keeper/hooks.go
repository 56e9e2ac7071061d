package keeper

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/sluice-hpc/sluice/agent/relay"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// maxPrologBytes bounds what is read of a task prolog's output.
const maxPrologBytes = api.MaxEnvBytes

// hook is the launch of a prolog or an epilog.
func (r *rank) hook(program string, env []string) *launch {
	l := &launch{Spec: r.spec, rank: r, isHook: true}
	l.Args, l.Env, l.PIDVar = []string{program}, env, ""
	l.Stdin, l.Stdout = os.DevNull, ""
	return l
}

// runProlog lets a prolog change the command that follows it.
func (r *rank) runProlog(program string, command *launch) error {
	pipe, err := relay.PipeFrom(r.spec.UID)
	if err != nil {
		return err
	}
	var output []byte
	source := relay.NewSource(pipe.Ours, relay.Sink{Write: func(text []byte) {
		if len(output) <= maxPrologBytes {
			output = append(output, text...)
		}
	}})
	l := r.hook(program, command.Env)
	l.Stderr, l.streams = command.Stderr, []*os.File{nil, pipe.Theirs, r.theirs[2]}
	exit, err := r.await(l, func() {})
	closeAll(pipe.Theirs)
	source.Close()
	switch {
	case err != nil:
		return err
	case exit != api.Exit{}:
		return fmt.Errorf("TaskProlog failed status=%d", exit.Code+exit.Signal)
	case len(output) > maxPrologBytes:
		return fmt.Errorf("TaskProlog printed more than %d bytes", maxPrologBytes)
	}
	env, printed := obeyProlog(string(output), command.Env)
	command.Env, command.printed = env, command.printed+printed
	return nil
}

// obeyProlog returns the environment as a prolog's output changes it, and the text that it prints.
func obeyProlog(output string, env []string) (_ []string, printed string) {
	var text strings.Builder
	for line := range strings.Lines(output) {
		verb, rest, _ := strings.Cut(strings.TrimLeft(strings.TrimSuffix(line, "\n"), " \t"), " ")
		rest = strings.TrimLeft(rest, " \t")
		switch verb {
		case "print":
			text.WriteString(rest + "\n")
		case "export":
			if name, value, assigns := strings.Cut(rest, "="); assigns && name != "" {
				env = overlay(env, []string{strings.TrimSpace(name) + "=" + value})
			}
		case "unset":
			env = slices.DeleteFunc(env, func(entry string) bool { return strings.HasPrefix(entry, strings.TrimSpace(rest)+"=") })
		}
	}
	return env, text.String()
}

// runEpilogs also runs after a stop, for as long as KillWait allows.
func (r *rank) runEpilogs(env []string) {
	for _, program := range r.step.launch.Epilogs {
		l := r.hook(program, env)
		l.Stderr, l.isEpilog = "", true
		if exit, err := r.await(l, func() {}); err != nil {
			r.complain("TaskEpilog failed: " + err.Error())
		} else if exit != (api.Exit{}) {
			r.complain(fmt.Sprintf("TaskEpilog failed status=%d", exit.Code+exit.Signal))
		}
	}
}
