package packcheck

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/tinylib/msgp/msgp"
)

func readAll(from io.Reader) (texts []string, err error) {
	s, count, err := OpenStream(from)
	for ; err == nil && count > 0; count-- {
		var element []byte
		if element, err = s.Next(); err == nil {
			text, _, _ := msgp.ReadStringBytes(element)
			texts = append(texts, text)
		}
	}
	if err != nil {
		return nil, err
	}
	return texts, s.End()
}

func TestAStreamGivesExactlyItsElements(t *testing.T) {
	texts := []string{"a", strings.Repeat("b", leastReadBytes-5), "", strings.Repeat("c", 5*leastReadBytes), "d"}
	data := msgp.AppendArrayHeader(nil, uint32(len(texts)))
	for _, text := range texts {
		data = msgp.AppendString(data, text)
	}
	if got, err := readAll(iotest.HalfReader(bytes.NewReader(data))); err != nil || !slices.Equal(got, texts) {
		t.Errorf("read %d elements: %v", len(got), err)
	}
	for name, bad := range map[string][]byte{
		"nothing": nil, "no array": {0xc0}, "a cut": data[:len(data)-1], "a stray byte": append(slices.Clone(data), 0),
		"a false length": {0x91, 0xdd, 0xff, 0xff, 0xff, 0xff},
	} {
		if _, err := readAll(bytes.NewReader(bad)); err == nil {
			t.Errorf("%s passes", name)
		}
	}
	broken := errors.New("broken")
	if _, err := readAll(io.MultiReader(bytes.NewReader(data), iotest.ErrReader(broken))); !errors.Is(err, broken) {
		t.Errorf("a reader that fails at the end gives %v", err)
	}
}
