package main

import (
	"iter"
	"math/rand/v2"
	"slices"
	"time"
)

// role is what a part does. A service's role is its name.
type role string

const (
	roleBus        role = "bus"
	roleAgent      role = "agent"
	roleClickHouse role = "clickhouse"
	roleSubmission role = "submission"
	roleScheduling role = "scheduling"
	roleNode       role = "node"
	roleAccounting role = "accounting"
	roleGateway    role = "gateway"
	roleArchive    role = "archive"
)

var services = []role{roleSubmission, roleScheduling, roleNode, roleAccounting, roleGateway, roleArchive}

// kind is a way to harm a part. faults.go has each one's effect.
type kind string

const (
	kill       kind = "kill"
	freeze     kind = "freeze"
	isolate    kind = "isolate"
	deafen     kind = "deafen"
	split      kind = "split"
	fillDisk   kind = "fill-disk"
	damage     kind = "damage"
	crash      kind = "crash"
	hang       kind = "hang"
	killKeeper kind = "kill-keeper"
	killAll    kind = "kill-all"
	fillAll    kind = "fill-all"
)

// card is a kind of fault for a role.
type card struct {
	role role
	kind kind
}

func (c card) String() string { return string(c.role) + ":" + string(c.kind) }

func (c card) is(word string) bool {
	return word == string(c.role) || word == string(c.kind) || word == c.String()
}

// fault is one planned fault.
type fault struct {
	card
	// leader aims it at the part that leads, where one does. Otherwise pick chooses among the parts.
	leader bool
	pick   int
	// It lasts for hold, and its lane rests afterwards.
	hold, rest time.Duration
}

// lane is a series of faults, each healed before the next. Lanes run side by side, and no two have
// the same role, so the bus loses its majority only to a fault that is meant to take it.
type lane struct {
	deck             []card
	maxHold, maxRest time.Duration
}

const minHold = 500 * time.Millisecond

// lanes keeps to the cards that only names, unless that is empty.
func lanes(only []string) (chosen []lane) {
	ofService := []kind{kill, kill, freeze, freeze, isolate, deafen, killAll}
	for _, l := range []lane{
		{cards([]kind{kill, kill, freeze, freeze, isolate, deafen, split, fillDisk, damage, killAll, fillAll}, roleBus), 10 * time.Second, 16 * time.Second},
		{cards(ofService, roleSubmission, roleScheduling, roleNode), 7 * time.Second, 6 * time.Second},
		{cards(ofService, roleAccounting, roleGateway, roleArchive), 7 * time.Second, 6 * time.Second},
		// Some of these outlast SlurmdTimeout.
		{cards([]kind{kill, freeze, isolate, deafen, crash, hang, killKeeper, fillDisk}, roleAgent), 2 * slurmdTimeout, 2 * time.Second},
		{cards([]kind{kill, crash, hang, isolate, fillDisk}, roleClickHouse), 20 * time.Second, 20 * time.Second},
	} {
		l.deck = slices.DeleteFunc(l.deck, func(c card) bool { return len(only) > 0 && !slices.ContainsFunc(only, c.is) })
		if len(l.deck) > 0 {
			chosen = append(chosen, l)
		}
	}
	return chosen
}

func cards(kinds []kind, roles ...role) (deck []card) {
	for _, role := range roles {
		for _, kind := range kinds {
			deck = append(deck, card{role, kind})
		}
	}
	return deck
}

// deal yields faults for ever. It goes through the whole deck before it repeats a card.
func (l lane) deal(random *rand.Rand) iter.Seq[fault] {
	return func(yield func(fault) bool) {
		for {
			for _, i := range random.Perm(len(l.deck)) {
				next := fault{
					card: l.deck[i], leader: random.IntN(3) > 0, pick: int(random.Int32()),
					hold: between(random, minHold, l.maxHold), rest: between(random, 0, l.maxRest),
				}
				if !yield(next) {
					return
				}
			}
		}
	}
}

func between(random *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(random.Int64N(int64(most-least)))
}
