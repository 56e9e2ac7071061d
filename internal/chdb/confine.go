package chdb

import (
	"errors"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	readAccess = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	// allAccess is every right up to the one that moves files between folders, which the engine needs.
	allAccess = unix.LANDLOCK_ACCESS_FS_REFER<<1 - 1
	// minLandlockVersion, of Linux 5.19, is the first that can allow such moves.
	minLandlockVersion = 2
)

// confineThread keeps the calling thread, and those that it starts, away from files outside dir,
// above all the cluster's keys. It backs up the logins' grants, and does nothing without Landlock.
func confineThread(dir string) error {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 || version < minLandlockVersion {
		return nil
	}
	handled := unix.LandlockRulesetAttr{Handled_access_fs: allAccess}
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&handled)), unsafe.Sizeof(handled), 0)
	if errno != 0 {
		return errno
	}
	defer unix.Close(int(ruleset)) //nolint:errcheck // nothing was written to it

	err := allow(ruleset, dir, allAccess)
	for _, path := range []string{"/proc", "/sys", "/usr/share/zoneinfo"} {
		err = errors.Join(err, allow(ruleset, path, readAccess))
	}
	for _, path := range []string{"/dev/null", "/dev/urandom", "/etc/localtime", "/etc/hosts", "/etc/nsswitch.conf"} {
		err = errors.Join(err, allow(ruleset, path, unix.LANDLOCK_ACCESS_FS_READ_FILE))
	}
	if err := errors.Join(err, unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)); err != nil {
		return err
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

func allow(ruleset uintptr, path string, access uint64) error {
	file, err := os.OpenFile(path, unix.O_PATH, 0)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: access, Parent_fd: int32(file.Fd())}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	if errno != 0 {
		err = &os.PathError{Op: "allow", Path: path, Err: errno}
	}
	return errors.Join(err, file.Close())
}
