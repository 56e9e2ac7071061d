package getopt

import (
	"fmt"
	"slices"
	"strings"
)

// Order says what happens at an argument that is not an option.
type Order int

const (
	// Permute lets options and operands mix.
	Permute Order = iota
	// StopAtOperand ends the options at the first operand, as sbatch does at its script.
	StopAtOperand
)

// SyntaxError is a command line that does not fit the table, in glibc's words.
type SyntaxError string

func (e SyntaxError) Error() string { return string(e) }

func syntaxErrorf(format string, args ...any) error {
	return SyntaxError(fmt.Sprintf(format, args...))
}

// Parse splits args, which leave out the command's name, into options and operands. With an
// error it returns the matches that came before it.
func (t Table) Parse(args []string, order Order) (matches []Match, operands []string, err error) {
	p := parser{table: t, rest: args}
	for len(p.rest) > 0 && err == nil {
		arg, _ := p.next()
		switch {
		case arg == "--":
			return p.matches, append(operands, p.rest...), nil
		case strings.HasPrefix(arg, "--"):
			err = p.long(arg[2:])
		case len(arg) > 1 && arg[0] == '-':
			err = p.bundle(arg[1:])
		case order == StopAtOperand:
			return p.matches, append([]string{arg}, p.rest...), nil
		default:
			operands = append(operands, arg)
		}
	}
	return p.matches, operands, err
}

type parser struct {
	table   Table
	rest    []string
	matches []Match
}

func (p *parser) next() (string, bool) {
	if len(p.rest) == 0 {
		return "", false
	}
	arg := p.rest[0]
	p.rest = p.rest[1:]
	return arg, true
}

func (p *parser) long(arg string) error {
	typed, value, hasValue := strings.Cut(arg, "=")
	found, names := p.table.complete(typed)
	switch {
	case len(found) == 0:
		return syntaxErrorf("unrecognized option '--%s'", arg)
	case len(found) > 1:
		return syntaxErrorf("option '--%s' is ambiguous; possibilities: '--%s'", arg, strings.Join(names, "' '--"))
	}
	option := found[0]
	switch {
	case option.Arg == "" && hasValue:
		return syntaxErrorf("option '--%s' doesn't allow an argument", names[0])
	case option.Arg != "" && !option.Optional && !hasValue:
		if value, hasValue = p.next(); !hasValue {
			return syntaxErrorf("option '--%s' requires an argument", names[0])
		}
	}
	p.matches = append(p.matches, Match{Option: option, Value: value, HasValue: hasValue})
	return nil
}

// complete returns the option with exactly this long name, or else all that it is a prefix of.
// Several names of one option do not make a prefix ambiguous.
func (t Table) complete(prefix string) (found []*Option, names []string) {
	for i := range t {
		option := &t[i]
		for _, name := range append([]string{option.Long}, option.Aliases...) {
			if name == "" || !strings.HasPrefix(name, prefix) {
				continue
			}
			if name == prefix {
				return []*Option{option}, []string{name}
			}
			if !slices.Contains(found, option) {
				found, names = append(found, option), append(names, name)
			}
		}
	}
	return found, names
}

// bundle reads a run of short options. The first that takes a value gets the rest of the run.
func (p *parser) bundle(letters string) error {
	for letters != "" {
		letter := letters[:1]
		letters = letters[1:]
		i := slices.IndexFunc(p.table, func(o Option) bool { return o.Short != 0 && o.Short == letter[0] })
		if i < 0 {
			return syntaxErrorf("invalid option -- '%s'", letter)
		}
		match := Match{Option: &p.table[i]}
		switch {
		case match.Arg == "":
		case letters != "":
			match.Value, match.HasValue, letters = letters, true, ""
		case !match.Optional:
			if match.Value, match.HasValue = p.next(); !match.HasValue {
				return syntaxErrorf("option requires an argument -- '%s'", letter)
			}
		}
		p.matches = append(p.matches, match)
	}
	return nil
}
