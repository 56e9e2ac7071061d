package spawn

import (
	"errors"
	"math"
	"path/filepath"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// StepConfine is any of the calls in this file. All but Pin must come before Become.
const StepConfine Step = "confine to"

// cloneArgs is the kernel's struct clone_args.
type cloneArgs struct {
	flags, _, _, parentTID, exitSignal, _, _, _, _, _, cgroup uint64
}

// clonesIntoCgroups reports whether the kernel, from 5.7, gets as far as refusing a bad descriptor.
var clonesIntoCgroups = sync.OnceValue(func() bool {
	args := cloneArgs{flags: unix.CLONE_VM | unix.CLONE_INTO_CGROUP, cgroup: math.MaxInt32}
	_, _, errno := unix.RawSyscall(unix.SYS_CLONE3, uintptr(unsafe.Pointer(&args)), unsafe.Sizeof(args), 0)
	return errno == unix.EBADF
})

// StartInCgroup puts the process in a v2 cgroup. Where the kernel allows, it is born there, because
// a move waits some milliseconds for every CPU.
func (p *Plan) StartInCgroup(dir string) {
	if clonesIntoCgroups() {
		p.cgroup = dir
	} else {
		p.Set(filepath.Join(dir, "cgroup.procs"), "0")
	}
}

// clone starts the child, in its cgroup if it has one.
func (p *Plan) clone(pid *int32) error {
	failed := &Error{Step: StepFork, Subject: "a process"}
	pidAddress := p.keep(unsafe.Pointer(pid))
	p.start = call{number: unix.SYS_CLONE, args: [4]uintptr{cloneFlags | uintptr(unix.SIGCHLD), 0, pidAddress}}
	if p.cgroup != "" {
		failed.Subject += " in " + p.cgroup
		fd, err := unix.Open(p.cgroup, unix.O_PATH|unix.O_CLOEXEC, 0)
		if err != nil {
			failed.Errno, _ = errors.AsType[syscall.Errno](err)
			return failed
		}
		defer func() { _ = unix.Close(fd) }()
		args := &cloneArgs{
			flags: cloneFlags | unix.CLONE_INTO_CGROUP, exitSignal: uint64(unix.SIGCHLD),
			parentTID: uint64(pidAddress), cgroup: uint64(fd),
		}
		p.start = call{number: unix.SYS_CLONE3, args: [4]uintptr{p.keep(unsafe.Pointer(args)), unsafe.Sizeof(*args)}}
	}
	if failed.Errno = fork(p); failed.Errno != 0 {
		return failed
	}
	return nil
}

// Set writes a value to one of the kernel's files.
func (p *Plan) Set(path, value string) {
	p.add(StepConfine, path, unix.SYS_OPENAT, cwd, p.cString(path), unix.O_WRONLY)
	p.write(StepConfine, path, scratch, value)
	p.add(optional, "", unix.SYS_CLOSE, scratch)
}

// Pin lets the process run on the given CPUs only.
func (p *Plan) Pin(cpus []int) {
	mask := new(unix.CPUSet)
	for _, cpu := range cpus {
		mask.Set(cpu)
	}
	p.add(StepConfine, "its CPUs", unix.SYS_SCHED_SETAFFINITY, 0, unsafe.Sizeof(*mask), p.keep(unsafe.Pointer(mask)))
}

// OwnMounts gives the process a mount namespace that sees the machine's later mounts, and whose own
// are seen by nobody else.
func (p *Plan) OwnMounts() {
	const subject = "a mount namespace"
	p.add(StepConfine, subject, unix.SYS_UNSHARE, unix.CLONE_NEWNS)
	p.add(StepConfine, subject, unix.SYS_MOUNT, 0, p.cString("/"), 0, unix.MS_REC|unix.MS_SLAVE)
}

// Bind shows the folder from, with the mounts in it, at another place. It must follow OwnMounts.
func (p *Plan) Bind(from, at string) {
	p.add(StepConfine, "a private "+at, unix.SYS_MOUNT, p.cString(from), p.cString(at), 0, unix.MS_BIND|unix.MS_REC)
}
