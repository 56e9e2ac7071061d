// Package getopt reads command lines by the rules of glibc's getopt_long. One table of options
// feeds parsing, --help and the manual.
//
// Reading and applying are separate steps, so a command can gather matches from several sources
// (directives, the environment, the command line) and apply them in order of precedence.
package getopt

import (
	"fmt"
	"strings"
)

// Option is one row of a table.
type Option struct {
	// Long is the name without its dashes. Either it or Short may be missing.
	Long  string
	Short byte
	// Aliases are further long names. Help leaves them out; the manual lists them.
	Aliases []string
	// Arg names the option's value, such as "list". Empty means that it takes none.
	Arg string
	// Optional lets the value be left out. It must then be attached: -xVALUE or --name=VALUE.
	Optional bool
	// Env lists the variables that stand for the option. Of those that are set, the last wins.
	Env []string
	// Help is one line that says what the option does.
	Help string
	// Refused says why the option is an error, and Ignored why it only earns a warning.
	Refused string
	Ignored string
	// Set takes the value, which is empty when there is none. It may be nil for a command that
	// reads the matches itself.
	Set func(value string) error
}

// Name is how messages spell the option.
func (o *Option) Name() string {
	if o.Long == "" {
		return "-" + string(rune(o.Short))
	}
	return "--" + o.Long
}

// Synopsis is how help spells the option: "-o, --format=spec".
func (o *Option) Synopsis() string {
	text, join := o.Name(), "="
	if o.Long == "" {
		join = " "
	} else if o.Short != 0 {
		text = "-" + string(rune(o.Short)) + ", " + text
	}
	switch {
	case o.Arg == "":
		return text
	case o.Optional:
		return text + "[" + strings.TrimSpace(join) + o.Arg + "]"
	default:
		return text + join + o.Arg
	}
}

// Table is all the options of a command. Build it in a function, so that other commands do not
// pay for it at start-up.
type Table []Option

// Match is one use of an option.
type Match struct {
	*Option
	Value string
	// HasValue tells "--name=" from "--name".
	HasValue bool
	// Variable is the environment variable that the match came from, if any.
	Variable string
}

// FromEnv returns a match for each of the table's variables that is set and not empty.
func (t Table) FromEnv(getenv func(string) string) []Match {
	var matches []Match
	for i := range t {
		for _, name := range t[i].Env {
			if value := getenv(name); value != "" {
				matches = append(matches, Match{Option: &t[i], Value: value, HasValue: true, Variable: name})
			}
		}
	}
	return matches
}

// Apply calls each match's Set, in order. It stops at a refused option, and warns once about
// each ignored one.
func Apply(matches []Match, warn func(format string, args ...any)) error {
	warned := map[*Option]bool{}
	for _, m := range matches {
		switch {
		case m.Refused != "":
			return fmt.Errorf("%s is not supported: %s", m.spelling(), m.Refused)
		case m.Ignored != "":
			if !warned[m.Option] {
				warn("%s is ignored: %s", m.spelling(), m.Ignored)
			}
			warned[m.Option] = true
		case m.Set != nil:
			if err := m.Set(m.Value); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m Match) spelling() string {
	if m.Variable != "" {
		return m.Name() + " (from " + m.Variable + ")"
	}
	return m.Name()
}

// Flag returns a Set that turns *p on.
func Flag(p *bool) func(string) error { return Const(p, true) }

// Const returns a Set that stores v in *p.
func Const[T any](p *T, v T) func(string) error {
	return func(string) error { *p = v; return nil }
}

// String returns a Set that stores the value in *p.
func String(p *string) func(string) error {
	return func(value string) error { *p = value; return nil }
}

// Parsed returns a Set that stores in *p what parse makes of the value.
func Parsed[T any](p *T, parse func(string) (T, error)) func(string) error {
	return func(value string) (err error) { *p, err = parse(value); return err }
}
