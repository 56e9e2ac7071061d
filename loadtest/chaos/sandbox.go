package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// The program runs as three processes. The first makes new PID, mount and network namespaces, the
// second is their init, and the third does the work. When init ends, for whatever reason, the kernel
// ends every process inside and drops every mount and link, so nothing can be left behind.
const (
	envStage   = "SLUICE_CHAOS_STAGE"
	envWorkDir = "SLUICE_CHAOS_DIR"

	stageInit   = "init"
	stageDriver = "driver"
)

// errRunFailed means that the stage below has already said what went wrong.
var errRunFailed = errors.New("the run failed")

func nextStage(stage string) *exec.Cmd {
	cmd := exec.Command("/proc/self/exe", os.Args[1:]...)
	cmd.Env = append(os.Environ(), envStage+"="+stage)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd
}

// enterSandbox runs the later stages in a new work folder, which it keeps only if it is of use.
func enterSandbox(o *options) error {
	if os.Geteuid() != 0 {
		return errors.New("making namespaces needs root")
	}
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	dir, err := os.MkdirTemp("", "sluice-chaos-")
	if err != nil {
		return err
	}
	if o.breakFence {
		if err := buildUnfenced(dir); err != nil {
			return errors.Join(err, os.RemoveAll(dir))
		}
	}
	keep, cmd := o.keep, nextStage(stageInit)
	cmd.Env = append(cmd.Env, envWorkDir+"="+dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWPID | syscall.CLONE_NEWNS | syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL, Setpgid: true,
	}
	runtime.LockOSThread() // Pdeathsig follows the thread.
	if err := cmd.Start(); err != nil {
		return errors.Join(fmt.Errorf("make namespaces: %w", err), os.RemoveAll(dir))
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	select {
	case <-interrupts:
		_ = cmd.Process.Kill() // It may have just ended.
		<-exited
		err = errors.New("interrupted")
	case err = <-exited:
		if err != nil {
			err, keep = errRunFailed, true
		}
	}
	if keep {
		fmt.Println("logs and marks are in", dir)
		return err
	}
	return errors.Join(err, os.RemoveAll(dir))
}

// beInit runs the driver, and reaps the orphans that faults make.
func beInit() (status int, err error) {
	if os.Getpid() != 1 {
		return 0, fmt.Errorf("%s is for this program's own use", envStage)
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return 0, fmt.Errorf("keep mounts private: %w", err)
	}
	if err := unix.Mount("proc", "/proc", "proc", 0, ""); err != nil {
		return 0, fmt.Errorf("mount /proc: %w", err)
	}
	driver := nextStage(stageDriver)
	if err := driver.Start(); err != nil {
		return 0, err
	}
	for {
		var ended unix.WaitStatus
		pid, err := unix.Wait4(-1, &ended, 0, nil)
		if err != nil && !errors.Is(err, unix.EINTR) {
			return 0, err
		}
		if pid == driver.Process.Pid {
			return ended.ExitStatus(), nil
		}
	}
}
