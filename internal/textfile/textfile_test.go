package textfile_test

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf16"

	"github.com/sluice-hpc/sluice/internal/textfile"
)

// save writes a text in one of the ways that programs do.
func save(random *rand.Rand, text string) []byte {
	data := []byte(text)
	switch way := random.IntN(4); way {
	case 0:
		data = []byte("\uFEFF" + text)
	case 1, 2:
		data = nil
		for _, unit := range utf16.Encode([]rune("\uFEFF" + text)) {
			data = []binary.AppendByteOrder{binary.LittleEndian, binary.BigEndian}[way-1].AppendUint16(data, unit)
		}
	}
	if random.IntN(2) == 0 {
		return data
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if _, err := w.Write(data); err != nil || w.Close() != nil {
		panic("a buffer takes all")
	}
	return packed.Bytes()
}

func TestLinesAndTheirNumbersSurviveAnyWayOfSaving(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		var lines, want, got []string
		for number := range random.IntN(8) {
			line := []string{"", "a|b", "Zoë 🙂", "; note"}[random.IntN(4)]
			if lines = append(lines, line+strings.Repeat(" ", random.IntN(2))); line != "" {
				want = append(want, fmt.Sprint(number+1, line))
			}
		}
		data := save(random, strings.Join(lines, []string{"\n", "\r\n", "\r"}[random.IntN(3)]))
		err := textfile.EachLine(iotest.OneByteReader(bytes.NewReader(data)), func(number int, line string) error {
			got = append(got, fmt.Sprint(number, line))
			return nil
		})
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("seed %d: got %q and %v, want %q", seed, got, err, want)
		}
	}
}

func TestAnErrorNamesItsLine(t *testing.T) {
	refuse := func(_ int, line string) error {
		if line == "bad" {
			return errors.New("no")
		}
		return nil
	}
	for text, want := range map[string]string{
		"good\n\nbad\n": "line 3: no",
		"good\n" + strings.Repeat("x", textfile.MaxLineBytes+1): "line 2: it is longer than 1048576 bytes",
	} {
		if err := textfile.EachLine(strings.NewReader(text), refuse); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
