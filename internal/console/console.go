// Package console lends the user's terminal to a step.
package console

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/sluice-hpc/sluice/internal/cli"
	"github.com/sluice-hpc/sluice/schemas/stepio"
)

// backgroundPause spaces out reads from the background. No signal tells of a move to the foreground.
const backgroundPause = 250 * time.Millisecond

// Window returns the size of the terminal on standard input, or nil if that is not one.
func Window() *stepio.Window {
	columns, rows, err := term.GetSize(syscall.Stdin)
	if err != nil {
		return nil
	}
	return &stepio.Window{Rows: uint16(rows), Columns: uint16(columns)}
}

// MakeRaw passes every key on as it is typed, until restore is called. The command's own messages
// still start at the margin.
func MakeRaw(env *cli.Env) (restore func(), err error) {
	before, err := term.MakeRaw(syscall.Stdin)
	if err != nil {
		return nil, err
	}
	stderr := env.Stderr
	if term.IsTerminal(syscall.Stderr) {
		env.Stderr = withReturns{stderr}
	}
	return func() {
		env.Stderr = stderr
		_ = term.Restore(syscall.Stdin, before) // It fails only if the terminal has gone.
	}, nil
}

type withReturns struct{ to io.Writer }

func (w withReturns) Write(text []byte) (int, error) {
	_, err := w.to.Write(bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n")))
	return len(text), err
}

// InputIsNull reports whether standard input is /dev/null, as it is in most batch jobs.
func InputIsNull() bool {
	input, inputErr := os.Stdin.Stat()
	null, nullErr := os.Stat(os.DevNull)
	return inputErr == nil && nullErr == nil && os.SameFile(input, null)
}

// Input returns standard input. Where a shell's background job would be stopped for reading the
// terminal, a read of this waits for the foreground.
func Input() io.Reader {
	if !term.IsTerminal(syscall.Stdin) {
		return os.Stdin
	}
	signal.Ignore(syscall.SIGTTIN)
	return patientInput{}
}

type patientInput struct{}

func (patientInput) Read(buffer []byte) (int, error) {
	for {
		n, err := os.Stdin.Read(buffer)
		if !errors.Is(err, syscall.EIO) || !term.IsTerminal(syscall.Stdin) {
			return n, err
		}
		time.Sleep(backgroundPause)
	}
}
