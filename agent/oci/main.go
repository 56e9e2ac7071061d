package oci

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// queryInterval paces the questions about a container that is not this process's child.
const queryInterval = 250 * time.Millisecond

// Main runs a task in its container, and returns its exit code. args come from Task.Args.
func Main(args []string) int {
	var task Task
	if len(args) < 2 || json.Unmarshal([]byte(args[0]), &task) != nil {
		fmt.Fprintln(os.Stderr, "containers are started by a keeper")
		return 2
	}
	c := newContainer(&task, args[1:])
	code, err := c.run()
	if c.folder != "" {
		_ = os.RemoveAll(c.folder) // What is left in the spool goes with the step.
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "slurmstepd: error: container %s: %v\n", task.Bundle, err)
		return 1
	}
	return code
}

func (c *container) run() (code int, err error) {
	if err := c.prepare(); err != nil {
		return 0, err
	}
	signals := make(chan os.Signal, 16)
	signal.Notify(signals, unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM, unix.SIGXCPU)
	defer c.clearAway()
	if c.Runtime.Run == "" {
		return c.createAndStart(signals)
	}
	runtime := c.attached(c.Runtime.Run)
	if err := runtime.Start(); err != nil {
		return 0, fmt.Errorf("RunTimeRun: %w", err)
	}
	return c.await(runtime.Process.Pid, signals)
}

// createAndStart adopts the container's first process, which RunTimeCreate leaves behind, and so
// learns its exit code.
func (c *container) createAndStart(signals <-chan os.Signal) (int, error) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return 0, err
	}
	if err := c.attached(c.Runtime.Create).Run(); err != nil {
		return 0, fmt.Errorf("RunTimeCreate: %w", err)
	}
	created, err := c.query()
	if err == nil && created.PID <= 0 {
		err = errors.New("the state has no pid")
	}
	if err != nil {
		return 0, fmt.Errorf("RunTimeQuery: %w", err)
	}
	if err := c.attached(c.Runtime.Start).Run(); err != nil {
		return 0, fmt.Errorf("RunTimeStart: %w", err)
	}
	code, err := c.await(created.PID, signals)
	if !errors.Is(err, unix.ECHILD) {
		return code, err
	}
	for c.running() {
		time.Sleep(queryInterval)
	}
	return 0, nil
}

// await passes signals on to a child until it ends, and returns its exit code as a shell would.
func (c *container) await(pid int, signals <-chan os.Signal) (int, error) {
	c.words['p'] = strconv.Itoa(pid)
	child, err := os.FindProcess(pid)
	if err != nil {
		return 0, err
	}
	go func() {
		for s := range signals {
			_ = child.Signal(s) // It may have just ended.
		}
	}()
	ended, err := child.Wait()
	if err != nil {
		return 0, err
	}
	if status, _ := ended.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return ended.ExitCode(), nil
}

// clearAway ignores failures, since most runtimes have done the work themselves.
func (c *container) clearAway() {
	if c.Runtime.Kill != "" && c.running() {
		_ = c.silent(c.Runtime.Kill).Run()
	}
	if c.Runtime.Delete != "" {
		_ = c.silent(c.Runtime.Delete).Run()
	}
}

// state is a runtime's answer to a query.
type state struct {
	Status string `json:"status"`
	PID    int    `json:"pid"`
}

func (c *container) query() (s state, err error) {
	text, err := c.silent(c.Runtime.Query).Output()
	if err == nil {
		err = json.Unmarshal(text, &s)
	}
	return s, err
}

func (c *container) running() bool {
	s, err := c.query()
	return err == nil && s.Status != "stopped"
}

func (c *container) silent(pattern string) *exec.Cmd {
	argv := c.shell(pattern)
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env = c.runtimeEnv
	return cmd
}

func (c *container) attached(pattern string) *exec.Cmd {
	cmd := c.silent(pattern)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd
}
