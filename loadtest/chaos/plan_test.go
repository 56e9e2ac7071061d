package main

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func firstFaults(l lane, seed uint64, count int) (faults []fault) {
	for f := range l.deal(rand.New(rand.NewPCG(seed, 1))) {
		if faults = append(faults, f); len(faults) == count {
			break
		}
	}
	return faults
}

func TestASeedDealsTheSameFaultsAndTheWholeDeck(t *testing.T) {
	seed := rand.Uint64()
	t.Log("seed", seed)
	for _, l := range lanes(nil) {
		faults := firstFaults(l, seed, len(l.deck))
		if again := firstFaults(l, seed, len(l.deck)); !slices.Equal(faults, again) {
			t.Errorf("dealt %v, and then %v", faults, again)
		}
		for _, c := range l.deck {
			if !slices.ContainsFunc(faults, func(f fault) bool { return f.card == c }) {
				t.Errorf("%s was not dealt", c)
			}
		}
	}
}

func TestEveryRoleIsInOneLane(t *testing.T) {
	for _, r := range slices.Concat(services, []role{roleBus, roleAgent, roleClickHouse}) {
		if count := len(lanes([]string{string(r)})); count != 1 {
			t.Errorf("%s is in %d lanes", r, count)
		}
	}
}

func TestBadOptionsAreNamed(t *testing.T) {
	for args, want := range map[string]string{
		"-jobs 1000001":    "-jobs must be from 0 to 1000000",
		"-rate 0":          "-rate must be from 1",
		"-only agent:melt": `"agent:melt" names no fault`,
		"-time damage":     `"damage" is not kill`,
		"-limit 0s":        "-limit must be",
		"now":              `unexpected argument "now"`,
	} {
		if _, err := parseOptions(strings.Fields(args)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
}
