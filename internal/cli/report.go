package cli

import (
	"fmt"
	"strconv"
	"strings"
)

// Exit is an error that ends a command with this status and prints nothing more.
type Exit int

func (e Exit) Error() string { return "exit status " + strconv.Itoa(int(e)) }

// Failure is an error that is printed as it stands, without "NAME: error: " before it.
type Failure struct {
	Line   string
	Status int
}

func (f *Failure) Error() string { return f.Line }

// Failf returns a Failure with status 1, as in Failf("slurm_load_jobs error: %v", err).
func Failf(format string, args ...any) error {
	return &Failure{Line: fmt.Sprintf(format, args...), Status: 1}
}

// Fatalf returns an error that prints "NAME: fatal: ..." and exits with 1.
func (e *Env) Fatalf(format string, args ...any) error {
	return Failf("%s: fatal: %s", e.Name, fmt.Sprintf(format, args...))
}

// Errorf prints "NAME: error: " before each line of the message.
func (e *Env) Errorf(format string, args ...any) { e.logf("error: ", format, args) }

// Warnf prints "NAME: warning: " before each line of the message.
func (e *Env) Warnf(format string, args ...any) { e.logf("warning: ", format, args) }

// Infof prints "NAME: " before each line of the message.
func (e *Env) Infof(format string, args ...any) { e.logf("", format, args) }

func (e *Env) logf(level, format string, args []any) {
	for line := range strings.SplitSeq(fmt.Sprintf(format, args...), "\n") {
		e.Stderrf("%s: %s%s", e.Name, level, line)
	}
}

// Stderrf prints a line on standard error, after the output so far.
func (e *Env) Stderrf(format string, args ...any) {
	_ = e.Stdout.Flush() // The writer keeps its error, and Main reports it.
	fmt.Fprintf(e.Stderr, format+"\n", args...)
}
