package glidein

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/sluice-hpc/sluice/schemas/api"
)

func TestAPoolMovesTowardsItsDemandAndGivesUpWaitingPilotsFirst(t *testing.T) {
	for seed := range uint64(2000) {
		dice := rand.New(rand.NewPCG(seed, 0))
		pool := &api.Glidein{Min: dice.IntN(20)}
		pool.Max = pool.Min + dice.IntN(300)
		pilots := make([]api.Job, dice.IntN(200))
		for i := range pilots {
			pilots[i] = api.Job{JobID: uint64(i), State: []api.JobState{api.Pending, api.Running}[dice.IntN(2)]}
		}
		demand := []*int{nil, new(dice.IntN(400) - 50)}[dice.IntN(2)]
		s := decide(pool, demand, pilots)
		size, cancelledRunning := len(pilots)+s.submit-len(s.cancel), 0
		for _, id := range s.cancel {
			if i, _ := strconv.Atoi(string(id)); pilots[i].State == api.Running {
				cancelledRunning++
			}
		}
		switch {
		case s.wanted < pool.Min || s.wanted > pool.Max:
			t.Fatalf("seed %d: %d are wanted of %+v", seed, s.wanted, pool)
		case size != s.wanted && (size > s.wanted || s.pending+s.submit < maxPending):
			t.Fatalf("seed %d: the pool comes to %d, and %d are wanted", seed, size, s.wanted)
		case s.submit > 0 && s.pending+s.submit > maxPending:
			t.Fatalf("seed %d: %d pilots would wait", seed, s.pending+s.submit)
		case cancelledRunning != max(len(s.cancel)-s.pending, 0):
			t.Fatalf("seed %d: %d running pilots were cancelled while others wait", seed, cancelledRunning)
		}
	}
}

func TestAShrinkingPoolKeepsThePilotsThatCanWork(t *testing.T) {
	var pilots []api.Job
	for i, state := range []api.JobState{api.Pending, api.Configuring, api.Suspended, api.Running, api.Running} {
		pilots = append(pilots, api.Job{JobID: uint64(i + 1), State: state})
	}
	for demand, want := range [][]api.Value{{"4", "5", "3", "2", "1"}, {"5", "3", "2", "1"}, {"3", "2", "1"}, {"2", "1"}, {"1"}, nil} {
		if got := decide(&api.Glidein{Max: 5}, &demand, pilots).cancel; !slices.Equal(got, want) {
			t.Errorf("for a demand of %d it cancels %v, and not %v", demand, got, want)
		}
	}
}
