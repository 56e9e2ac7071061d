package cgroup

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sluice-hpc/sluice/agent/sysfile"
)

// subtree lists a group and those beneath it, each after its children.
func subtree(dir string) []string {
	var (
		dirs []string
		stat unix.Stat_t
	)
	// A folder has two links, and one more for each folder in it.
	if unix.Stat(dir, &stat) == nil && stat.Nlink > 2 {
		entries, _ := os.ReadDir(dir) // It may have just been removed.
		for _, entry := range entries {
			if entry.IsDir() {
				dirs = append(dirs, subtree(filepath.Join(dir, entry.Name()))...)
			}
		}
	}
	return append(dirs, dir)
}

func processesIn(dir string) []int {
	var pids []int
	for word := range strings.FieldsSeq(sysfile.Text(dir, "cgroup.procs")) {
		// A process of another pid namespace is listed as 0.
		if pid, _ := strconv.Atoi(word); pid > 0 {
			pids = append(pids, pid)
		}
	}
	return pids
}

func processesUnder(dir string) []int {
	var pids []int
	for _, group := range subtree(dir) {
		pids = append(pids, processesIn(group)...)
	}
	return pids
}

func kill(dir string) {
	if write(dir, "cgroup.kill", "1") == nil {
		return
	}
	for _, group := range subtree(dir) {
		for _, pid := range processesIn(group) {
			_ = unix.Kill(pid, unix.SIGKILL) // It may have just ended.
		}
		_ = v1{}.freeze(group, false) // There, a frozen process does not die. Most groups have no such file.
	}
}

func remove(dir string) error {
	for _, group := range subtree(dir) {
		if err := unix.Rmdir(group); err != nil && !errors.Is(err, unix.ENOENT) {
			return &fs.PathError{Op: "remove", Path: group, Err: err}
		}
	}
	return nil
}

// Destroy kills all that is in the folders of a Group, which may be a dead process's, and removes
// them. It passes over a path that is not a cgroup.
func Destroy(dirs []string, patience time.Duration) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(5 * time.Millisecond) {
		var errs []error
		for _, dir := range dirs {
			if isCgroup(dir) && remove(dir) != nil {
				kill(dir)
				errs = append(errs, remove(dir))
			}
		}
		if err := errors.Join(errs...); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

func isCgroup(dir string) bool {
	var mount unix.Statfs_t
	return unix.Statfs(dir, &mount) == nil && (mount.Type == unix.CGROUP_SUPER_MAGIC || mount.Type == unix.CGROUP2_SUPER_MAGIC)
}
