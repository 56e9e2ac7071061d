package keeper

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/sluice-hpc/sluice/internal/bounded"
)

// runAround runs a batch script between the site's TaskProlog and TaskEpilog, either of which may be empty. It is
// the job's first process, as the user. Without an epilog the script takes its place.
func runAround(prolog, epilog string, argv []string) (status int, err error) {
	env := os.Environ()
	if prolog != "" {
		if env, err = obeyScriptProlog(prolog, env); err != nil {
			return 1, err
		}
	}
	if epilog == "" {
		return 1, fmt.Errorf("execve(): %s: %w", argv[0], syscall.Exec(argv[0], argv, env))
	}
	signals := make(chan os.Signal, 16)
	signal.Notify(signals, syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGXCPU, syscall.SIGALRM)
	script := inheriting(env, argv...)
	if err := script.Start(); err != nil {
		return 1, err
	}
	go func() {
		for next := range signals {
			_ = script.Process.Signal(next) // It may have ended.
		}
	}()
	_ = script.Wait() // Its state says how it went.
	if failed := inheriting(env, epilog).Run(); failed != nil {
		err = fmt.Errorf("TaskEpilog failed: %w", failed)
	}
	if ended, _ := script.ProcessState.Sys().(syscall.WaitStatus); ended.Signaled() {
		// Only a new program has every signal's default action, and so can die as the script did.
		err = cmp.Or(syscall.Exec("/bin/sh", []string{"sh", "-c", fmt.Sprintf("kill -%d $$", ended.Signal())}, nil), err)
	}
	return script.ProcessState.ExitCode(), err
}

func inheriting(env []string, argv ...string) *exec.Cmd {
	return &exec.Cmd{Path: argv[0], Args: argv, Env: env, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
}

func obeyScriptProlog(prolog string, env []string) ([]string, error) {
	cmd := &exec.Cmd{Path: prolog, Env: env, Stderr: os.Stderr}
	pipe, err := cmd.StdoutPipe()
	if err = cmp.Or(err, cmd.Start()); err != nil {
		return nil, fmt.Errorf("TaskProlog failed: %w", err)
	}
	output, err := bounded.Read(pipe, maxPrologBytes)
	if err = errors.Join(err, pipe.Close(), cmd.Wait()); err != nil {
		return nil, fmt.Errorf("TaskProlog failed: %w", err)
	}
	env, printed := obeyProlog(output, env)
	_, err = os.Stdout.WriteString(printed)
	return env, err
}
