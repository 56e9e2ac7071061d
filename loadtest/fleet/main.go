// Command fleet measures a cluster of many nodes. It starts a real "sluiced up", with every write
// synced and accounting on, and gives each node a simulated agent with a connection of its own.
// Only the disk and the processes of a node are left out.
//
//	go run ./loadtest/fleet -size tenth -measure reconnect,rate,soak
//
// It prints lines of NAME VALUE UNIT, and fails unless every job ran once and completed.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/sluice-hpc/sluice/internal/identity"
)

func main() {
	// Every agent would report each loss of the bus.
	slog.SetLogLoggerLevel(slog.LevelError)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the clean-up too.
	if err := run(ctx, os.Args[1:], os.Stdout); err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "fleet:", err)
		os.Exit(1)
	}
}

// trial is one cluster, its agents, and all that has been submitted to it.
type trial struct {
	plan
	cluster *cluster
	fleet   *fleet
	out     io.Writer
}

func run(ctx context.Context, args []string, out io.Writer) (err error) {
	p, err := parsePlan(args)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, p.limit, fmt.Errorf("the -limit of %v has passed", p.limit))
	defer cancel()
	c, err := newCluster(ctx, p)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.close(err != nil)) }()
	if err := c.up(ctx); err != nil {
		return err
	}
	keys, err := identity.LoadOrCreateKeys(c.dir.Keys())
	if err != nil {
		return err
	}
	t := &trial{plan: p, cluster: c, fleet: newFleet(p, c.url, keys), out: out}
	defer t.fleet.stop()
	if err := t.register(ctx); err != nil {
		return fmt.Errorf("register: %w", err)
	}
	for _, name := range p.measures {
		if err := measures()[name](t, ctx); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return t.verify(ctx)
}

func (t *trial) print(name string, value float64, unit string) {
	decimals := 0
	if unit == "s" || unit == "MiB" {
		decimals = 1
	}
	fmt.Fprintf(t.out, "%s %.*f %s\n", name, decimals, value, unit)
}
