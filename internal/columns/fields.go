// Package columns prints records in the formats that squeue and sinfo take with -o and -O, and
// sorts them by the keys of -S.
package columns

import (
	"slices"
	"strconv"
	"strings"
)

// Field is something to print about a record of type R.
type Field[R any] struct {
	// Letter selects the field in -o and -S, and any of Names in -O. Either may be missing.
	Letter byte
	Names  []string
	Header string
	Help   string
	// WholeHeader keeps a right-justified header from being cut, as Slurm does for node lists.
	WholeHeader bool
	Text        func(R) string
	// Records sort by Rank, or else by Host ("n2" before "n10"), or else by Text.
	Rank func(R) int64
	Host func(R) string
}

// Named makes a field without a value. names is a list with spaces between its items.
func Named[R any](letter byte, names, header, help string) Field[R] {
	return Field[R]{Letter: letter, Names: strings.Fields(names), Header: header, Help: help}
}

// Shows returns the field with the given text.
func (f Field[R]) Shows(text func(R) string) Field[R] {
	f.Text = text
	return f
}

// Always returns the field with the same text for every record.
func (f Field[R]) Always(text string) Field[R] {
	return f.Shows(func(R) string { return text })
}

// Counts returns the field with a number that it prints in decimal and sorts by.
func (f Field[R]) Counts(number func(R) int64) Field[R] {
	return f.Measures(number, func(n int64) string { return strconv.FormatInt(n, 10) })
}

// Measures returns the field with a number that it sorts by and prints through format.
func (f Field[R]) Measures(number func(R) int64, format func(int64) string) Field[R] {
	return f.Shows(func(r R) string { return format(number(r)) }).SortsBy(number)
}

// SortsBy returns the field with a number to sort by.
func (f Field[R]) SortsBy(number func(R) int64) Field[R] {
	f.Rank = number
	return f
}

// SortsByHost returns the field with a host name to sort by.
func (f Field[R]) SortsByHost(host func(R) string) Field[R] {
	f.Host = host
	return f
}

// WithWholeHeader returns the field with WholeHeader set.
func (f Field[R]) WithWholeHeader() Field[R] {
	f.WholeHeader = true
	return f
}

// Fields is all that can be printed about one kind of record.
type Fields[R any] []Field[R]

func (fields Fields[R]) byLetter(letter byte) *Field[R] {
	return fields.find(func(f Field[R]) bool { return f.Letter != 0 && f.Letter == letter })
}

func (fields Fields[R]) byName(name string) *Field[R] {
	return fields.find(func(f Field[R]) bool {
		return slices.ContainsFunc(f.Names, func(n string) bool { return strings.EqualFold(n, name) })
	})
}

func (fields Fields[R]) find(match func(Field[R]) bool) *Field[R] {
	if i := slices.IndexFunc(fields, match); i >= 0 {
		return &fields[i]
	}
	return nil
}

// Describe lists the fields by name, as rows of letter, names and help.
func (fields Fields[R]) Describe() [][]string {
	var rows [][]string
	for _, f := range fields {
		letter := ""
		if f.Letter != 0 {
			letter = "%" + string(rune(f.Letter))
		}
		rows = append(rows, []string{letter, strings.Join(f.Names, ", "), f.Help})
	}
	slices.SortStableFunc(rows, func(a, b []string) int { return strings.Compare(strings.ToLower(a[1]), strings.ToLower(b[1])) })
	return rows
}
