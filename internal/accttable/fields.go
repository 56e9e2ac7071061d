// Package accttable prints the tables of Slurm's accounting commands: columns chosen as "Name%width",
// a line of dashes under the header, and a parsable form with delimiters.
package accttable

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxWidth bounds a column, so that a slip of the finger cannot print gigabytes of spaces.
const maxWidth = 65535

// Overflow is what becomes of a value that is wider than its column.
type Overflow int

const (
	// Mark cuts the value and ends it with a plus sign. It suits text.
	Mark Overflow = iota
	// Cut cuts it without a sign. It suits dates, which stay true.
	Cut
	// Spill prints all of it. It suits numbers and durations, which cutting would falsify.
	Spill
)

// Field is a column that a table of rows R can have.
type Field[R any] struct {
	Name string
	// Aliases also choose it. They are separated by spaces.
	Aliases string
	// Width is negative to align left, and 0 for values as they are.
	Width    int
	Overflow Overflow
	// Help says in a few words what the column holds.
	Help string
	// Value is nil for a column that is always blank.
	Value func(R) string
}

// Choose returns the fields that a list such as "JobID,name%-20" names. A name may be in any letter
// case and may be cut short, in which case the first field that starts that way is meant. "ALL" is
// every field that has Help.
func Choose[R any](fields []Field[R], list string) ([]Field[R], error) {
	var chosen []Field[R]
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.TrimSpace(item); item == "" {
			continue
		}
		name, width, hasWidth := strings.Cut(item, "%")
		named := lookUp(fields, name)
		if len(named) == 0 {
			return nil, fmt.Errorf("Invalid field requested: \"%s\"", name)
		}
		for _, field := range named {
			if hasWidth {
				var err error
				if field.Width, err = strconv.Atoi(width); err != nil || field.Width < -maxWidth || field.Width > maxWidth {
					return nil, fmt.Errorf("Invalid field requested: \"%s\" (a width is a number up to %d)", item, maxWidth)
				}
			}
			chosen = append(chosen, field)
		}
	}
	return chosen, nil
}

func (f *Field[R]) named(matches func(string) bool) bool {
	return matches(f.Name) || slices.ContainsFunc(strings.Fields(f.Aliases), matches)
}

func lookUp[R any](fields []Field[R], name string) []Field[R] {
	starts := func(full string) bool {
		return name != "" && len(name) <= len(full) && strings.EqualFold(full[:len(name)], name)
	}
	if starts("all") && len(Listed(fields)) > 0 {
		return Listed(fields)
	}
	i := slices.IndexFunc(fields, func(f Field[R]) bool { return f.named(func(full string) bool { return strings.EqualFold(full, name) }) })
	if i < 0 {
		i = slices.IndexFunc(fields, func(f Field[R]) bool { return f.named(starts) })
	}
	if i < 0 {
		return nil
	}
	return fields[i : i+1]
}

// Listed leaves out the fields without Help, which are old names that still work.
func Listed[R any](fields []Field[R]) []Field[R] {
	return slices.DeleteFunc(slices.Clone(fields), func(f Field[R]) bool { return f.Help == "" })
}
