package multiprog

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func commands(text string, tasks int) ([][]string, error) {
	file, err := Parse(text)
	if err != nil {
		return nil, err
	}
	return file.Commands(tasks)
}

func TestFiles(t *testing.T) {
	for text, want := range map[string]string{
		"0,2 a %t %o\n1 b":                  `[["a" "0" "0"] ["b"] ["a" "2" "1"]]`,
		"\ufeff# note\r\n\r\n1 a\r\n*\tb%t": `[["b0"] ["a"] ["b2"]]`,
		`* a '%t x' '' b\ c %x`:             `["a" "%t x" "" "b c" "%x"]]`,
		"0-2 a \\\n b\\":                    `["a" "b"]]`,
		"0-1 a":                             "No executable program specified for this task: 2",
		"0-3 a":                             "line 1: Invalid task id, 3 >= ntasks",
		"#\n2-0 a":                          "line 2: Invalid task range specification (2-0)",
		"0-99999999999 a":                   "Invalid task range",
		"0":                                 "no program",
		"* 'a":                              "quote",
	} {
		got, err := commands(text, 3)
		if shown := fmt.Sprintf("%q %v", got, err); !strings.Contains(shown, want) {
			t.Errorf("%q: got %s, want %s", text, shown, want)
		}
	}
}

// Whatever words are quoted into a file, and however its ranks are dealt, each rank gets its own back.
func TestRandomFilesRoundTrip(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		tasks := 1 + random.IntN(20)
		want, text := make([][]string, tasks), ""
		for ranks := range slices.Chunk(random.Perm(tasks), 1+random.IntN(4)) {
			word := noise(random, ` %to\#*'"a`)
			for offset, rank := range ranks {
				want[rank] = []string{"run", word, fmt.Sprint(rank, ":", offset)}
			}
			list := strings.Trim(strings.ReplaceAll(fmt.Sprint(ranks), " ", ","), "[]")
			text += list + " run '" + strings.ReplaceAll(word, "'", `'\''`) + "' %t:%o\n"
		}
		if got, err := commands(text, tasks); err != nil || !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("seed %d: %q gave %q, %v", seed, text, got, err)
		}
	}
}

func TestNoiseIsRefusedOrGivesEveryRankAProgram(t *testing.T) {
	for seed := range uint64(5000) {
		text := "* " + noise(rand.New(rand.NewPCG(seed, 1)), "01-,* \t\n\r\\'%ta")
		got, err := commands(text, 2)
		if err == nil && (len(got[0]) == 0 || len(got[1]) == 0) {
			t.Fatalf("seed %d: %q gave %q", seed, text, got)
		}
	}
}

func noise(random *rand.Rand, alphabet string) string {
	text := make([]byte, random.IntN(12))
	for i := range text {
		text[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(text)
}
