package keeper

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// errSpool is the node's fault and not the job's, which may well run elsewhere.
var errSpool = errors.New("the node cannot store a script")

// spool is the folder for the copies of running scripts. Users can pass through it, but not list it.
type spool struct {
	dir string
	// lock keeps systemd-tmpfiles away from a spool in a temporary folder.
	lock *os.File
	// Each script has a folder to itself. They are reused, since that saves short jobs a good deal.
	folders int
	free    []string
}

// openSpool makes a spool in the first of parents from which every user can run a script.
func openSpool(log *slog.Logger, parents ...string) (*spool, error) {
	var problems []error
	for _, parent := range parents {
		s, err := makeSpool(parent)
		if err == nil {
			if len(problems) > 0 {
				log.Warn("scripts are spooled outside the state folder", "spool", s.dir, "cause", errors.Join(problems...))
			}
			return s, nil
		}
		problems = append(problems, err)
	}
	return nil, fmt.Errorf("no folder can hold jobs' scripts: %w", errors.Join(problems...))
}

func makeSpool(parent string) (*spool, error) {
	parent, err := filepath.EvalSymlinks(parent)
	if err != nil {
		return nil, err
	}
	if err := checkRunnable(parent); err != nil {
		return nil, err
	}
	s := new(spool)
	if s.dir, err = os.MkdirTemp(parent, "sluice-spool-"); err != nil {
		return nil, err
	}
	if s.lock, err = os.Open(s.dir); err != nil {
		return nil, err
	}
	_ = unix.Flock(int(s.lock.Fd()), unix.LOCK_SH) // Some network file systems cannot lock folders.
	return s, s.lock.Chmod(0o711)
}

func checkRunnable(dir string) error {
	var mount unix.Statfs_t
	if err := unix.Statfs(dir, &mount); err == nil && mount.Flags&unix.ST_NOEXEC != 0 {
		return fmt.Errorf("%s is mounted noexec", dir)
	}
	for ; os.Geteuid() == 0 && dir != "/"; dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err != nil || info.Mode()&0o001 == 0 {
			return fmt.Errorf("other users cannot enter %s", dir)
		}
	}
	return nil
}

// take returns a path for a script that no other task is using. It ends in the name that Slurm uses,
// by which some scripts tell that they run as a job. Its folder may not exist yet.
func (s *spool) take() string {
	if last := len(s.free) - 1; last >= 0 {
		script := s.free[last]
		s.free = s.free[:last]
		return script
	}
	s.folders++
	return fmt.Sprintf("%s/%d/slurm_script", s.dir, s.folders)
}

// release removes a script's copy. A path that cannot be cleared is not used again.
func (s *spool) release(script string) {
	if err := unix.Unlink(script); err == nil || errors.Is(err, unix.ENOENT) {
		s.free = append(s.free, script)
	}
}

func (s *spool) remove() error { return errors.Join(os.RemoveAll(s.dir), s.lock.Close()) }
