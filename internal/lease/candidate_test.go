package lease

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"
)

// interval plays one beat of every candidate, and returns how many are active after it.
func interval(all []*candidate, arrives func() bool) (active int) {
	for _, from := range all {
		for _, to := range all {
			if arrives() && to.hear(from.beat) {
				to.resign()
			}
		}
	}
	for _, c := range all {
		if c.tick(); c.vacant() {
			c.claim(time.UnixMilli(0))
		}
		if c.Term != 0 {
			active++
		}
	}
	return active
}

func always() bool { return true }

func TestOneInstanceStaysActiveOnceBeatsArrive(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		var all []*candidate
		for _, i := range random.Perm(1 + random.IntN(4)) {
			all = append(all, newCandidate(fmt.Sprint(i)))
		}
		for range random.IntN(200) {
			interval(all, func() bool { return random.IntN(5) == 0 })
		}
		for range patience + courtesy {
			interval(all, always)
		}
		for range 3 * patience {
			if active := interval(all, always); active != 1 {
				t.Fatalf("seed %d: %d instances are active", seed, active)
			}
		}
	}
}

func TestAStandbyCountsOnlySilenceThatItCouldHaveHeard(t *testing.T) {
	standby := newCandidate("b")
	standby.hear(beat{Instance: "a", Term: 7})
	for range 10 * patience {
		standby.tick()
	}
	for i := 1; i <= patience; i++ {
		if active := interval([]*candidate{standby}, always) == 1; active != (i == patience) {
			t.Fatalf("after %d silent beats, active is %v", i, active)
		}
	}
	if standby.Term <= 7 {
		t.Errorf("it took the term %d after 7", standby.Term)
	}
}

func TestOnlyTheLatestTermsFarewellEndsTheWait(t *testing.T) {
	standby := newCandidate("c")
	standby.hear(beat{Instance: "b", Term: 7})
	if standby.hear(beat{Instance: "a", Term: 6, Leaving: true}); standby.vacant() {
		t.Error("a deposed instance gave the lease away")
	}
	if standby.hear(beat{Instance: "b", Term: 7, Leaving: true}); !standby.vacant() {
		t.Error("the standby waits for an instance that has left")
	}
}
