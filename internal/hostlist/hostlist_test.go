package hostlist

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestExpand(t *testing.T) {
	for list, want := range map[string]string{
		"":                 "",
		"n1":               "n1",
		"n[1-3,7],gpu":     "n1 n2 n3 n7 gpu",
		"a, b\tc\r\n,,a":   "a b c a",
		"n[08-10]":         "n08 n09 n10",
		"n[1-02]":          "n1 n2",
		"r[1-2]n[1-2]":     "r1n1 r1n2 r2n1 r2n2",
		"n[1-2]-ib":        "n1-ib n2-ib",
		"[9-10]":           "9 10",
		"/dev/nvidia[0-1]": "/dev/nvidia0 /dev/nvidia1",
	} {
		if hosts, err := Expand(list); err != nil || strings.Join(hosts, " ") != want {
			t.Errorf("Expand(%q) = %q, %v; want %q", list, hosts, err, want)
		}
	}
}

func TestExpandRefuses(t *testing.T) {
	for list, want := range map[string]string{
		"n[1":                      "brackets",
		"n1]":                      "brackets",
		"n[[1]]":                   "brackets",
		"n[]":                      "not a number",
		"n[3-1]":                   "rising range",
		"n[a-b]":                   "not a number",
		"n[0-999999999999999999]":  "more than",
		"r[1-999]c[1-999]n[1-999]": "more than",
		"n[1-131072],one-more":     "more than",
		strings.Repeat("n", 256):   "longer than",
	} {
		if _, err := Expand(list); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Expand(%.40q): %v; want an error with %q", list, err, want)
		}
	}
}

func TestBracketsWithOneNumberDoNotCopyEveryName(t *testing.T) {
	const hosts = 1000
	list := fmt.Sprintf("n[1-%d]", hosts) + strings.Repeat("[1]", 200)
	var names []string
	allocations := testing.AllocsPerRun(1, func() { names, _ = Expand(list) })
	if len(names) != hosts || names[0] != "n"+strings.Repeat("1", 201) || allocations > 10*hosts {
		t.Errorf("%d names took %v allocations", len(names), allocations)
	}
}

// The expected lists are what Slurm's "scontrol show hostlist" and "hostlistsorted" print.
func TestFoldMatchesSlurm(t *testing.T) {
	for _, c := range []struct{ hosts, folded, sorted string }{
		// Here alone Slurm differs: it sorts n10 after n9, where Compare keeps it with its own width.
		{"n1,n01,n2,n02,n9,n10,n009,n010", "n[1,01,2,02,9-10,009-010]", "n[1-2,9,01-02,10,009-010]"},
		{"r10n1,r2n1,r2n2,a,n,n1", "r10n1,r2n[1-2],a,n,n1", "a,n,n1,r2n[1-2],r10n1"},
		{"n08,n09,n10,n99,n100", "n[08-10,99-100]", "n[08-10,99-100]"},
		{"1,2,3", "[1-3]", "[1-3]"},
	} {
		hosts := strings.Split(c.hosts, ",")
		if got := FoldSorted(hosts); got != c.sorted {
			t.Errorf("FoldSorted(%s) = %s, want %s", c.hosts, got, c.sorted)
		}
		if got := Fold(hosts); got != c.folded {
			t.Errorf("Fold(%s) = %s, want %s", c.hosts, got, c.folded)
		}
	}
}

func TestFoldingLosesNothing(t *testing.T) {
	seed := rand.Uint64()
	t.Logf("seed %d", seed)
	random := rand.New(rand.NewPCG(seed, 0))
	prefixes := []string{"n", "n-", "r1n", "r01n", "r10n", ""}
	for range 500 {
		hosts := make([]string, 1+random.IntN(30))
		for i := range hosts {
			hosts[i] = fmt.Sprintf("%s%0*d", prefixes[random.IntN(len(prefixes))], random.IntN(3), random.IntN(12))
		}
		if got, err := Expand(Fold(hosts)); err != nil || !slices.Equal(got, hosts) {
			t.Fatalf("%q came back as %q, %v", hosts, got, err)
		}
		sorted := FoldSorted(hosts)
		random.Shuffle(len(hosts), func(i, j int) { hosts[i], hosts[j] = hosts[j], hosts[i] })
		if again := FoldSorted(hosts); again != sorted {
			t.Fatalf("the same hosts sort as %s and as %s", sorted, again)
		}
		if got, _ := Expand(sorted); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Compact(slices.Sorted(slices.Values(hosts)))) {
			t.Fatalf("%s is not the set %q", sorted, hosts)
		}
	}
}
