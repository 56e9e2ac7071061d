package columns

import (
	"fmt"
	"strconv"
	"strings"
)

const (
	// MaxWidth bounds a column, so that a typing slip cannot ask for gigabytes of padding.
	MaxWidth = 1 << 16
	// namedWidth is the width of a field of -O that states none.
	namedWidth = 20
)

// Column is a field with its width and the text that follows it.
type Column[R any] struct {
	// Field is nil for a column of literal text.
	*Field[R]
	// Width is 0 for as wide as the text.
	Width  int
	Right  bool
	Suffix string
}

// Layout is a parsed format.
type Layout[R any] struct {
	Columns []Column[R]
	// Unknown lists the letters or names that select no field. Slurm reports them and goes on.
	Unknown []string
	// Mask replaces control characters in fields, for output to a terminal.
	Mask bool
}

// ParseLetters reads the format of -o: text with "%[.][width]letter" in it.
func (fields Fields[R]) ParseLetters(format string) (*Layout[R], error) {
	prefix, rest, _ := strings.Cut(format, "%")
	layout := &Layout[R]{Columns: []Column[R]{{Suffix: prefix}}}
	for spec := range strings.SplitSeq(rest, "%") {
		if spec == "" {
			continue
		}
		column, err := parseWidth[R](spec)
		if err != nil {
			return nil, err
		}
		letter := column.Suffix[:min(1, len(column.Suffix))]
		if letter != "" {
			column.Field, column.Suffix = fields.byLetter(letter[0]), column.Suffix[1:]
		}
		if column.Field == nil {
			column = Column[R]{Suffix: "%" + spec}
			layout.Unknown = append(layout.Unknown, letter)
		}
		layout.Columns = append(layout.Columns, column)
	}
	return layout, nil
}

// ParseNames reads the format of -O: a list of "name[:[.][width][suffix]]".
func (fields Fields[R]) ParseNames(format string) (*Layout[R], error) {
	layout := &Layout[R]{}
	for spec := range strings.SplitSeq(format, ",") {
		if spec == "" {
			continue
		}
		name, size, sized := strings.Cut(spec, ":")
		column, err := parseWidth[R](size)
		if err != nil {
			return nil, err
		}
		if !sized {
			column.Width = namedWidth
		}
		if column.Field = fields.byName(name); column.Field == nil {
			layout.Unknown = append(layout.Unknown, name)
			continue
		}
		layout.Columns = append(layout.Columns, column)
	}
	return layout, nil
}

// parseWidth reads "[.][width]" and leaves the rest as the suffix.
func parseWidth[R any](spec string) (column Column[R], err error) {
	spec, column.Right = strings.CutPrefix(spec, ".")
	column.Suffix = strings.TrimLeft(spec, "0123456789")
	digits := spec[:len(spec)-len(column.Suffix)]
	if digits == "" {
		return column, nil
	}
	if column.Width, err = strconv.Atoi(digits); err != nil || column.Width > MaxWidth {
		return column, fmt.Errorf("Invalid field width %.20s: the most is %d", digits, MaxWidth)
	}
	return column, nil
}

// Uses reports whether the layout prints the field with this first name.
func (l *Layout[R]) Uses(name string) bool {
	for _, column := range l.Columns {
		if column.Field != nil && column.Names[0] == name {
			return true
		}
	}
	return false
}
