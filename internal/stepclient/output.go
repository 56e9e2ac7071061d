package stepclient

import (
	"errors"
	"io"

	"github.com/sluice-hpc/sluice/internal/linelabel"
	"github.com/sluice-hpc/sluice/schemas/stepio"
)

// Output takes what tasks write. Its methods are called one at a time, and slow the tasks if they wait.
type Output interface {
	// Write takes whole lines of stepio.KindStdout or stepio.KindStderr, unless the step is unbuffered,
	// a line is over stepio.MaxLineBytes, or the task has ended.
	Write(stream stepio.Kind, rank int, text []byte) error
	// EndLines says that a task has ended.
	EndLines(rank int) error
}

// Printer is the usual Output.
type Printer struct {
	// Only, if set, says whose text to print.
	Only func(stream stepio.Kind, rank int) bool

	// A stream that has failed has no writer.
	writers map[stepio.Kind]*linelabel.Writer
}

// NewPrinter prints on two writers, which should not be buffered and may be one. With a labelWidth,
// which linelabel.Width gives, each line starts with its task's rank.
func NewPrinter(stdout, stderr io.Writer, labelWidth int) *Printer {
	out, err := linelabel.NewWriter(stdout, labelWidth), linelabel.NewWriter(stderr, labelWidth)
	if stdout == stderr {
		err = out
	}
	return &Printer{writers: map[stepio.Kind]*linelabel.Writer{stepio.KindStdout: out, stepio.KindStderr: err}}
}

// Write implements Output.
func (p *Printer) Write(stream stepio.Kind, rank int, text []byte) error {
	if p.Only != nil && !p.Only(stream, rank) {
		return nil
	}
	return p.use(stream, func(w *linelabel.Writer) error { return w.Write(rank, text) })
}

// EndLines implements Output.
func (p *Printer) EndLines(rank int) error {
	end := func(w *linelabel.Writer) error { return w.EndLine(rank) }
	return errors.Join(p.use(stepio.KindStdout, end), p.use(stepio.KindStderr, end))
}

func (p *Printer) use(stream stepio.Kind, write func(*linelabel.Writer) error) (err error) {
	if w := p.writers[stream]; w != nil {
		if err = write(w); err != nil {
			delete(p.writers, stream)
		}
	}
	return err
}
