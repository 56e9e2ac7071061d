// Command submit measures how fast a cluster takes separate jobs over NATS.
//
//	sluiced up -- go run ./loadtest/submit -jobs 100000
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/sluice-hpc/sluice/loadtest/internal/flagrange"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

// These keep a slip of the finger from swamping a cluster.
const (
	maxJobs  = 10_000_000
	maxDepth = 256
)

// plan is the load to make.
type plan struct {
	jobs      int
	pipeline  client.Pipeline
	runnable  bool
	distinct  bool
	keep      bool
	partition string
	limit     time.Duration
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the clean-up too.
	if err := run(ctx, os.Args[1:], os.Stdout); err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "submit:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out io.Writer, options ...client.Option) error {
	p, err := parsePlan(args)
	if err != nil {
		return err
	}
	c, err := client.Connect(ctx, options...)
	if err != nil {
		return err
	}
	defer c.Close()

	// The end of ctx stops new requests. Those in flight finish, so that their jobs are cancelled too.
	sending, stop := context.WithTimeout(ctx, p.limit)
	defer stop()
	ctx = context.WithoutCancel(ctx)
	result := measure(c.SubmitAll(ctx, p.generate(sending), p.pipeline))
	result.write(out)
	if p.runnable || p.keep {
		return result.err
	}
	cancelled, err := cancel(ctx, c, result.ids)
	fmt.Fprintf(out, "cancelled  %d jobs\n", cancelled)
	return errors.Join(result.err, err)
}

func parsePlan(args []string) (plan, error) {
	var p plan
	flags := flag.NewFlagSet("submit", flag.ContinueOnError)
	flags.IntVar(&p.jobs, "jobs", 5000, "how many jobs to submit; the cluster's MaxJobCount must allow them")
	flags.IntVar(&p.pipeline.Batch, "batch", 100, "jobs in each request")
	flags.IntVar(&p.pipeline.Depth, "depth", 8, "requests in flight")
	flags.BoolVar(&p.runnable, "run", false, "let the jobs run, instead of holding and then cancelling them")
	flags.BoolVar(&p.distinct, "distinct", false, "give each job a script of its own")
	flags.BoolVar(&p.keep, "keep", false, "leave the held jobs in the queue")
	flags.StringVar(&p.partition, "partition", "", "submit to this partition instead of the default")
	flags.DurationVar(&p.limit, "limit", time.Minute, "stop submitting after this long")
	err := flags.Parse(args)
	switch {
	case err != nil:
		return p, err
	case flags.NArg() > 0:
		return p, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case p.limit <= 0:
		return p, errors.New("-limit must be more than zero")
	}
	return p, errors.Join(
		flagrange.Check("-jobs", p.jobs, 1, maxJobs),
		flagrange.Check("-batch", p.pipeline.Batch, 1, api.MaxJobsPerRequest),
		flagrange.Check("-depth", p.pipeline.Depth, 1, maxDepth),
	)
}
