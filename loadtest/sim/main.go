// Command sim runs the services' real cores, writer and fold, and the agents' real decisions, on
// virtual time, through crashes, takeovers and bad networks. A seed decides everything.
//
//	go run ./loadtest/sim -seeds 10000
//	go run ./loadtest/sim -first 1234 -trace
//
// docs/faults.md describes the faults and the checks.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

const (
	// maxShown bounds the failures that are printed.
	maxShown = 10
	// gcPercent trades some memory for much time: runs make garbage fast, and keep little.
	gcPercent = 2000
)

func main() {
	debug.SetGCPercent(gcPercent)
	if err := simulate(os.Args[1:], os.Stdout); err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "sim:", err)
		os.Exit(1)
	}
}

func simulate(args []string, out io.Writer) error {
	flags := flag.NewFlagSet("sim", flag.ContinueOnError)
	first := flags.Uint64("first", 1, "the first `seed`")
	seeds := flags.Uint64("seeds", 10_000, "how many seeds to run")
	trace := flags.Bool("trace", false, "run only the first seed, and print all that happens")
	broken := flags.String("break", "", fmt.Sprintf("take away one `safeguard` of %v, to see the checks fail", breakages))
	if err := flags.Parse(args); err != nil {
		return err
	}
	s := scenario{seed: *first, broken: breakage(*broken)}
	switch {
	case flags.NArg() > 0:
		return fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case *seeds == 0:
		return errors.New("-seeds must be at least 1")
	case s.broken != "" && !slices.Contains(breakages, s.broken):
		return fmt.Errorf("-break: %q is not one of %v", s.broken, breakages)
	case *trace:
		s.trace, *seeds = out, 1
	}
	total := sweep(s, *seeds, out)
	fmt.Fprintf(out, "%d seeds passed, with %d faults, %d instances of services, %d frames, %d jobs and %d runs\n",
		*seeds-total.failed, total.faults, total.instances, total.head.Seq, total.jobs, total.runs)
	if total.failed > 0 {
		return fmt.Errorf("%d seeds failed; -first SEED -trace shows one in full", total.failed)
	}
	return nil
}

type totals struct {
	outcome
	failed uint64
}

// sweep runs a range of seeds on all CPUs.
func sweep(first scenario, seeds uint64, out io.Writer) (total totals) {
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range seeds {
		s := first
		s.seed += i
		group.Go(func() error {
			result, err := s.run()
			mu.Lock()
			defer mu.Unlock()
			total.add(result)
			if err != nil {
				if total.failed++; total.failed <= maxShown {
					fmt.Fprintln(out, "FAIL", err)
				}
			}
			return nil
		})
	}
	_ = group.Wait() // Failures have been counted.
	return total
}

func (t *totals) add(o outcome) {
	t.head.Seq += o.head.Seq
	t.jobs, t.runs, t.faults, t.instances = t.jobs+o.jobs, t.runs+o.runs, t.faults+o.faults, t.instances+o.instances
}
