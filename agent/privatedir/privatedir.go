// Package privatedir gives each job folders of its own in place of /tmp and /dev/shm.
//
// Each process gets a new mount namespace with the job's folders bound over the shared ones. So a
// job's steps share nothing but folders on the node, and there is no namespace to keep alive.
package privatedir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sluice-hpc/sluice/agent/spawn"
	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// sharedMemory is the folder that must be kept in memory, wherever BasePath is.
const sharedMemory = "/dev/shm"

// RuleFor returns a node's rule, with its BasePath filled in. That is empty if the node has none.
func RuleFor(rules []api.PrivateDirs, node, host string) api.PrivateDirs {
	for _, rule := range slices.Backward(rules) {
		if names, _ := hostlist.Expand(rule.Nodes); rule.Nodes == "" || slices.Contains(names, node) {
			rule.BasePath = strings.NewReplacer("%n", node, "%h", host).Replace(rule.BasePath)
			return rule
		}
	}
	return api.PrivateDirs{}
}

// Set is one job's folders. The zero Set has none.
type Set struct {
	// Home holds them all, and only root can enter it.
	Home  string
	binds []bind
}

type bind struct{ from, at string }

// Make makes a job's folders in BasePath/name, or finds them there. The folders in visible stay
// where they are, even if they lie in one that is replaced.
func Make(rule api.PrivateDirs, name string, visible []string) (Set, error) {
	if rule.AutoBasePath {
		if err := os.MkdirAll(rule.BasePath, 0o755); err != nil {
			return Set{}, err
		}
	}
	base, err := filepath.EvalSymlinks(rule.BasePath)
	if err != nil {
		return Set{}, fmt.Errorf("BasePath: %w", err)
	}
	s := Set{Home: filepath.Join(base, name)}
	if err := makeOwn(s.Home, 0o700); err != nil {
		return Set{}, err
	}
	var last []bind
	for _, dir := range rule.Dirs {
		b, err := s.replace(dir, visible)
		if err != nil {
			return s, err
		}
		if inside(base, b.at) {
			last = append(last, b) // It hides the others' sources.
		} else {
			s.binds = append(s.binds, b)
		}
	}
	s.binds = append(s.binds, last...)
	return s, nil
}

// replace makes the job's own version of dir.
func (s *Set) replace(dir string, visible []string) (bind, error) {
	at, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return bind{}, err
	}
	own := filepath.Join(s.Home, strings.NewReplacer("_", "__", "/", "_").Replace(dir))
	// It is root's and sticky, as the real one is, so the user cannot swap a mount point in it for a link.
	if err := makeOwn(own, 0o777|fs.ModeSticky); err != nil {
		return bind{}, err
	}
	if dir == sharedMemory && device(own) == device(s.Home) {
		if err := unix.Mount("tmpfs", own, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=1777"); err != nil {
			return bind{}, &fs.PathError{Op: "mount a tmpfs on", Path: own, Err: err}
		}
	}
	for _, folder := range visible {
		if folder, err = filepath.EvalSymlinks(folder); err != nil || folder == at || !inside(folder, at) {
			continue
		}
		point := own
		for part := range strings.SplitSeq(folder[len(at)+1:], "/") {
			point = filepath.Join(point, part)
			if err := makeOwn(point, 0o755); err != nil {
				return bind{}, err
			}
		}
		s.binds = append(s.binds, bind{from: folder, at: point})
	}
	return bind{from: own, at: at}, nil
}

func inside(path, dir string) bool { return strings.HasPrefix(path+"/", dir+"/") }

func device(path string) uint64 {
	var stat unix.Stat_t
	_ = unix.Lstat(path, &stat) // The caller has just seen it.
	return stat.Dev
}

// makeOwn makes a folder, and accepts one that is there only if it is this user's.
func makeOwn(dir string, mode fs.FileMode) error {
	if err := os.Mkdir(dir, 0o700); err == nil {
		return os.Chmod(dir, mode)
	} else if !errors.Is(err, fs.ErrExist) {
		return err
	}
	return checkOwn(dir)
}

func checkOwn(dir string) error {
	info, err := os.Lstat(dir)
	if err == nil && (!info.IsDir() || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid()) {
		return fmt.Errorf("%s is not a folder of the agent's", dir)
	}
	return err
}

// Enter gives a plan's process the job's folders.
func (s Set) Enter(p *spawn.Plan) {
	if len(s.binds) > 0 {
		p.OwnMounts()
	}
	for _, b := range s.binds {
		p.Bind(b.from, b.at)
	}
}

// Remove removes the Home of a job that has no process left. It follows no link.
func Remove(home string) error {
	if err := checkOwn(home); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	entries, err := os.ReadDir(home)
	for _, entry := range entries {
		_ = unix.Unmount(filepath.Join(home, entry.Name()), unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW) // Most are not mounts.
	}
	return errors.Join(err, os.RemoveAll(home))
}
