package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"syscall"
	"time"

	"github.com/sluice-hpc/sluice/events/eventlog"
	"github.com/sluice-hpc/sluice/internal/pause"
)

const (
	// rateParts is how many parts of the window have a rate of their own, of which the worst is shown.
	rateParts = 6
	// soakInterval is the time between a soak's readings.
	soakInterval = 20 * time.Second
)

func measures() map[string]func(*trial, context.Context) error {
	return map[string]func(*trial, context.Context) error{"reconnect": (*trial).reconnect, "rate": (*trial).rate, "soak": (*trial).soak}
}

// register starts the agents, and waits until the node service has answered each.
func (t *trial) register(ctx context.Context) error {
	t.print("nodes", float64(t.nodes), "nodes")
	began := time.Now()
	t.fleet.start(ctx)
	if err := t.awaitAgents(ctx, began); err != nil {
		return err
	}
	t.print("register_time", time.Since(began).Seconds(), "s")
	return nil
}

func (t *trial) awaitAgents(ctx context.Context, since time.Time) error {
	return t.await(ctx, "every agent to be answered", func() (bool, error) {
		return !slices.ContainsFunc(t.fleet.agents, func(a *agent) bool { return a.heard.Load() < since.UnixNano() }), nil
	})
}

// reconnect kills the bus and the services under a job in every slot. It times from their new start
// until the node service has answered every agent.
func (t *trial) reconnect(ctx context.Context) error {
	_, before := t.fleet.ledger.totals()
	if err := t.submit(ctx, stayScript, t.nodes*t.slots, ctx.Done()); err != nil {
		return err
	}
	if err := t.awaitStarts(ctx, before+t.nodes*t.slots); err != nil {
		return err
	}
	t.cluster.end(syscall.SIGKILL)
	began := time.Now()
	if err := t.cluster.up(ctx); err != nil {
		return err
	}
	if err := t.awaitAgents(ctx, began); err != nil {
		return err
	}
	t.print("reconnect_time", time.Since(began).Seconds(), "s")
	back, err := t.cluster.read(ctx)
	if err != nil {
		return err
	}
	t.print("reconnect_lost", back.values[nodesDown], "nodes")
	t.print("reconnect_services_cpu", back.values[cpuSeconds], "s")
	t.fleet.release()
	return t.drain(ctx)
}

// rate counts the jobs that complete in the window, which opens once every slot has been filled twice.
func (t *trial) rate(ctx context.Context) error {
	_, before := t.fleet.ledger.totals()
	return t.underLoad(ctx, maxJobs, func(loaded context.Context) error {
		if err := t.awaitStarts(loaded, before+2*t.nodes*t.slots); err != nil {
			return err
		}
		first, err := t.cluster.read(loaded)
		if err != nil {
			return err
		}
		last, worst, ownBefore := first, math.Inf(1), ownCPU()
		for range rateParts {
			_ = pause.For(loaded, t.window/rateParts) // The reading fails too.
			next, err := t.cluster.read(loaded)
			if err != nil {
				return err
			}
			last, worst = next, min(worst, next.rateSince(last))
		}
		jobs := max(last.since(first, jobsCompleted), 1)
		t.print("job_rate", last.rateSince(first), "jobs/s")
		t.print("job_rate_worst_sixth", worst, "jobs/s")
		t.print("job_nodes_used", float64(t.fleet.nodesUsed.Load()), "nodes")
		t.print("job_services_cpu", last.since(first, cpuSeconds)*1e6/jobs, "us/job")
		t.print("job_agents_cpu", float64((ownCPU()-ownBefore).Microseconds())/jobs, "us/job")
		t.print("job_services_memory", last.values[residentBytes]/mebibyte, "MiB")
		return nil
	})
}

// soak shows what the services hold while jobs pass through, and then verifies the log.
func (t *trial) soak(ctx context.Context) error {
	first, err := t.cluster.read(ctx)
	if err != nil {
		return err
	}
	err = t.underLoad(ctx, t.soakJobs, func(loaded context.Context) error {
		loaded, cancel := context.WithTimeout(loaded, t.soakLimit)
		defer cancel()
		for part := 1; pause.For(loaded, time.Until(first.at.Add(time.Duration(part)*soakInterval))) == nil; part++ {
			if _, err := t.printHoldings(ctx, fmt.Sprintf("soak_%ds", part*int(soakInterval.Seconds())), first); err != nil {
				return err
			}
		}
		return t.fleet.err()
	})
	if err != nil {
		return err
	}
	last, err := t.printHoldings(ctx, "soak_end", first)
	if err != nil {
		return err
	}
	t.print("soak_rate", last.rateSince(first), "jobs/s")
	began := time.Now()
	if _, err := t.cluster.sluice(ctx, "audit", "verify"); err != nil {
		return err
	}
	t.print("soak_audit_verify", time.Since(began).Seconds(), "s")
	return nil
}

func (t *trial) printHoldings(ctx context.Context, prefix string, first reading) (reading, error) {
	now, err := t.cluster.read(ctx)
	if err != nil {
		return now, err
	}
	streams, err := t.cluster.streamBytes(ctx, t.fleet.keys)
	if err != nil {
		return now, err
	}
	t.print(prefix+"_jobs", now.since(first, jobsCompleted), "jobs")
	t.print(prefix+"_memory", now.values[residentBytes]/mebibyte, "MiB")
	t.print(prefix+"_goroutines", now.values[goroutines], "goroutines")
	t.print(prefix+"_descriptors", now.values[descriptors], "descriptors")
	t.print(prefix+"_log", streams[eventlog.StreamName]/mebibyte, "MiB")
	t.print(prefix+"_archive", streams[eventlog.ArchiveStream]/mebibyte, "MiB")
	t.print(prefix+"_snapshots", streams[eventlog.SnapshotStream]/mebibyte, "MiB")
	return now, nil
}
