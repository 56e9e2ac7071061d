package statedir

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// dyingGrace is how long a process that was just killed may take to let go of its lock.
	dyingGrace = 2 * time.Second
	lockPoll   = 10 * time.Millisecond
)

func (d Dir) pidFile() string { return d.join("sluiced.pid") }

// lockFile is private, since whoever can read a file can lock it.
func (d Dir) lockFile() string { return d.join("sluiced.lock") }

// Lock claims the folder for this process, and names the process in sluiced.pid. The claim ends
// with the process, so a file left by a crash means nothing.
func (d Dir) Lock(ctx context.Context) (unlock func() error, err error) {
	file, err := os.OpenFile(d.lockFile(), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, dyingGrace)
	defer cancel()
	if poll(ctx, func() bool { return unix.FcntlFlock(file.Fd(), unix.F_SETLK, wholeFile()) == nil }) != nil {
		pid, err := holder(file)
		if err == nil {
			err = fmt.Errorf(`a cluster is already running in %s (process %d); "sluiced down" stops it`, d, pid)
		}
		return nil, errors.Join(err, file.Close())
	}
	named, err := os.OpenFile(d.pidFile(), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o644)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	unlock = func() error { return errors.Join(named.Truncate(0), named.Close(), file.Close()) }
	if _, err := fmt.Fprintln(named, os.Getpid()); err != nil {
		return nil, errors.Join(err, unlock())
	}
	return unlock, nil
}

// Holder returns the process that holds the folder, or 0. It asks the kernel and not sluiced.pid, whose
// number may since have gone to another process. The holder itself must not call it.
func (d Dir) Holder() (pid int, err error) {
	file, err := os.Open(d.lockFile())
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	pid, err = holder(file)
	return pid, errors.Join(err, file.Close())
}

// AwaitUnlocked returns once no process holds the folder.
func (d Dir) AwaitUnlocked(ctx context.Context) error {
	return poll(ctx, func() bool {
		pid, err := d.Holder()
		return err == nil && pid == 0
	})
}

func holder(file *os.File) (int, error) {
	lock := wholeFile()
	switch err := unix.FcntlFlock(file.Fd(), unix.F_GETLK, lock); {
	case err != nil:
		return 0, fmt.Errorf("lock %s: %w", file.Name(), err)
	case lock.Type == unix.F_UNLCK:
		return 0, nil
	case lock.Pid <= 0: // To kill(2), such a number means a process group, or every process.
		return 0, fmt.Errorf("%s is held by a process on another machine, or in another container", file.Name())
	}
	return int(lock.Pid), nil
}

func wholeFile() *unix.Flock_t { return &unix.Flock_t{Type: unix.F_WRLCK, Whence: io.SeekStart} }

func poll(ctx context.Context, done func() bool) error {
	for !done() {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(lockPoll):
		}
	}
	return nil
}
