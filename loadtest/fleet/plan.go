package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"strings"
	"time"

	"github.com/sluice-hpc/sluice/loadtest/internal/flagrange"
)

// These keep a slip of the finger from swamping the machine. All connections share one range of ports.
const (
	maxNodes = 20_000
	maxSlots = 256
	maxJobs  = 50_000_000
)

// mostJobsPerSecond sets how long a job runs by default, so that a fleet of any size could finish
// so many. Nodes are handed out from the front, and shorter jobs would never reach most of them.
const mostJobsPerSecond = 10_000

// plan is what to measure, and on what.
type plan struct {
	measures     []string
	nodes, slots int
	// runtime is how long each job runs.
	runtime time.Duration
	// window is how long the rate is measured for.
	window time.Duration

	soakJobs  int
	soakLimit time.Duration

	programs, profile string
	limit             time.Duration
}

func parsePlan(args []string) (plan, error) {
	var p plan
	flags := flag.NewFlagSet("fleet", flag.ContinueOnError)
	size := flags.String("size", "full", "full is 10,000 nodes and a soak of 5,000,000 jobs; tenth is a tenth of both")
	names := flags.String("measure", "reconnect,rate", "what to measure, in order: any of reconnect, rate and soak")
	flags.IntVar(&p.nodes, "nodes", 0, "how many nodes, in place of what -size says")
	flags.IntVar(&p.slots, "slots", 1, "jobs that a node runs at once; with 1, no two jobs share a message")
	runtime := flags.String("runtime", "", "how long a job runs; from 20ms its start is reported apart from its end (default 1s for 10,000 slots)")
	flags.DurationVar(&p.window, "window", 30*time.Second, "how long to measure the rate for")
	flags.IntVar(&p.soakJobs, "soak-jobs", 0, "jobs in the soak, in place of what -size says")
	flags.DurationVar(&p.soakLimit, "soak-limit", 30*time.Minute, "stop submitting the soak's jobs after this long")
	flags.StringVar(&p.programs, "programs", "", "a folder with sluice and sluiced (default: build them from this checkout)")
	flags.StringVar(&p.profile, "cpu-profile", "", "write a profile of the services since their last start to this file")
	flags.DurationVar(&p.limit, "limit", 45*time.Minute, "give up after this long")
	if err := flags.Parse(args); err != nil {
		return p, err
	}
	share, known := map[string]int{"full": 1, "tenth": 10}[*size]
	switch {
	case flags.NArg() > 0:
		return p, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case !known:
		return p, errors.New("-size must be full or tenth")
	}
	p.measures = strings.Split(*names, ",")
	p.nodes, p.soakJobs = cmp.Or(p.nodes, 10_000/share), cmp.Or(p.soakJobs, 5_000_000/share)
	if p.runtime = time.Duration(p.nodes*p.slots) * time.Second / mostJobsPerSecond; *runtime != "" {
		var err error
		if p.runtime, err = time.ParseDuration(*runtime); err != nil {
			return p, fmt.Errorf("-runtime: %w", err)
		}
	}
	return p, p.check()
}

func (p plan) check() error {
	for _, name := range p.measures {
		if measures()[name] == nil {
			return fmt.Errorf("-measure takes reconnect, rate and soak, and not %q", name)
		}
	}
	return errors.Join(
		flagrange.Check("-nodes", p.nodes, 1, maxNodes),
		flagrange.Check("-slots", p.slots, 1, maxSlots),
		flagrange.Check("-soak-jobs", p.soakJobs, 1, maxJobs),
		flagrange.Check("-runtime", p.runtime, 0, 10*time.Minute),
		flagrange.Check("-window", p.window, 100*time.Millisecond, time.Hour),
		flagrange.Check("-soak-limit", p.soakLimit, time.Second, 24*time.Hour),
		flagrange.Check("-limit", p.limit, time.Second, 24*time.Hour),
	)
}

// inFlight is how many jobs are kept in the cluster: one for each slot, and a queue that never runs dry.
func (p plan) inFlight() int { return p.nodes*p.slots + max(p.nodes, 10*jobsPerRequest) }

func nodeName(index int) string { return fmt.Sprint("sim", index+1) }

// conf gives up on a silent node five times as soon as by default, and a lost node stays down to be counted.
func (p plan) conf() string {
	return fmt.Sprintf(`ClusterName=fleet
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
MaxJobCount=10000000
SlurmdTimeout=60
ReturnToService=0
NodeName=sim[1-%d] CPUs=%d RealMemory=%d
PartitionName=main Nodes=ALL Default=YES
`, p.nodes, p.slots, nodeMemoryMiB)
}
