package columns

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

// AppendHeader appends the line of headers to out.
func (l *Layout[R]) AppendHeader(out []byte) []byte {
	for _, column := range l.Columns {
		if column.Field != nil {
			if column.WholeHeader && column.Right {
				column.Width = max(column.Width, len(column.Header))
			}
			out = column.appendCell(out, column.Header)
		}
		out = append(out, column.Suffix...)
	}
	return append(out, '\n')
}

// AppendRow appends a record's line to out.
func (l *Layout[R]) AppendRow(out []byte, record R) []byte {
	for i := range l.Columns {
		column := &l.Columns[i]
		if column.Field != nil {
			text := column.Text(record)
			if l.Mask {
				text = strings.Map(maskControl, text)
			}
			out = column.appendCell(out, text)
		}
		out = append(out, column.Suffix...)
	}
	return append(out, '\n')
}

// Lines yields the records' lines, each of which lasts until the next.
func (l *Layout[R]) Lines(records iter.Seq[R]) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		var line []byte
		for record := range records {
			if line = l.AppendRow(line[:0], record); !yield(line) {
				return
			}
		}
	}
}

// appendCell measures in bytes, as Slurm does, but never leaves half a character.
func (c *Column[R]) appendCell(out []byte, text string) []byte {
	if c.Width > 0 && len(text) > c.Width {
		end := c.Width
		for end > 0 && !utf8.RuneStart(text[end]) {
			end--
		}
		text = text[:end]
	}
	if c.Right {
		return append(appendSpaces(out, c.Width-len(text)), text...)
	}
	return appendSpaces(append(out, text...), c.Width-len(text))
}

func appendSpaces(out []byte, count int) []byte {
	const spaces = "                                "
	for ; count > 0; count -= len(spaces) {
		out = append(out, spaces[:min(count, len(spaces))]...)
	}
	return out
}

// maskControl keeps one user's job name from driving another user's terminal.
func maskControl(r rune) rune {
	if unicode.IsControl(r) {
		return '?'
	}
	return r
}
