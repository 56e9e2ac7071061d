package cpubind

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]Binding{
		"":                       {},
		"q":                      {},
		"V,Cores":                {Unit: Cores, Verbose: true},
		"verbose,quiet,no":       {Unit: None},
		"rank":                   {Unit: Threads},
		"map_cpu:0*2,0xa,v":      {Unit: Threads, Lists: [][]int{{0}, {0}, {10}}, Verbose: true},
		"mask_cpu=0x3,c":         {Unit: Threads, Lists: [][]int{{0, 1}, {2, 3}}},
		"mask_ldom:5":            {Unit: Domains, Lists: [][]int{{0, 2}}},
		"map_cpu:1,sockets":      {Unit: Sockets},
		"map_cpu:1,map_ldom:2,3": {Unit: Domains, Lists: [][]int{{2}, {3}}},
	} {
		got, err := Parse(text)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%q: %v\n%s", text, err, diff)
		}
	}
}

func TestBadValuesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"mask_cpu:" + strings.Repeat("ffffffff,", 30_000): "at most",
		"boards":                                "unrecognized",
		"cores:1":                               "unrecognized",
		"map_cpu":                               "not a number",
		"map_cpu:1,-1":                          "not a number",
		"map_cpu:8192":                          "not a number",
		"map_cpu:0*0":                           "a list has",
		"map_cpu:0*65536,1":                     "a list has",
		"mask_cpu:0":                            "mask above 0",
		"mask_cpu:" + strings.Repeat("f", 2049): "up to 2048 digits",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: got %v, want %q", text, err, want)
		}
	}
}

func TestWhatIsAcceptedIsInRange(t *testing.T) {
	words := strings.Fields("map_cpu: mask_cpu: map_ldom: cores v , , , * 0 1 9 f 0x - :")
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		text := ""
		for range random.IntN(8) {
			text += words[random.IntN(len(words))]
		}
		b, _ := Parse(text)
		for _, ids := range b.Lists {
			if len(ids) == 0 || ids[0] < 0 || ids[len(ids)-1] > MaxID || b.Unit != Threads && b.Unit != Domains {
				t.Fatalf("%q gave %+v", text, b)
			}
		}
	}
}
