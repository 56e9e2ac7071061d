package linelabel

import (
	"errors"
	"strings"
	"testing"
)

func TestEveryLineHasOneLabelAndOneTask(t *testing.T) {
	var out strings.Builder
	w := NewWriter(&out, Width(11))
	err := errors.Join(w.Write(0, []byte("a\n\nhalf ")), w.Write(0, []byte("whole\ncut")), w.Write(10, []byte("last")), w.EndLine(0), w.EndLine(10))
	if want := " 0: a\n 0: \n 0: half whole\n 0: cut\n10: last\n"; err != nil || out.String() != want {
		t.Errorf("got %q (%v), want %q", out.String(), err, want)
	}
}
