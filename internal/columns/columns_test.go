package columns

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

func wordFields() Fields[string] {
	return Fields[string]{
		Named[string]('w', "Word Text", "WORD", "").Shows(func(s string) string { return s }),
		Named[string]('n', "Length", "LENGTH", "").Counts(func(s string) int64 { return int64(len(s)) }).WithWholeHeader(),
	}
}

func TestFormats(t *testing.T) {
	fields := wordFields()
	for _, c := range []struct {
		parse        func(string) (*Layout[string], error)
		format, want string
		unknown      int
	}{
		{fields.ParseLetters, "<%w|%7w|%.7w|%2w>", "<WORD|WORD   |   WORD|WO>\n<hello|hello  |  hello|he>\n", 0},
		{fields.ParseLetters, "%.2n %2n", "LENGTH LE\n 5 5 \n", 0},
		{fields.ParseLetters, "%%w%", "WORD\nhello\n", 0},
		{fields.ParseLetters, "%5q|%w%3", "%5q|WORD%3\n%5q|hello%3\n", 2},
		{fields.ParseLetters, "", "\n\n", 0},
		{fields.ParseNames, "text,", "WORD                \nhello               \n", 0},
		{fields.ParseNames, "WORD:\x1f,nope,length:.7|,word:", "WORD\x1f LENGTH|WORD\nhello\x1f      5|hello\n", 1},
	} {
		layout, err := c.parse(c.format)
		if err != nil {
			t.Fatal(err)
		}
		got := string(layout.AppendRow(layout.AppendHeader(nil), "hello"))
		if got != c.want || len(layout.Unknown) != c.unknown {
			t.Errorf("%q gave %q with unknown %q, want %q", c.format, got, layout.Unknown, c.want)
		}
	}
}

func TestHugeWidthsAreRefused(t *testing.T) {
	for _, format := range []string{"%65537w", "%99999999999999999999999w"} {
		if _, err := wordFields().ParseLetters(format); err == nil {
			t.Errorf("%q was accepted", format)
		}
	}
}

func TestMaskHidesControlCharactersInValuesOnly(t *testing.T) {
	layout, _ := wordFields().ParseLetters("\x1b[1m%w")
	layout.Mask = true
	if got, want := string(layout.AppendRow(nil, "a\x1b[2J\n\u009bé")), "\x1b[1ma?[2J??é\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCellsHaveTheirWidthAndWholeCharacters(t *testing.T) {
	seed := uint64(time.Now().UnixNano())
	t.Log("seed", seed)
	random := rand.New(rand.NewPCG(seed, 0))
	for range 2000 {
		var word string
		for range random.IntN(30) {
			word += string([]rune("a%é世😀")[random.IntN(5)])
		}
		width := 1 + random.IntN(80)
		format := fmt.Sprintf("%%%s%dw", "."[:random.IntN(2)], width)
		layout, err := wordFields().ParseLetters(format)
		if err != nil {
			t.Fatal(err)
		}
		line := string(layout.AppendRow(nil, word))
		kept := strings.TrimSpace(line)
		if len(line) != width+1 || !utf8.ValidString(line) || !strings.HasPrefix(word, kept) || len(kept) <= min(len(word), width)-utf8.UTFMax {
			t.Fatalf("%q of %q gave %q", format, word, line)
		}
	}
}

func TestOrder(t *testing.T) {
	for keys, want := range map[string]string{
		"w":           "a aaaaaaaaaa b cc",
		"-n,w":        "aaaaaaaaaa cc a b",
		"+n-w":        "b a cc aaaaaaaaaa",
		"-cluster,nw": "a b cc aaaaaaaaaa",
		"w,q":         "Invalid sort specification: q",
	} {
		words := []string{"cc", "b", "aaaaaaaaaa", "a"}
		order, err := wordFields().ParseOrder(keys)
		got := fmt.Sprint(err)
		if err == nil {
			got = strings.Join(order.Sorted(words), " ")
		}
		if got != want {
			t.Errorf("-S %s gave %q, want %q", keys, got, want)
		}
	}
}
