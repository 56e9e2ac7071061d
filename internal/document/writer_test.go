package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func invent(dice *rand.Rand, depth int) any {
	pieces := []string{"a", "yes", "0x1", " ", ": ", "#", "- ", `"`, `\`, "\n", "\t", "\x00", "\x7f", "\u0085", "\u2028", "\ufeff", "é", "😀", "</script>"}
	switch kind := dice.IntN(7); {
	case kind == 0 && depth > 0:
		items := make([]any, dice.IntN(4))
		for i := range items {
			items[i] = invent(dice, depth-1)
		}
		return items
	case kind <= 2 && depth > 0:
		object := map[string]any{}
		for range dice.IntN(4) {
			object[[]string{"name", "0", "TRES", "job_id"}[dice.IntN(4)]] = invent(dice, depth-1)
		}
		return object
	case kind == 3:
		return []any{nil, true, false, 1e21, -0.000001, float64(dice.Int32())}[dice.IntN(6)]
	}
	var text strings.Builder
	for range dice.IntN(5) {
		text.WriteString(pieces[dice.IntN(len(pieces))])
	}
	return text.String()
}

func write(w *Writer, value any) {
	switch value := value.(type) {
	case []any:
		w.Array()
		for _, item := range value {
			write(w, item)
		}
		w.End()
	case map[string]any:
		w.Object()
		for _, key := range slices.Sorted(maps.Keys(value)) {
			write(w.Key(key), value[key])
		}
		w.End()
	case string:
		w.String(value)
	case float64:
		w.Float(value)
	case bool:
		w.Bool(value)
	default:
		w.Null()
	}
}

func TestOtherParsersReadWhatWasWritten(t *testing.T) {
	for seed := range uint64(2000) {
		value := []any{invent(rand.New(rand.NewPCG(seed, 0)), 5)}
		want, _ := json.Marshal(value)
		for format, parse := range map[Format]func([]byte, any) error{JSON: json.Unmarshal, IndentedJSON: json.Unmarshal, YAML: yaml.Unmarshal} {
			var out bytes.Buffer
			var read any
			w := NewWriter(&out, format)
			write(w, value)
			err := errors.Join(w.Close(), parse(out.Bytes(), &read))
			if got, _ := json.Marshal(read); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("seed %d, format %d: %v\nwant %s\ngot  %s\nfrom %s", seed, format, err, want, got, &out)
			}
		}
	}
}

func TestAFailureKeepsBackWhatWasNotSent(t *testing.T) {
	var out bytes.Buffer
	w := NewWriter(&out, JSON)
	w.Array()
	w.String("bad \xff")
	w.Fail(io.ErrUnexpectedEOF)
	w.End()
	if err := w.Close(); !errors.Is(err, io.ErrUnexpectedEOF) || out.Len() > 0 {
		t.Errorf("got %v, and %q", err, &out)
	}
}
