// Package cli holds what Sluice's commands share: their surroundings, Slurm's way of reporting
// errors, help, and the values that several of them parse.
package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"golang.org/x/term"

	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/internal/version"
	"github.com/sluice-hpc/sluice/tools/client"
)

// Command describes a command to the program, to --help and to the manual.
type Command struct {
	Name string
	// Summary is one sentence.
	Summary string
	// Usage lists the forms of the command line, without the name: "[options] script [args...]".
	Usage []string
	// Options returns the table, for help and the manual. Run parses with a table of its own.
	Options func() getopt.Table
	// Sections returns what help and the manual say after the options. It may be nil.
	Sections func() []Section
	// SyntaxStatus is the exit status for a getopt.SyntaxError, where that is not 1.
	SyntaxStatus int
	// Run does the work. A plain error is printed as "NAME: error: ..." and exits with 1; see
	// Exit and Failure for other endings.
	Run func(ctx context.Context, env *Env) error
}

// Section is a topic beyond the options, such as subcommands or output fields.
type Section struct {
	Title string
	// Text is Markdown that also reads well as plain text.
	Text string
	// Header and Rows are a table. The last column is prose and the others are literal.
	Header []string
	Rows   [][]string
	// ManualOnly keeps the section out of --help.
	ManualOnly bool
}

// Env is a command's surroundings.
type Env struct {
	// Name starts every message. Main sets it.
	Name string
	// Args leave out the command's name.
	Args  []string
	Stdin io.Reader
	// Stdout is flushed when the command ends and before each message. Flush it before waiting.
	Stdout *bufio.Writer
	// Terminal says that Stdout is one.
	Terminal bool
	Stderr   io.Writer
	Getenv   func(string) string
	Environ  func() []string

	connect func(context.Context) (*client.Client, error)
}

// ProcessEnv returns the surroundings of this process.
func ProcessEnv(args []string) *Env {
	return &Env{
		Args: args, Stdin: os.Stdin, Stdout: bufio.NewWriterSize(os.Stdout, 64<<10), Stderr: os.Stderr,
		Getenv: os.Getenv, Environ: os.Environ, Terminal: term.IsTerminal(int(os.Stdout.Fd())),
	}
}

// SpeaksToTerminal reports whether standard error is one.
func (e *Env) SpeaksToTerminal() bool {
	file, ok := e.Stderr.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Parse applies the table's environment variables and then Args, and returns the operands.
func (e *Env) Parse(table getopt.Table) ([]string, error) {
	if err := getopt.Apply(table.FromEnv(e.Getenv), e.Warnf); err != nil {
		return nil, err
	}
	return e.ParseArgs(table)
}

// ParseOptions is Parse for a command that takes no operands.
func (e *Env) ParseOptions(table getopt.Table) error {
	operands, err := e.Parse(table)
	if err == nil && len(operands) > 0 {
		err = fmt.Errorf("unexpected argument %.40q", operands[0])
	}
	return err
}

// ParseArgs is Parse without the environment.
func (e *Env) ParseArgs(table getopt.Table) ([]string, error) {
	matches, operands, syntaxErr := table.Parse(e.Args, getopt.Permute)
	if err := getopt.Apply(matches, e.Warnf); err != nil {
		return nil, err
	}
	return operands, syntaxErr
}

// Main runs the command and returns its exit status.
func (c *Command) Main(ctx context.Context, env *Env) int {
	env.Name = c.Name
	err := c.Run(ctx, env)
	switch {
	case errors.Is(err, ErrHelp):
		c.WriteHelp(env.Stdout)
	case errors.Is(err, ErrUsage):
		c.WriteUsage(env.Stdout)
	case errors.Is(err, ErrVersion):
		fmt.Fprintln(env.Stdout, "slurm", version.Slurm)
	case err != nil:
		return c.report(env, err)
	}
	return c.report(env, env.Stdout.Flush())
}

func (c *Command) report(env *Env, err error) int {
	var (
		exit    Exit
		failure *Failure
		syntax  getopt.SyntaxError
	)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, syscall.EPIPE):
		return 128 + int(syscall.SIGPIPE)
	case errors.As(err, &exit):
		if flushErr := env.Stdout.Flush(); exit == 0 {
			return c.report(env, flushErr)
		}
		return int(exit)
	case errors.As(err, &failure):
		env.Stderrf("%s", failure.Line)
		return failure.Status
	case errors.As(err, &syntax):
		env.Stderrf("%s: %s\nTry \"%[1]s --help\" for more information", c.Name, syntax)
		return max(c.SyntaxStatus, 1)
	default:
		env.Errorf("%v", err)
		return 1
	}
}
