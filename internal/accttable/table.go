package accttable

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/sluice-hpc/sluice/internal/getopt"
)

// Style is what -n, -p, -P and --delimiter choose.
type Style struct {
	NoHeader bool
	// Parsable parts values with Delimiter, or else with "|". Trailing ends each line with one too.
	Parsable, Trailing bool
	Delimiter          string
}

// Options returns the options that set the style.
func (s *Style) Options() getopt.Table {
	parsable := func(trailing bool) func(string) error {
		return func(string) error {
			s.Parsable, s.Trailing = true, trailing
			return nil
		}
	}
	return getopt.Table{
		{Long: "noheader", Short: 'n', Help: "print no header", Set: getopt.Flag(&s.NoHeader)},
		{Long: "parsable", Short: 'p', Help: "print whole values, each followed by a delimiter", Set: parsable(true)},
		{Long: "parsable2", Short: 'P', Help: "print whole values with a delimiter between them", Set: parsable(false)},
		{Long: "delimiter", Arg: "text", Help: `the delimiter of -p and -P, in place of "|"`, Set: getopt.String(&s.Delimiter)},
	}
}

// Table writes rows as they come. It keeps none, so it suits any number of them.
type Table[R any] struct {
	w      io.Writer
	fields []Field[R]
	style  Style
	line   []byte
}

// New returns a table that writes each line to w in one call.
func New[R any](w io.Writer, fields []Field[R], style Style) *Table[R] {
	style.Delimiter = cmp.Or(style.Delimiter, "|")
	return &Table[R]{w: w, fields: fields, style: style}
}

// Header writes the header, if the style has one.
func (t *Table[R]) Header() error {
	if t.style.NoHeader {
		return nil
	}
	err := t.write(func(f *Field[R]) (string, Overflow) { return f.Name, Cut })
	if err != nil || t.style.Parsable {
		return err
	}
	return t.write(func(f *Field[R]) (string, Overflow) {
		return strings.Repeat("-", cmp.Or(max(f.Width, -f.Width), len(f.Name))), Cut
	})
}

// Row writes one row.
func (t *Table[R]) Row(row R) error {
	return t.write(func(f *Field[R]) (string, Overflow) {
		if f.Value == nil {
			return "", f.Overflow
		}
		return f.Value(row), f.Overflow
	})
}

func (t *Table[R]) write(cell func(*Field[R]) (string, Overflow)) error {
	line := t.line[:0]
	for i := range t.fields {
		text, overflow := cell(&t.fields[i])
		if !t.style.Parsable {
			line = append(appendFitted(line, text, t.fields[i].Width, overflow), ' ')
			continue
		}
		line = append(line, text...)
		if t.style.Trailing || i < len(t.fields)-1 {
			line = append(line, t.style.Delimiter...)
		}
	}
	line = append(line, '\n')
	t.line = line
	_, err := t.w.Write(line)
	return err
}

// appendFitted counts bytes, as Slurm does, but never cuts a character in two.
func appendFitted(line []byte, text string, width int, overflow Overflow) []byte {
	room := max(width, -width)
	if room > 0 && len(text) > room && overflow != Spill {
		sign := ""
		if overflow == Mark {
			sign = "+"
		}
		end := room - len(sign)
		for end > 0 && !utf8.RuneStart(text[end]) {
			end--
		}
		text = text[:end] + sign
	}
	if width < 0 {
		line = append(line, text...)
	}
	for range room - len(text) {
		line = append(line, ' ')
	}
	if width >= 0 {
		line = append(line, text...)
	}
	return line
}

// WriteNames lists the fields, four to a line, as --helpformat does.
func WriteNames[R any](w io.Writer, fields []Field[R]) error {
	var text bytes.Buffer
	listed := Listed(fields)
	for i, field := range listed {
		end := ' '
		if i%4 == 3 || i == len(listed)-1 {
			end = '\n'
		}
		fmt.Fprintf(&text, "%-19s%c", field.Name, end)
	}
	_, err := text.WriteTo(w)
	return err
}
