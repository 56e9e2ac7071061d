package main

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/slurmconf"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const (
	// stormLength is how long faults and new work last.
	stormLength = 90 * time.Second
	// patience is far more than the work could take if one job ran at a time.
	patience      = 2 * time.Hour
	checkInterval = 10 * time.Second
	// maxEvents ends a run in which parts answer each other for ever. Good runs need about 10,000.
	maxEvents = 1_000_000
)

// scenario is all that a run depends on.
type scenario struct {
	seed   uint64
	broken breakage
	// trace, if set, is told all that happens.
	trace io.Writer
}

// world is one simulated cluster. It runs on one goroutine at a time.
type world struct {
	scenario
	clock
	dice
	weather weather
	// calm is set once the storm is over, and over once all work is.
	calm, over bool

	config    *api.Config
	bus       *bus
	instances []*instance
	machines  []*machine
	login     *login
	referee   *referee

	started, faults int
}

// outcome is what a run did. Equal hashes mean equal logs, to the byte and the nanosecond.
type outcome struct {
	head                          events.Position
	jobs, runs, faults, instances int
}

// violation is a broken promise.
type violation struct{ error }

func failf(format string, args ...any) { panic(violation{fmt.Errorf(format, args...)}) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(violation{err})
	}
	return value
}

// run returns the first broken promise. A panic in the product counts as one, unless it is traced.
func (s scenario) run() (result outcome, err error) {
	w := &world{scenario: s, dice: dice{rand.New(rand.NewPCG(s.seed, 0))}}
	defer func() {
		cause := recover()
		if _, expected := cause.(violation); cause != nil && !expected && s.trace != nil {
			panic(cause)
		}
		if cause != nil {
			err = fmt.Errorf("seed %d, after %.3f s: %v", s.seed, w.elapsed.Seconds(), cause)
		}
		for len(w.instances) > 0 {
			w.instances[0].crash()
		}
	}()
	for w.build(); !w.over; w.step() {
		if w.planned > maxEvents {
			failf("the cluster does not come to rest")
		}
	}
	w.referee.checkFolds()
	return outcome{w.referee.state.Position, w.referee.verifier.Jobs(), len(w.referee.runs), w.faults, w.started}, nil
}

func (w *world) build() {
	conf := slurmConf(w.dice)
	w.tracef("slurm.conf:\n%s", conf)
	w.config = must(slurmconf.Parse(conf))
	w.config.Admins = []string{admin}
	w.referee = newReferee(w)
	w.bus = &bus{process: &process{world: w, name: "the bus"}, last: map[events.Writer]uint64{}}
	w.login = &login{process: &process{world: w, name: "login"}}
	for _, s := range services {
		w.standBy(s, nil)
	}
	for i := range w.config.Nodes {
		m := &machine{world: w, node: &w.config.Nodes[i]}
		m.kept.Epoch, w.machines = 1, append(w.machines, m)
		m.startAgent()
	}
	w.planWorkload()
	w.planFaults()
	w.after(stormLength, func() { w.calm, w.weather = true, weather{} })
	w.after(stormLength+maxFaultLength, w.awaitRest)
}

// awaitRest demands that all work ends, now that the last fault has healed.
func (w *world) awaitRest() {
	left := w.referee.unfinished()
	if w.over = left == ""; w.elapsed > patience {
		failf("the faults are long over, but %s", left)
	}
	w.removeObstacles()
	w.after(checkInterval, w.awaitRest)
}

func (w *world) tracef(format string, args ...any) {
	if w.trace != nil {
		fmt.Fprintf(w.trace, "%9.4f %s\n", w.elapsed.Seconds(), fmt.Sprintf(format, args...))
	}
}

func (w *world) traceFrame(stored events.Stored) {
	if w.trace == nil {
		return
	}
	frame := must(events.Decode(stored.Data))
	w.tracef("frame %d by %s in term %d, which had seen %d", stored.Seq, frame.Instance, frame.Term, frame.Seen)
	for _, event := range frame.Events {
		w.tracef("    %s %s", event.Kind(), must(json.Marshal(event)))
	}
}

func seconds(count int) time.Duration { return time.Duration(count) * time.Second }
