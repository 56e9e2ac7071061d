// Package textfile reads text as people save it: with a byte order mark, in UTF-16, with any kind of
// line end, or compressed with gzip.
package textfile

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf16"

	"github.com/sluice-hpc/sluice/internal/bounded"
)

const (
	// MaxLineBytes bounds a line.
	MaxLineBytes = 1 << 20
	// maxWideBytes bounds a file in UTF-16, which is converted in memory.
	maxWideBytes = 256 << 20
)

func byteOrder(data []byte) binary.ByteOrder {
	switch {
	case bytes.HasPrefix(data, []byte{0xFF, 0xFE}):
		return binary.LittleEndian
	case bytes.HasPrefix(data, []byte{0xFE, 0xFF}):
		return binary.BigEndian
	}
	return nil
}

// Decode undoes the UTF-16 that some Windows programs save.
func Decode(data []byte) string {
	order := byteOrder(data)
	if order == nil {
		return string(data)
	}
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = order.Uint16(data[2*i:])
	}
	return string(utf16.Decode(units))
}

// ReadAll returns a whole text of up to maxBytes.
func ReadAll(r io.Reader, maxBytes int) (string, error) {
	r, err := plain(bufio.NewReader(r))
	if err != nil {
		return "", err
	}
	text, err := bounded.Read(r, maxBytes)
	return strings.TrimPrefix(text, "\uFEFF"), err
}

// EachLine passes on every line that is not blank, without the space round it. An error names its line.
func EachLine(r io.Reader, take func(number int, line string) error) error {
	r, err := plain(bufio.NewReader(r))
	if err != nil {
		return err
	}
	lines, number := bufio.NewScanner(r), 1
	lines.Buffer(nil, MaxLineBytes)
	for lines.Split(splitLines); err == nil && lines.Scan(); number++ {
		// Files that were joined may have a mark on any line.
		if line := strings.TrimSpace(strings.TrimPrefix(lines.Text(), "\uFEFF")); line != "" {
			if err = take(number, line); err != nil {
				return fmt.Errorf("line %d: %w", number, err)
			}
		}
	}
	if err = lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		return fmt.Errorf("line %d: it is longer than %d bytes", number, MaxLineBytes)
	}
	return err
}

func plain(r *bufio.Reader) (io.Reader, error) {
	if start, _ := r.Peek(2); bytes.Equal(start, []byte{0x1F, 0x8B}) { // A shorter file is plain.
		unpacked, err := gzip.NewReader(r)
		if err != nil {
			return nil, err
		}
		r = bufio.NewReader(unpacked)
	}
	if start, _ := r.Peek(2); byteOrder(start) == nil {
		return r, nil
	}
	wide, err := bounded.Read(r, maxWideBytes)
	return strings.NewReader(Decode([]byte(wide))), err
}

func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := bytes.IndexAny(data, "\r\n")
	switch {
	case end < 0 && atEOF && len(data) > 0:
		return len(data), data, nil
	case end < 0, data[end] == '\r' && end == len(data)-1 && !atEOF:
		return 0, nil, nil
	case bytes.HasPrefix(data[end:], []byte("\r\n")):
		return end + 2, data[:end], nil
	}
	return end + 1, data[:end], nil
}
