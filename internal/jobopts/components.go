package jobopts

import (
	"fmt"
	"slices"

	"github.com/sluice-hpc/sluice/internal/getopt"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Separator stands between the components of a heterogeneous job on a command line.
const Separator = ":"

// ErrTooManyComponents refuses a job past api.MaxComponents.
var ErrTooManyComponents = fmt.Errorf("a heterogeneous job may have at most %d components", api.MaxComponents)

// ParseComponents reads runs of options for as long as a separator follows, and returns the matches
// of each and the words after the last. With an error it returns the matches that came before it.
func ParseComponents(table getopt.Table, args []string, isSeparator func(string) bool) (components [][]getopt.Match, operands []string, err error) {
	for len(components) < api.MaxComponents {
		matches, rest, err := table.Parse(args, getopt.StopAtOperand)
		if components = append(components, matches); err != nil || len(rest) == 0 || !isSeparator(rest[0]) {
			return components, rest, err
		}
		args = rest[1:]
	}
	return components, nil, ErrTooManyComponents
}

// IsSeparator is for ParseComponents.
func IsSeparator(word string) bool { return word == Separator }

// Carried returns the options of one component that also hold for the next, unless it says otherwise.
// Resources are never among them.
func Carried(matches []getopt.Match) []getopt.Match {
	return slices.DeleteFunc(slices.Clone(matches), func(m getopt.Match) bool {
		switch m.Long {
		case "account", "begin", "chdir", "clusters", "comment", "deadline", "dependency", "distribution", "error",
			"exclude", "export", "gid", "hold", "input", "job-name", "kill-on-invalid-dep", "label", "nice", "no-requeue",
			"open-mode", "output", "priority", "qos", "requeue", "reservation", "signal", "task-epilog", "task-prolog",
			"time", "time-min", "uid", "unbuffered", "wckey":
			return false
		}
		return true
	})
}

// Rebind returns the matches as if another copy of their table had made them.
func Rebind(table getopt.Table, matches []getopt.Match) []getopt.Match {
	matches = slices.Clone(matches)
	for i := range matches {
		matches[i].Option = Find(table, matches[i].Long)
	}
	return matches
}

// Find returns an option that the table is known to have.
func Find(table getopt.Table, name string) *getopt.Option {
	return &table[slices.IndexFunc(table, func(option getopt.Option) bool { return option.Long == name })]
}

// Last returns the use of an option that counts, if there is any.
func Last(matches []getopt.Match, name string) (getopt.Match, bool) {
	for _, m := range slices.Backward(matches) {
		if m.Long == name {
			return m, true
		}
	}
	return getopt.Match{}, false
}
