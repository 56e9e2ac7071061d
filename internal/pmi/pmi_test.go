package pmi

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestMapping(t *testing.T) {
	irregular := rand.New(rand.NewPCG(1, 1)).Perm(500)
	for want, nodes := range map[string][]int{
		"(vector,(0,2,2))":         {0, 0, 1, 1},
		"(vector,(0,1,2),(1,1,1))": {0, 0, 1},
		"(vector,(0,2,1),(0,1,1))": {0, 1, 0},
		"(vector,(0,3,1))":         slices.Repeat([]int{0, 1, 2}, 500)[:1499],
		"":                         irregular,
	} {
		if got := Mapping(nodes); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// TestMappingReadsBack expands mappings as MPI does.
func TestMappingReadsBack(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		pattern := make([]int, 1+random.IntN(20))
		for i := range pattern {
			pattern[i] = random.IntN(4)
		}
		want := slices.Repeat(pattern, 100)[:1+random.IntN(100*len(pattern))]
		var round []int
		for _, block := range strings.Split(Mapping(want), ",(")[1:] {
			var first, nodes, ranks int
			if _, err := fmt.Sscanf(block, "%d,%d,%d)", &first, &nodes, &ranks); err != nil {
				t.Fatal(err)
			}
			for node := range nodes {
				round = append(round, slices.Repeat([]int{first + node}, ranks)...)
			}
		}
		if len(round) == 0 || !slices.Equal(slices.Repeat(round, len(want)/len(round)+1)[:len(want)], want) {
			t.Fatalf("seed %d: %v gave %s", seed, want, Mapping(want))
		}
	}
}

func TestTheHubRefusesWhatItCannotRead(t *testing.T) {
	for name, data := range map[string][]byte{
		"nothing":        nil,
		"half a pair":    append(Message{Kind: KindPairs}.Encode(), 0xa1, 'k'),
		"a long key":     Message{Kind: KindPairs, Pairs: []Pair{{Key: strings.Repeat("k", MaxKeyBytes+1)}}}.Encode(),
		"no service":     Message{Kind: KindLookup}.Encode(),
		"another's kind": Message{Kind: KindAnswer}.Encode(),
	} {
		if _, err := NewHub(1, nil).Receive(0, data); err == nil {
			t.Errorf("%s was taken", name)
		}
	}
}
