package taskset

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// The expected texts are what Slurm's squeue shows for each --array.
func TestParseArrayAndString(t *testing.T) {
	for _, c := range []struct {
		array, want string
		throttle    int
	}{
		{"7", "7", 0}, {"1,2", "1-2", 0}, {"5,1-3,2", "1-3,5", 0}, {"1-3,", "1-3", 0},
		{"1-11:2", "1,3,5,7,9,11", 0}, {"1-13:2", "1-13:2", 0}, {"0-40:10", "0,10,20,30,40", 0}, {"0-55:10", "0-50:10", 0},
		{"1-3%2", "1-3", 2}, {"[1-3%2]", "1-3", 2}, {"[1-3]%2", "1-3", 2}, {"1-3%", "1-3", 0},
		{"0-4000000", "0-4000000", 0},
	} {
		set, throttle, err := ParseArray(c.array)
		if err != nil || set.String() != c.want || throttle != c.throttle {
			t.Errorf("ParseArray(%q) = %v, %d, %v; want %s, %d", c.array, set, throttle, err, c.want, c.throttle)
		}
	}
}

func TestParseArrayRefuses(t *testing.T) {
	for _, array := range []string{
		"", ",", "%2", "a", "-1", "3-1", "5:2", "1-3:0", "1-3%x", "1-3%-1", "4000001", "0-99999999999999999999",
		strings.Repeat("0-4000000:2,", 100_000),
	} {
		if _, _, err := ParseArray(array); err == nil {
			t.Errorf("ParseArray(%.40q) succeeded", array)
		}
	}
}

func TestStep(t *testing.T) {
	for want, sets := range map[uint32][]*Set{1: {Of(), Of(4), Of(1, 2), Of(0, 2, 3, 6)}, 3: {Of(1, 4), Of(1, 4, 7)}} {
		for _, set := range sets {
			if got := set.Step(); got != want {
				t.Errorf("the step of %v is %d, want %d", set, got, want)
			}
		}
	}
}

func TestSetAgreesWithASortedSlice(t *testing.T) {
	seed := rand.Uint64()
	t.Logf("seed %d", seed)
	random := rand.New(rand.NewPCG(seed, 0))
	draw := func() []uint32 {
		stride := []uint32{1, 3, 20_000}[random.IntN(3)]
		indices := make([]uint32, random.IntN(40))
		for i := range indices {
			indices[i] = random.Uint32N(20) * stride
		}
		slices.Sort(indices)
		return slices.Compact(indices)
	}
	same := func(what string, set *Set, want []uint32) {
		t.Helper()
		if got := slices.Collect(set.All()); !slices.Equal(got, want) || set.Len() != len(want) {
			t.Fatalf("%s: got %v, want %v", what, got, want)
		}
	}
	for range 300 {
		indices, others := draw(), draw()
		set, other := Of(indices...), Of(others...)
		parsed, err := Parse(set.String())
		if err != nil {
			t.Fatal(err)
		}
		same("read back", parsed, indices)
		for rank, index := range indices {
			if set.Rank(index) != rank || set.At(rank) != index {
				t.Fatalf("%v: %d should have rank %d", set, index, rank)
			}
		}
		outside := slices.DeleteFunc(slices.Clone(indices), other.Contains)
		same("Without", set.Without(other), outside)
		same("Intersect", set.Intersect(other), slices.DeleteFunc(slices.Clone(indices), Of(outside...).Contains))
		changed := set.Clone()
		changed.AddAll(other)
		changed.RemoveAll(other)
		same("AddAll and RemoveAll", changed, outside)
		same("the original", set, indices)
		same("the argument", other, others)
	}
}
