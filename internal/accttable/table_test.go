package accttable_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/sluice-hpc/sluice/internal/accttable"
)

func fields() []accttable.Field[string] {
	same := func(s string) string { return s }
	return []accttable.Field[string]{
		{Name: "Blank", Width: 3, Help: "nothing"},
		{Name: "DateRaw", Width: 4, Overflow: accttable.Spill, Help: "a number", Value: same},
		{Name: "Date", Width: 4, Overflow: accttable.Cut, Help: "a date", Value: same},
		{Name: "Text", Width: -4, Help: "words", Value: same},
		{Name: "Old", Width: 4, Value: same},
	}
}

func TestTable(t *testing.T) {
	for _, c := range []struct {
		list  string
		style accttable.Style
		row   string
		want  string
	}{
		{"all", accttable.Style{}, "123456", "Bla Date Date Text \n--- ---- ---- ---- \n    123456 1234 123+ \n"},
		{"T, date%-3,o%0,", accttable.Style{NoHeader: true}, "ab", "ab   ab  ab \n"},
		{"text", accttable.Style{NoHeader: true}, "ééé", "é+  \n"},
		{"d,b,text%1", accttable.Style{Parsable: true}, "abc", "DateRaw|Blank|Text\nabc||abc\n"},
		{"date", accttable.Style{Parsable: true, Trailing: true, Delimiter: "::"}, "abc", "Date::\nabc::\n"},
	} {
		chosen, err := accttable.Choose(fields(), c.list)
		var out strings.Builder
		table := accttable.New(&out, chosen, c.style)
		if err := errors.Join(err, table.Header(), table.Row(c.row)); err != nil || out.String() != c.want {
			t.Errorf("%s: got %q, %v; want %q", c.list, &out, err, c.want)
		}
	}
}

func TestBadLists(t *testing.T) {
	for _, list := range []string{"x", "Texts", "%5", "text%", "text%x", "text%65536", "text%-9223372036854775808", "text date"} {
		if _, err := accttable.Choose(fields(), list); err == nil || !strings.HasPrefix(err.Error(), "Invalid field requested") {
			t.Errorf("%s: got %v", list, err)
		}
	}
}
