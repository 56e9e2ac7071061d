package relay

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/sluice-hpc/sluice/schemas/stepio"
)

// Channel connects this process with a child.
type Channel struct {
	// Ours is not blocking, so closing it interrupts whoever waits for it. Theirs is for the child.
	Ours, Theirs *os.File
}

// newChannel gives the child's end to its user, who could not otherwise open it again as /dev/stdout.
func newChannel(ours, theirs int, uid uint32) (Channel, error) {
	if err := unix.SetNonblock(ours, true); err != nil {
		return Channel{}, errors.Join(err, unix.Close(ours), unix.Close(theirs))
	}
	_ = unix.Fchown(theirs, int(uid), -1) // Without that right, the user is this process's own.
	return Channel{Ours: os.NewFile(uintptr(ours), "channel"), Theirs: os.NewFile(uintptr(theirs), "channel")}, nil
}

// PipeFrom returns a pipe that a child of uid's writes to.
func PipeFrom(uid uint32) (Channel, error) { return pipe(0, uid) }

// PipeTo returns a pipe that a child of uid's reads.
func PipeTo(uid uint32) (Channel, error) { return pipe(1, uid) }

func pipe(ourEnd int, uid uint32) (Channel, error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return Channel{}, fmt.Errorf("make a pipe: %w", err)
	}
	return newChannel(ends[ourEnd], ends[1-ourEnd], uid)
}

// Socket returns a pair of stream sockets.
func Socket(uid uint32) (Channel, error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return Channel{}, fmt.Errorf("make a socket: %w", err)
	}
	return newChannel(ends[0], ends[1], uid)
}

// Terminal returns a new pseudo-terminal. The usual libraries leave the master blocking, which a
// Source cannot use.
func Terminal(uid uint32, window stepio.Window) (Channel, error) {
	const flags = unix.O_RDWR | unix.O_NOCTTY | unix.O_CLOEXEC
	master, err := unix.Open("/dev/ptmx", flags, 0)
	if err != nil {
		return Channel{}, fmt.Errorf("open /dev/ptmx: %w", err)
	}
	number, err := unix.IoctlGetUint32(master, unix.TIOCGPTN)
	if err == nil {
		err = errors.Join(unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0), resize(master, window))
	}
	var slave int
	if err == nil {
		slave, err = unix.Open(fmt.Sprintf("/dev/pts/%d", number), flags, 0)
	}
	if err != nil {
		return Channel{}, errors.Join(fmt.Errorf("make a terminal: %w", err), unix.Close(master))
	}
	return newChannel(master, slave, uid)
}

// Resize changes a terminal's size, if it is still open. The kernel tells the task.
func Resize(terminal *os.File, window stepio.Window) {
	control(terminal, func(fd int) error { return resize(fd, window) })
}

func resize(fd int, window stepio.Window) error {
	return unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: window.Rows, Col: window.Columns})
}

// EndWrites tells the other end of a socket that no more is coming, and returns the socket.
func EndWrites(socket *os.File) *os.File {
	control(socket, func(fd int) error { return unix.Shutdown(fd, unix.SHUT_WR) })
	return socket
}

// control makes a call that no longer matters if either end has been closed.
func control(file *os.File, call func(fd int) error) {
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = call(int(fd)) })
	}
}
