package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/shellword"
	"github.com/sluice-hpc/sluice/internal/statedir"
)

// A detached cluster is this program run again in a session of its own. It writes its start-up
// messages to a pipe, then readyMark if all went well, and then its greeting.
const (
	pipeVariable = "SLUICED_PARENT_PIPE"
	pipeFD       = 3
	readyMark    = 0
)

// detach starts the cluster in the background and relays what it says until it is ready.
func detach(env *cli.Env, logFile *os.File) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	messages, childEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	child := exec.Command(program, append([]string{"up"}, env.Args...)...)
	child.Args[0] = "sluiced"
	child.Env = append(os.Environ(), pipeVariable+"=1")
	child.Stdout, child.Stderr, child.ExtraFiles = logFile, logFile, []*os.File{childEnd}
	child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := errors.Join(child.Start(), childEnd.Close()); err != nil {
		return err
	}
	reader := bufio.NewReader(messages)
	for {
		next, err := reader.ReadByte()
		if err != nil {
			break
		}
		if next == readyMark {
			_, err := io.Copy(env.Stdout, reader)
			return err
		}
		fmt.Fprintf(env.Stderr, "%s", []byte{next})
	}
	if err := child.Wait(); child.ProcessState.ExitCode() != 1 {
		return fmt.Errorf("the cluster stopped while starting (%w); see %s", err, logFile.Name())
	}
	return cli.Exit(1) // It has said why.
}

// pipe is the console of a detached cluster.
type pipe struct{ *os.File }

// parentPipe returns the pipe to the process that detached this one, or nil.
func parentPipe() *pipe {
	if os.Getenv(pipeVariable) == "" || os.Unsetenv(pipeVariable) != nil {
		return nil
	}
	syscall.CloseOnExec(pipeFD)
	return &pipe{os.NewFile(pipeFD, "parent")}
}

func (p *pipe) ready(dir statedir.Dir) {
	fmt.Fprintf(p, "%cSluice is up. To stop it: %s down --state %s\nNow type:\n\n%s",
		readyMark, shellword.Quote(dir.Bin()+"/sluiced"), shellword.Quote(string(dir)), firstSteps(dir))
	_ = p.Close() // The parent may have been interrupted, and the cluster is up all the same.
}
