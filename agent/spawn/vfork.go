package spawn

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The child borrows this process's memory and this goroutine's stack until it calls exec. So nothing
// in this file may allocate, grow the stack, write a pointer or otherwise enter the Go runtime.

// LastSignal is the highest number of a signal.
const LastSignal = 64

const (
	cloneFlags  = unix.CLONE_VM | unix.CLONE_VFORK | unix.CLONE_PARENT_SETTID
	sigsetBytes = 8
	// pidBytes is room for any pid in decimal and a NUL.
	pidBytes = 11
)

// vfork makes the call clone or clone3, and returns twice: 0 in the child, and then the child's id or
// a negated errno in the parent.
func vfork(number, a1, a2, a3 uintptr) int64

// The runtime keeps these two open to other packages: go.dev/issue/67401.
//
//go:linkname entersyscall runtime.entersyscall
func entersyscall()

//go:linkname exitsyscall runtime.exitsyscall
func exitsyscall()

// fork runs the plan in a child. To the runtime it is one blocking system call, so a child that
// waits for a FIFO or a file server holds up neither other goroutines nor the collector.
//
//go:nosplit
//go:norace
//go:noinline
func fork(p *Plan) syscall.Errno {
	entersyscall()
	// No Go signal handler may run in the child.
	setSignalMask(&p.allSignals, &p.savedSignals)
	result := vfork(p.start.number, p.start.args[0], p.start.args[1], p.start.args[2])
	if result == 0 {
		child(p)
	}
	setSignalMask(&p.savedSignals, nil)
	exitsyscall()
	return syscall.Errno(max(0, -result))
}

//go:nosplit
//go:norace
//go:nocheckptr
func setSignalMask(mask, old *uint64) {
	_, _, _ = syscall.RawSyscall6(unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK,
		uintptr(unsafe.Pointer(mask)), uintptr(unsafe.Pointer(old)), sigsetBytes, 0, 0)
}

// child never returns.
//
//go:nosplit
//go:norace
//go:nocheckptr
//go:noinline
func child(p *Plan) {
	for signal := uintptr(1); signal <= LastSignal; signal++ {
		_, _, _ = syscall.RawSyscall6(unix.SYS_RT_SIGACTION, signal, uintptr(unsafe.Pointer(&p.defaultAction)), 0, sigsetBytes, 0, 0)
	}
	if p.pidText != nil {
		pid, _, _ := syscall.RawSyscall6(unix.SYS_GETPID, 0, 0, 0, 0, 0, 0)
		digits := 0
		for rest := pid; rest > 0; rest /= 10 {
			digits++
		}
		for i := digits - 1; i >= 0 && i < pidBytes; i, pid = i-1, pid/10 {
			p.pidText[i] = '0' + byte(pid%10)
		}
	}
	for i := range p.calls {
		c := &p.calls[i]
		result, _, errno := syscall.RawSyscall6(c.number, c.args[0], c.args[1], c.args[2], c.args[3], 0, 0)
		if errno == 0 && c.number == unix.SYS_WRITE && result != c.args[2] {
			errno = unix.ENOSPC
		}
		if c.elsewhere && (errno == unix.ENOENT || errno == unix.EACCES || errno == unix.ENOTDIR || errno == unix.ELOOP) {
			continue
		}
		if errno != 0 && c.step != optional {
			p.failed, p.errno = i, errno
			break
		}
	}
	for {
		_, _, _ = syscall.RawSyscall6(unix.SYS_EXIT, uintptr(p.exitCode), 0, 0, 0, 0, 0)
	}
}
