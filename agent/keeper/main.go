// Package keeper runs process trees and remembers how they ended, so that jobs outlive their agent.
//
// Each node has one keeper, a process in a session of its own. Its agent starts it and talks to it
// over a socket in a private folder. It exits when it has no agent and no task.
package keeper

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sluice-hpc/sluice/agent/confine"
	"github.com/sluice-hpc/sluice/agent/proctree"
)

// The files in a keeper's folder.
const (
	socketName  = "socket"
	callsName   = "calls"
	journalName = "journal"
	logName     = "log"
	// PIDName is the file that holds the keeper's process id, and that it keeps locked.
	PIDName = "pid"
)

// sweepPatience is how long killed processes get to disappear.
const sweepPatience = 10 * time.Second

// Main is the keeper's program. Its one argument is its folder, an absolute path. It must be called
// from the main goroutine.
func Main(args []string) int {
	if len(args) >= 2 {
		return helperMain(args[0], args[1:])
	}
	if len(args) != 1 || !filepath.IsAbs(args[0]) {
		fmt.Fprintln(os.Stderr, "the keeper is started by an agent, with its folder as the only argument")
		return 2
	}
	log := slog.New(slog.NewTextHandler(os.Stderr, nil))
	if err := serve(args[0], log); err != nil {
		log.Error("the keeper stopped", "error", err)
		return 1
	}
	return 0
}

func serve(dir string, log *slog.Logger) error {
	lock, err := LockFile(filepath.Join(dir, PIDName))
	if errors.Is(err, unix.EWOULDBLOCK) {
		return nil // Another keeper is serving, or about to exit. The agent finds out which.
	} else if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	if err := dropInheritance(); err != nil {
		return err
	}
	// With a name of its own, the keeper is not hit by an administrator's "pkill sluiced".
	_ = os.WriteFile("/proc/self/comm", []byte("sluice-keeper"), 0)
	// The warden comes first, since the last keeper's processes may be frozen.
	warden := confine.Open(dir, log)
	ledger, err := recoverLedger(filepath.Join(dir, journalName), log)
	if err != nil {
		return err
	}
	tracker, err := proctree.NewTracker(ledger.epoch, log)
	if err != nil {
		return err
	}
	spool, err := openSpool(log, filepath.Dir(dir), "/var/tmp", "/tmp", "/dev/shm")
	if err != nil {
		return err
	}
	if err := ledger.open(spool.dir); err != nil {
		return errors.Join(err, spool.remove())
	}
	calls, callsErr := withSocketPath(dir, callsName, listenSocket)
	listener, err := withSocketPath(dir, socketName, listenSocket)
	if err = errors.Join(callsErr, err); err != nil {
		return errors.Join(err, spool.remove())
	}
	warden.Spool, warden.ContainerCommand = spool.dir, helperCommand(helperContainer)
	k := newKeeper(dir, ledger, tracker, spool, warden, log)
	tracker.Owner = k.treeByCgroup
	go listen(listener, k.messages)
	go k.serveCalls(calls)
	err = k.run()
	if warden.Close(); err != nil {
		proctree.Sweep(ledger.epoch, sweepPatience)
		return errors.Join(err, spool.remove())
	}
	return errors.Join(spool.remove(), ledger.close())
}

func listenSocket(path string) (net.Listener, error) {
	_ = os.Remove(path) // Left by the last keeper.
	return net.Listen("unix", path)
}

// LockFile takes a lock that lasts until the file is closed or the process dies, and writes the
// process's id there. It fails with EWOULDBLOCK if the lock is held.
func LockFile(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err = unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); err == nil {
		if err = file.Truncate(0); err == nil {
			_, err = fmt.Fprintln(file, os.Getpid())
		}
	}
	if err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return file, nil
}

// dropInheritance lets go of the umask, folder and descriptors of whoever started the agent. A
// shell's pipe, held open by a keeper, would keep its reader waiting for as long as jobs run.
func dropInheritance() error {
	unix.Umask(0o022)
	entries, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		// Whatever this program opened itself is close-on-exec.
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && fd > 2 && flags&unix.FD_CLOEXEC == 0 {
			_ = unix.Close(fd)
		}
	}
	return os.Chdir("/")
}
