package selfpipe

import (
	"math"
	"os"
	"os/signal"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// action is the kernel's struct sigaction.
type action struct{ handler, flags, restorer, mask uint64 }

const (
	// A goroutine's stack is too small for a signal's frame, so the handler needs the thread's other one.
	onStack     = 0x08000000
	hasRestorer = 0x04000000
	restart     = 0x10000000
	maskBytes   = 8
)

// prepare gives the handler its pipe. It returns the addresses of the handler, and of the code that it returns to.
func prepare(writeEnd int) (handler, restorer uint64)

// throughPipe returns the signals that it could not arrange for.
func throughPipe(caught chan<- os.Signal, wanted []syscall.Signal) (left []syscall.Signal) {
	var ends [2]int
	if unix.Pipe2(ends[:], unix.O_CLOEXEC|unix.O_NONBLOCK) != nil {
		return wanted
	}
	act := action{flags: onStack | hasRestorer | restart, mask: math.MaxUint64}
	act.handler, act.restorer = prepare(ends[1])
	for _, number := range wanted {
		if number == syscall.SIGPIPE {
			signal.Ignore(number) // Or package os would end the process when it finds standard output closed.
		}
		if _, _, errno := unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(number), uintptr(unsafe.Pointer(&act)), 0, maskBytes, 0, 0); errno != 0 {
			left = append(left, number)
		}
	}
	go forward(os.NewFile(uintptr(ends[0]), "signals"), caught)
	return left
}

func forward(pipe *os.File, caught chan<- os.Signal) {
	for number := make([]byte, 1); ; caught <- syscall.Signal(number[0]) {
		if _, err := pipe.Read(number); err != nil {
			return
		}
	}
}
