// Command chaos deploys a cluster in network namespaces, submits jobs while it injects faults, and
// then checks that every acknowledged job ran once and was accounted for. It needs root.
//
//	go run ./loadtest/chaos -bin bin -faults 200 -jobs 100000
//
// docs/faults.md describes the faults and the checks.
package main

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// These keep a slip of the finger from swamping the machine.
const (
	maxJobs   = 1_000_000
	maxFaults = 10_000
	maxRate   = 5_000
	maxAgents = 32
)

type options struct {
	bin                        string
	seed                       uint64
	jobs, rate, faults, agents int
	// only has the roles and kinds to which the faults are limited.
	only []string
	// timed has the kinds of fault whose failovers are measured.
	timed                               []kind
	fullDisk, targets, breakFence, keep bool
	limit                               time.Duration
}

func main() {
	status, err := runStage()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		if status = 1; !errors.Is(err, errRunFailed) {
			fmt.Fprintln(os.Stderr, "chaos:", err)
		}
	}
	os.Exit(status)
}

func runStage() (status int, err error) {
	o, err := parseOptions(os.Args[1:])
	if err != nil {
		return 0, err
	}
	switch stage := os.Getenv(envStage); {
	case stage == stageInit:
		return beInit()
	case stage == stageDriver && os.Getppid() == 1:
		return 0, drive(o, os.Getenv(envWorkDir))
	}
	if _, err := os.Stat(o.program("sluiced")); err != nil && !o.breakFence {
		return 0, fmt.Errorf(`%w: run "task build", or name the programs' folder with -bin`, err)
	}
	return 0, enterSandbox(&o)
}

func (o *options) program(name string) string { return filepath.Join(o.bin, name) }

func parseOptions(args []string) (o options, err error) {
	flags := flag.NewFlagSet("chaos", flag.ContinueOnError)
	flags.StringVar(&o.bin, "bin", "bin", "the `folder` that holds sluice and sluiced")
	flags.Uint64Var(&o.seed, "seed", 0, "chooses the faults and the jobs (default: a new one)")
	flags.IntVar(&o.faults, "faults", 30, "how many faults to inject")
	flags.IntVar(&o.jobs, "jobs", 5000, "the least number of jobs; more follow for as long as the faults last")
	flags.IntVar(&o.rate, "rate", 200, "jobs a second")
	flags.IntVar(&o.agents, "agents", 4, "how many compute nodes")
	only := flags.String("only", "", "inject only these: a `list` of roles, kinds and ROLE:KIND pairs")
	timed := flags.String("time", string(kill), "first time each failover after these: a `list` of kill, freeze and isolate, or empty")
	flags.BoolVar(&o.fullDisk, "full-disk", true, "first see that sbatch is refused clearly while every bus server's disk is full")
	flags.BoolVar(&o.breakFence, "break-fence", false, "build a sluiced with no fence from this source tree and use that, to see the checks fail")
	flags.BoolVar(&o.targets, "targets", false, "fail if a failover misses its target; for a quiet machine")
	flags.BoolVar(&o.keep, "keep", false, "keep the logs and marks of a run that passes")
	flags.DurationVar(&o.limit, "limit", 30*time.Minute, "fail if the run takes longer")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	if flags.NArg() > 0 {
		return o, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	for o.seed == 0 {
		o.seed = uint64(rand.Uint32())
	}
	o.only = words(*only)
	for _, word := range words(*timed) {
		o.timed = append(o.timed, kind(word))
	}
	o.bin, err = filepath.Abs(o.bin)
	return o, errors.Join(err, o.check())
}

func words(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
}

func (o *options) check() error {
	var problems []error
	for _, number := range []struct {
		name               string
		value, least, most int
	}{{"faults", o.faults, 0, maxFaults}, {"jobs", o.jobs, 0, maxJobs}, {"rate", o.rate, 1, maxRate}, {"agents", o.agents, 2, maxAgents}} {
		if number.value < number.least || number.value > number.most {
			problems = append(problems, fmt.Errorf("-%s must be from %d to %d", number.name, number.least, number.most))
		}
	}
	if o.limit <= 0 {
		problems = append(problems, errors.New("-limit must be more than zero"))
	}
	for _, word := range o.only {
		if len(lanes([]string{word})) == 0 {
			problems = append(problems, fmt.Errorf("-only: %q names no fault; docs/faults.md lists them", word))
		}
	}
	for _, k := range o.timed {
		if !slices.Contains([]kind{kill, freeze, isolate}, k) {
			problems = append(problems, fmt.Errorf("-time: %q is not kill, freeze or isolate", k))
		}
	}
	return errors.Join(problems...)
}
