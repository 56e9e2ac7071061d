// Package spawn starts a process with one vfork, after a list of system calls made in the child.
//
// os/exec cannot do this job. A job's files must be opened by a process that is wholly the user's,
// where a wait stalls nobody else. Its umask and a limit differ from the parent's, and its
// environment holds its own pid. A helper program could do all that, at several times the cost.
package spawn

import (
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Step names a part of a plan that can fail.
type Step string

// The steps.
const (
	StepFork     Step = "fork"
	StepWrite    Step = "write"
	StepIdentity Step = "set user"
	StepChdir    Step = "chdir"
	StepAccess   Step = "access"
	StepOpen     Step = "open"
	StepExec     Step = "execve"

	// optional marks a call whose failure does not matter.
	optional Step = ""
)

// Error says where a plan stopped.
type Error struct {
	Step Step
	// Subject is the path or the id that the step was about.
	Subject string
	Errno   syscall.Errno
}

func (e *Error) Error() string { return fmt.Sprintf("%s %s: %s", e.Step, e.Subject, e.Reason()) }

// Reason is the errno in the C library's spelling.
func (e *Error) Reason() string {
	text := e.Errno.Error()
	return strings.ToUpper(text[:1]) + text[1:]
}

// Plan is what a child does, in the order of the calls that built it. It can run once.
type Plan struct {
	calls []call
	// memory keeps alive, and on the heap, what the calls' arguments point to.
	memory []unsafe.Pointer
	hasNUL bool
	// start is the system call that makes the child, and cgroup the folder of the one that it is born in.
	start  call
	cgroup string

	pidText  *[pidBytes]byte
	exitCode int

	allSignals, savedSignals uint64
	defaultAction            [4]uint64

	// The child sets these if a call fails.
	failed int
	errno  syscall.Errno
}

type call struct {
	number  uintptr
	args    [4]uintptr
	step    Step
	subject string
	// elsewhere marks an exec with more places to try, if this one has no such program.
	elsewhere bool
}

const (
	// scratch is the descriptor that an open returns in the child: the first after the standard streams.
	scratch = 3
	// cwd is AT_FDCWD as an argument.
	cwd = ^uintptr(-unix.AT_FDCWD - 1)
)

// ExtraStream is the one descriptor beyond the standard three that a program can be given.
const ExtraStream = scratch + 1

// New plans a child that leads a new session and has default signal handling. It gets each of streams
// that is not nil as the descriptor of that number: 0, 1, 2 or ExtraStream. The other standard
// streams are this process's stdin and stdout, which should be /dev/null.
func New(streams ...*os.File) *Plan {
	p := &Plan{calls: make([]call, 0, 32), allSignals: math.MaxUint64}
	p.Dup(1, 2)
	firstUnused := uintptr(scratch)
	for stream, file := range streams {
		switch {
		case file == nil:
			continue
		case int(file.Fd()) == stream:
			p.add(optional, "", unix.SYS_FCNTL, uintptr(stream), unix.F_SETFD, 0)
		default:
			p.Dup(int(file.Fd()), stream)
		}
		firstUnused = max(firstUnused, uintptr(stream+1))
	}
	// Before Linux 5.9 there is no close_range, and close-on-exec does the work a moment later.
	p.add(optional, "", unix.SYS_CLOSE_RANGE, firstUnused, math.MaxUint32)
	p.add(optional, "", unix.SYS_CLOSE, scratch)
	p.add(optional, "", unix.SYS_SETSID)
	return p
}

// TakeTerminal makes stdin the session's controlling terminal.
func (p *Plan) TakeTerminal() { p.add(StepOpen, "the terminal", unix.SYS_IOCTL, 0, unix.TIOCSCTTY) }

func (p *Plan) add(step Step, subject string, number uintptr, args ...uintptr) {
	c := call{number: number, step: step, subject: subject}
	copy(c.args[:], args)
	p.calls = append(p.calls, c)
}

func (p *Plan) keep(pointer unsafe.Pointer) uintptr {
	p.memory = append(p.memory, pointer)
	return uintptr(pointer)
}

func (p *Plan) cString(s string) uintptr {
	p.hasNUL = p.hasNUL || strings.Contains(s, "\x00")
	return p.keep(unsafe.Pointer(unsafe.StringData(s + "\x00")))
}

// cStrings returns pointers to NUL-terminated copies of list, with room for two more.
func (p *Plan) cStrings(list []string) []uintptr {
	pointers := make([]uintptr, 0, len(list)+2)
	next := p.keep(unsafe.Pointer(unsafe.StringData(strings.Join(list, "\x00") + "\x00")))
	for _, s := range list {
		p.hasNUL = p.hasNUL || strings.Contains(s, "\x00")
		pointers = append(pointers, next)
		next += uintptr(len(s) + 1)
	}
	return pointers
}

func (p *Plan) write(step Step, subject string, fd uintptr, text string) {
	p.add(step, subject, unix.SYS_WRITE, fd, p.keep(unsafe.Pointer(unsafe.StringData(text))), uintptr(len(text)))
}

// WriteProgram makes an executable file that is private to uid. Were the parent to write it,
// another child could inherit the open descriptor, and the exec would fail with ETXTBSY.
func (p *Plan) WriteProgram(path, text string, uid uint32) {
	p.add(StepWrite, path, unix.SYS_OPENAT, cwd, p.cString(path), unix.O_WRONLY|unix.O_CREAT|unix.O_TRUNC|unix.O_NOFOLLOW, 0o700)
	p.write(StepWrite, path, scratch, text)
	if int(uid) != os.Geteuid() {
		p.add(StepWrite, path, unix.SYS_FCHOWN, scratch, uintptr(uid), math.MaxUint32)
	}
	p.add(StepWrite, path, unix.SYS_CLOSE, scratch)
}

// Limit sets a soft resource limit, or comes as close as the hard limit allows.
func (p *Plan) Limit(resource int, soft uint64) {
	limit := new(unix.Rlimit)
	if unix.Getrlimit(resource, limit) == nil {
		limit.Cur = min(soft, limit.Max)
		p.add(optional, "", unix.SYS_PRLIMIT64, 0, uintptr(resource), p.keep(unsafe.Pointer(limit)))
	}
}

// Become takes a user's identity for good. Only root may name another user, and anyone else keeps
// the groups that they have.
func (p *Plan) Become(uid, gid uint32, groups []uint32) {
	user := fmt.Sprintf("%d:%d", uid, gid)
	if os.Geteuid() == 0 {
		step := StepIdentity
		if uid == 0 {
			step = optional // Root in a user namespace may not set groups, and gains nothing by them.
		}
		p.add(step, user, unix.SYS_SETGROUPS, uintptr(len(groups)), p.keep(unsafe.Pointer(unsafe.SliceData(groups))))
		p.add(StepIdentity, user, unix.SYS_SETGID, uintptr(gid))
	}
	p.add(StepIdentity, user, unix.SYS_SETUID, uintptr(uid))
	if int(uid) != os.Geteuid() {
		// The child still has root's memory, which the user must not reach, whatever fs.suid_dumpable says.
		p.add(StepIdentity, user, unix.SYS_PRCTL, unix.PR_SET_DUMPABLE, 0)
	}
}

// Umask sets the mask for the files that follow and for the program.
func (p *Plan) Umask(mask uint32) { p.add(optional, "", unix.SYS_UMASK, uintptr(mask)) }

// Chdir changes the working folder.
func (p *Plan) Chdir(dir string) { p.add(StepChdir, dir, unix.SYS_CHDIR, p.cString(dir)) }

// TryMkdir makes a folder if it can.
func (p *Plan) TryMkdir(dir string, mode uint32) {
	p.add(optional, "", unix.SYS_MKDIRAT, cwd, p.cString(dir), uintptr(mode))
}

// TryTruncate empties a regular file if it can.
func (p *Plan) TryTruncate(path string) { p.add(optional, "", unix.SYS_TRUNCATE, p.cString(path), 0) }

// RequireWritable stops the plan unless dir is a folder in which files can be made.
func (p *Plan) RequireWritable(dir string) {
	p.add(StepAccess, dir, unix.SYS_FACCESSAT, cwd, p.cString(dir+"/"), unix.W_OK|unix.X_OK)
}

// Open makes path one of the three standard streams.
func (p *Plan) Open(stream int, path string, flags int) {
	p.add(StepOpen, path, unix.SYS_OPENAT, cwd, p.cString(path), uintptr(flags|unix.O_NOCTTY), 0o666)
	p.Dup(scratch, stream)
	p.add(optional, "", unix.SYS_CLOSE, scratch)
}

// Dup makes stream a copy of the descriptor from.
func (p *Plan) Dup(from, stream int) {
	p.add(StepOpen, "a standard stream", unix.SYS_DUP3, uintptr(from), uintptr(stream))
}

// Say writes text to stderr if it can.
func (p *Plan) Say(text string) { p.write(optional, "", 2, text) }

// Print writes text to stdout if it can.
func (p *Plan) Print(text string) { p.write(optional, "", 1, text) }

// Exit ends the plan with an exit code in place of a program.
func (p *Plan) Exit(code int) { p.exitCode = code }

// Exec ends the plan by running the first of paths that is a program. Unless pidVar is empty, that
// variable is added to env with the process's id. Signals sent to the child wait until now.
func (p *Plan) Exec(paths, argv, env []string, pidVar string) {
	args, vars := append(p.cStrings(argv), 0), p.cStrings(env)
	if pidVar != "" {
		entry := append([]byte(pidVar+"="), make([]byte, pidBytes)...)
		p.pidText = (*[pidBytes]byte)(entry[len(pidVar)+1:])
		vars = append(vars, p.keep(unsafe.Pointer(&entry[0])))
	}
	vars = append(vars, 0)
	p.add(optional, "", unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, p.keep(unsafe.Pointer(new(uint64))), 0, sigsetBytes)
	argsAt, varsAt := p.keep(unsafe.Pointer(&args[0])), p.keep(unsafe.Pointer(&vars[0]))
	for i, path := range paths {
		p.add(StepExec, path, unix.SYS_EXECVE, p.cString(path), argsAt, varsAt)
		p.calls[len(p.calls)-1].elsewhere = i < len(paths)-1
	}
}

// Run starts the child and returns once it has called exec or has exited. pid is set as soon as the
// child exists, so that another goroutine can kill it. The caller reaps the child, even if Run fails.
func (p *Plan) Run(pid *atomic.Int32) error {
	if p.hasNUL {
		return errors.New("a path, an argument or a variable holds a NUL byte")
	}
	err := p.clone((*int32)(unsafe.Pointer(pid)))
	runtime.KeepAlive(p)
	switch {
	case err != nil:
		return err
	case p.errno != 0:
		return &Error{Step: p.calls[p.failed].step, Subject: p.calls[p.failed].subject, Errno: p.errno}
	}
	return nil
}
