// Package document writes JSON and YAML a value at a time. Lists of jobs run to gigabytes, and the
// libraries for either format want the whole of a document in memory.
package document

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"strconv"
	"unicode/utf8"
)

// Format is how a document is spelled.
type Format int

// The formats.
const (
	JSON Format = iota
	IndentedJSON
	YAML
)

const (
	// chunkBytes is how much is gathered before it is sent on.
	chunkBytes = 128 << 10
	// shortBytes holds a short answer without growing.
	shortBytes = 1 << 10
)

// Writer takes the calls that describe one document, in order. After a failure it drops the rest.
type Writer struct {
	out    io.Writer
	format Format
	buf    []byte
	err    error
	// arrays says for each open container whether it is one.
	arrays []bool
	// empty says that the innermost container has nothing yet, and keyed that a key waits for its value.
	empty, keyed bool
}

// NewWriter returns a writer that sends nothing until it has a chunk, or is closed.
func NewWriter(out io.Writer, format Format) *Writer {
	return &Writer{out: out, format: format, buf: make([]byte, 0, shortBytes)}
}

// Err is the first failure.
func (w *Writer) Err() error { return w.err }

// Fail gives the document up. What has not been sent yet never is.
func (w *Writer) Fail(err error) { w.err = cmp.Or(w.err, err) }

// Close sends the rest.
func (w *Writer) Close() error {
	w.buf = append(w.buf, '\n')
	w.flush()
	return w.err
}

func (w *Writer) flush() {
	if w.err == nil {
		_, w.err = w.out.Write(w.buf)
	}
	w.buf = w.buf[:0]
}

func (w *Writer) newLine(depth int) {
	w.buf = append(w.buf, '\n')
	for range depth {
		w.buf = append(w.buf, ' ', ' ')
	}
}

// item starts an entry of the innermost container.
func (w *Writer) item() {
	depth := len(w.arrays)
	switch {
	case w.format != YAML:
		if !w.empty {
			w.buf = append(w.buf, ',')
		}
		if w.format == IndentedJSON {
			w.newLine(depth)
		}
	case w.empty && depth > 1 && w.arrays[depth-2]:
		w.buf = append(w.buf, ' ') // It shares the line of its parent's dash.
	default:
		w.newLine(depth - 1)
	}
	w.empty = false
}

// value starts any value. In YAML it leaves the line ending in a colon or a dash.
func (w *Writer) value() {
	switch {
	case w.keyed:
		w.keyed = false
	case len(w.arrays) > 0:
		if w.item(); w.format == YAML {
			w.buf = append(w.buf, '-')
		}
	case w.format == YAML:
		w.buf = append(w.buf, "---"...)
	}
}

func (w *Writer) scalar() {
	if w.value(); w.format == YAML {
		w.buf = append(w.buf, ' ')
	}
}

// Key names the next value of an object. It must be made of letters, digits and underscores.
func (w *Writer) Key(name string) *Writer {
	w.item()
	w.keyed = true
	if w.format == YAML && name[0] > '9' {
		w.buf = append(append(w.buf, name...), ':')
		return w
	}
	if w.buf = append(append(append(w.buf, '"'), name...), '"', ':'); w.format == IndentedJSON {
		w.buf = append(w.buf, ' ')
	}
	return w
}

func (w *Writer) begin(array bool, bracket byte) {
	if w.value(); w.format != YAML {
		w.buf = append(w.buf, bracket)
	}
	w.arrays, w.empty = append(w.arrays, array), true
}

// Object opens an object, which End closes.
func (w *Writer) Object() { w.begin(false, '{') }

// Array opens an array, which End closes.
func (w *Writer) Array() { w.begin(true, '[') }

// End closes the innermost object or array.
func (w *Writer) End() {
	depth, brackets := len(w.arrays)-1, " {}"
	if w.arrays[depth] {
		brackets = " []"
	}
	switch {
	case w.format == YAML && w.empty:
		w.buf = append(w.buf, brackets...)
	case w.format == YAML:
	case w.format == IndentedJSON && !w.empty:
		w.newLine(depth)
		fallthrough
	default:
		w.buf = append(w.buf, brackets[2])
	}
	if w.arrays, w.empty = w.arrays[:depth], false; len(w.buf) >= chunkBytes {
		w.flush()
	}
}

// Null writes the absence of a value.
func (w *Writer) Null() { w.scalar(); w.buf = append(w.buf, "null"...) }

// Bool writes true or false.
func (w *Writer) Bool(b bool) { w.scalar(); w.buf = strconv.AppendBool(w.buf, b) }

// Int writes a whole number.
func (w *Writer) Int(n int64) { w.scalar(); w.buf = strconv.AppendInt(w.buf, n, 10) }

// Float writes a number with no exponent, which not every YAML reader takes. One that JSON cannot hold becomes 0.
func (w *Writer) Float(f float64) {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		f = 0
	}
	w.scalar()
	w.buf = strconv.AppendFloat(w.buf, f, 'f', -1, 64)
}

// String writes text in double quotes, with the escapes that JSON and YAML share. Bytes that are not UTF-8 become U+FFFD.
func (w *Writer) String(text string) {
	w.scalar()
	buf, plain := w.buf, 0
	buf = append(buf, '"')
	for plain < len(text) && text[plain] >= ' ' && text[plain] <= '~' && text[plain] != '"' && text[plain] != '\\' {
		plain++
	}
	buf = append(buf, text[:plain]...)
	for _, r := range text[plain:] {
		switch {
		case r == '"' || r == '\\':
			buf = append(buf, '\\', byte(r))
		case r == '\n':
			buf = append(buf, `\n`...)
		case r < ' ' || r > '~' && r < 0xa0 || r == 0x2028 || r == 0x2029 || r == 0xfeff || r == 0xfffe || r == 0xffff:
			buf = fmt.Appendf(buf, `\u%04x`, r)
		default:
			buf = utf8.AppendRune(buf, r)
		}
	}
	buf = append(buf, '"')
	w.buf = buf
}
