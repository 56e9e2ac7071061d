package main

import (
	"strings"
	"testing"
)

func TestQuickSeedsKeepEveryPromise(t *testing.T) {
	var out strings.Builder
	if err := simulate([]string{"-seeds", "300"}, &out); err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
}

func TestASeedDecidesEverything(t *testing.T) {
	for seed := range uint64(20) {
		var first, second strings.Builder
		untraced, err := scenario{seed: seed}.run()
		if err != nil {
			t.Fatal(err)
		}
		traced, _ := scenario{seed: seed, trace: &first}.run()
		again, _ := scenario{seed: seed, trace: &second}.run()
		if traced != untraced || again != untraced || first.String() != second.String() {
			t.Errorf("seed %d gave %+v, %+v and %+v", seed, untraced, traced, again)
		}
		if untraced.runs == 0 || untraced.faults == 0 {
			t.Errorf("seed %d tested nothing: %+v", seed, untraced)
		}
	}
}

func TestTheRefereeNoticesABrokenSafeguard(t *testing.T) {
	for broken, want := range map[breakage]string{brokenFence: "breaks the fence", brokenKeys: "exists twice", brokenJournal: "started twice"} {
		t.Run(string(broken), func(t *testing.T) {
			for seed := range uint64(2000) {
				if _, err := (scenario{seed: seed, broken: broken}).run(); err != nil && strings.Contains(err.Error(), want) {
					return
				}
			}
			t.Errorf("no seed failed with %q", want)
		})
	}
}

func TestAFailureNamesItsSeed(t *testing.T) {
	var out strings.Builder
	err := simulate([]string{"-first", "70", "-seeds", "9", "-break", "fence"}, &out)
	if err == nil || !strings.HasPrefix(out.String(), "FAIL seed 7") {
		t.Errorf("got %v and\n%s", err, &out)
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	for args, want := range map[string]string{"-break bus": `"bus" is not one of`, "-seeds 0": "at least 1", "7": "unexpected argument"} {
		if err := simulate(strings.Fields(args), new(strings.Builder)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", args, err)
		}
	}
}
