package main

import (
	"math/rand/v2"
	"time"
)

// dice are a simulation's only source of chance.
type dice struct{ *rand.Rand }

func (d dice) chance(p float64) bool { return d.Float64() < p }

func (d dice) upTo(most time.Duration) time.Duration { return time.Duration(d.Int64N(int64(most))) }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// some returns about half of the choices, and at least one. Leaving out whole kinds of fault and of
// work lets the others meet in ways that an even mix would hardly ever reach.
func some[T any](d dice, choices []T) (chosen []T) {
	for len(chosen) == 0 {
		for _, choice := range choices {
			if d.chance(0.5) {
				chosen = append(chosen, choice)
			}
		}
	}
	return chosen
}
