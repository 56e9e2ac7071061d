package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sluice-hpc/sluice/internal/pause"
)

// driver is one run.
type driver struct {
	options
	*deployment
	ledger ledger

	mu sync.Mutex
	// injected counts the faults that have begun, by card.
	injected map[card]int
	begun    int
}

func drive(o options, dir string) error {
	ctx, cancel := context.WithTimeoutCause(context.Background(), o.limit, fmt.Errorf("the run took more than %v", o.limit))
	defer cancel()
	say("seed %d, folder %s", o.seed, dir)
	if o.breakFence {
		o.bin = unfencedBin(dir)
	}
	began := time.Now()
	cluster, err := deploy(ctx, &o, dir)
	if err != nil {
		return fmt.Errorf("deploy: %w", err)
	}
	d := &driver{options: o, deployment: cluster, injected: map[card]int{}}
	failovers, err := d.timeFailovers(ctx)
	if err == nil && o.fullDisk {
		err = d.tryFullDisk(ctx)
	}
	if err == nil {
		err = d.storm(ctx)
	}
	var result verdict
	if err == nil {
		result, err = d.judge(ctx)
	}
	if err == nil {
		d.report(failovers, result, time.Since(began))
		err = errors.Join(result.failure(), d.checkFailovers(failovers))
	}
	if err != nil || o.keep {
		d.saveLog()
	}
	if err != nil {
		return fmt.Errorf("seed %d: %w", o.seed, err)
	}
	fmt.Println("PASS")
	return nil
}

func say(format string, args ...any) {
	fmt.Println(time.Now().Format("15:04:05.0"), fmt.Sprintf(format, args...))
}

func (d *driver) marks() string { return filepath.Join(d.dir, "marks") }

// storm runs the load and all lanes of faults side by side.
func (d *driver) storm(ctx context.Context) error {
	all, ctx := errgroup.WithContext(ctx)
	faultsOver := make(chan struct{})
	if d.faults+d.jobs > 0 {
		all.Go(func() error { return d.submitSteadily(ctx, faultsOver) })
	}
	all.Go(func() error {
		defer close(faultsOver)
		running, ctx := errgroup.WithContext(ctx)
		for i, l := range lanes(d.only) {
			running.Go(func() error { return d.runLane(ctx, l, rand.New(rand.NewPCG(d.seed, uint64(i+1)))) })
		}
		return running.Wait()
	})
	return all.Wait()
}

func (d *driver) runLane(ctx context.Context, l lane, random *rand.Rand) error {
	for f := range l.deal(random) {
		if err := pause.For(ctx, f.rest); err != nil {
			return err
		}
		number := d.count(f.card)
		if number == 0 {
			break
		}
		target := d.parts[f.role][f.pick%len(d.parts[f.role])]
		if leader, _ := d.leader(ctx, f.role); f.leader && leader != nil { // Amid other faults there may be none.
			target = leader
		}
		jobs, tasks := d.ledger.acknowledged()
		say("fault %d: %s %s for %.1f s (%d jobs acknowledged)", number, f.kind, target.name, f.hold.Seconds(), jobs+tasks)
		if err := d.during(ctx, f, target, func() error { return pause.For(ctx, f.hold) }); err != nil {
			return fmt.Errorf("fault %d, %s %s: %w", number, f.kind, target.name, err)
		}
	}
	return nil
}

// count gives a fault its number, or 0 if there have been enough.
func (d *driver) count(c card) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.begun == d.faults {
		return 0
	}
	d.begun++
	d.injected[c]++
	return d.begun
}

// during injects a fault, calls meanwhile, heals the fault, and waits for its role to be whole again.
func (d *driver) during(ctx context.Context, f fault, target *part, meanwhile func() error) error {
	heal, err := d.inject(ctx, f, target)
	if err != nil {
		return err
	}
	if err := errors.Join(meanwhile(), heal()); err != nil {
		return err
	}
	return d.awaitWhole(ctx, f.role)
}
