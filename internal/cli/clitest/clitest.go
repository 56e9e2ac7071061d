// Package clitest gives a command surroundings that a test controls.
package clitest

import (
	"bufio"
	"strings"

	"github.com/sluice-hpc/sluice/internal/cli"
)

// Session is an Env that keeps what is written to it.
type Session struct {
	*cli.Env
	output strings.Builder
}

// New returns the surroundings of the command name. Leading arguments of the form NAME=value are
// its environment, as in a shell.
func New(name string, args ...string) *Session {
	var environ []string
	variables := map[string]string{}
	for len(args) > 0 && !strings.HasPrefix(args[0], "-") && strings.Contains(args[0], "=") {
		key, value, _ := strings.Cut(args[0], "=")
		variables[key], environ, args = value, append(environ, args[0]), args[1:]
	}
	s := &Session{}
	s.Env = &cli.Env{
		Name: name, Args: args, Stdin: strings.NewReader(""), Stdout: bufio.NewWriter(&s.output), Stderr: &s.output,
		Getenv: func(key string) string { return variables[key] }, Environ: func() []string { return environ },
	}
	return s
}

// Output returns standard output and standard error, as a terminal would mix them.
func (s *Session) Output() string {
	_ = s.Stdout.Flush() // A strings.Builder never fails.
	return s.output.String()
}
