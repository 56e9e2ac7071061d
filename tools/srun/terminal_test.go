package srun

import (
	"bytes"
	"fmt"
	"os"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/internal/clustertest"
)

// patience is generous, since it only bounds a test that has already failed.
const patience = 2 * time.Minute

// person types at a terminal and reads it.
type person struct {
	t        *testing.T
	terminal *os.File
	unread   []byte
}

func (p *person) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatalf("%v; the screen shows:\n%s", err, p.unread)
	}
}

func (p *person) control(request func(fd int) error) {
	p.t.Helper()
	raw, err := p.terminal.SyscallConn()
	p.check(err)
	p.check(raw.Control(func(fd uintptr) { err = request(int(fd)) }))
	p.check(err)
}

func (p *person) resize(rows, columns uint16) {
	p.control(func(fd int) error {
		return unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: rows, Col: columns})
	})
}

// say types keys, and waits for the answer.
func (p *person) say(keys, answer string) {
	p.t.Helper()
	_, err := p.terminal.WriteString(keys)
	p.check(err)
	p.check(p.terminal.SetReadDeadline(time.Now().Add(patience)))
	for buffer := make([]byte, 4096); !bytes.Contains(p.unread, []byte(answer)); {
		n, err := p.terminal.Read(buffer)
		p.unread = append(p.unread, buffer[:n]...)
		p.check(err)
	}
	_, p.unread, _ = bytes.Cut(p.unread, []byte(answer))
}

// sitDown starts a shell on a new terminal.
func sitDown(t *testing.T, cluster *clustertest.Cluster) *person {
	terminal, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	p := &person{t: t, terminal: terminal}
	p.check(err)
	var index int
	p.control(func(fd int) (err error) {
		if index, err = unix.IoctlGetInt(fd, unix.TIOCGPTN); err != nil {
			return err
		}
		return unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0)
	})
	line, err := os.OpenFile(fmt.Sprint("/dev/pts/", index), os.O_RDWR|syscall.O_NOCTTY, 0)
	p.check(err)
	shell := cluster.Command("sh", "-i")
	shell.Env = append(shell.Env, "PS1=[job $SLURM_JOB_ID.$SLURM_STEP_ID]", "SHELL=/bin/sh")
	shell.Stdin, shell.Stdout, shell.Stderr = line, line, line
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	p.check(shell.Start())
	p.check(line.Close())
	t.Cleanup(func() {
		_ = terminal.Close()
		_ = shell.Process.Kill()
		_ = shell.Wait()
	})
	return p
}

func TestCtrlZIsExpectedWithRedirectedOutput(t *testing.T) {
	terminal, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = terminal.Close() }()
	if !mayBeStopped(&cli.Env{Stderr: terminal}) {
		t.Error("srun > file, at a terminal, would put off its presence")
	}
	if mayBeStopped(&cli.Env{Stderr: new(bytes.Buffer)}) {
		t.Error("a script's srun would log in at once")
	}
}

func TestInteractiveSession(t *testing.T) {
	p := sitDown(t, clustertest.Start(t, clustertest.Options{}))
	p.resize(31, 97)
	p.say("", "[job .]")
	p.say("salloc -n2\n", "[job 1.]")

	p.say("srun -n1 --pty sh\n", "[job 1.0]")
	p.say("stty size\n", "31 97")
	p.resize(50, 132)
	p.say("until stty size | grep '^5. 132'; do sleep 0.1; done\n", "50 132")
	p.say("", "[job 1.0]")
	// Ctrl-C stops the remote shell's command, and neither that shell nor srun.
	p.say("sh -c 'echo a$((1+1)); exec sleep 999'\n", "a2")
	p.say("\x03", "[job 1.0]")
	p.say("exit 3\n", "[job 1.]")
	p.say("echo status $? $(stty -a | grep -o -e '-*icanon')\n", "status 3 icanon")

	// Without a terminal of their own, the tasks are left alone by a first Ctrl-C.
	p.say("srun -n1 sh -c 'echo b$((1+1)); read word; echo got $word'\n", "b2")
	p.say("\x03", "interrupt (one more within 1 sec to abort)")
	p.say("on\n", "got on")
	p.say("", "[job 1.]")
	p.say("srun -n1 --quit-on-interrupt sh -c 'echo c$((1+1)); exec sleep 999'\n", "c2")
	p.say("\x03", "sending Ctrl-C to StepId=1.2")
	p.say("", "[job 1.]")
	p.say("exit\n", "Relinquishing job allocation 1")
}
