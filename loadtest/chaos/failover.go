package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sluice-hpc/sluice/loadtest/chaos/check"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

const (
	serviceTarget = 5 * time.Second
	busTarget     = 15 * time.Second
	// failoverPatience is how long a failover may take before it counts as not having happened.
	failoverPatience = time.Minute
	// A new probe starts every probeInterval, so that one which is swallowed does not add its timeout.
	probeInterval = 250 * time.Millisecond
)

// failover is what users saw while a leader was out.
type failover struct {
	card
	// took runs from the fault to the first success of something that needs the role.
	took time.Duration
	// sbatch is how long the real command took, started at the fault with its default settings.
	sbatch    time.Duration
	sbatchErr error
}

func (f failover) target() time.Duration {
	if f.role == roleBus {
		return busTarget
	}
	return serviceTarget
}

// timeFailovers harms each leader in turn, on a cluster that is otherwise whole and idle.
func (d *driver) timeFailovers(ctx context.Context) (failovers []failover, err error) {
	for _, c := range cards(d.timed, roleSubmission, roleScheduling, roleNode, roleAccounting, roleGateway, roleBus) {
		f, err := d.timeFailover(ctx, c)
		if err != nil {
			return nil, fmt.Errorf("failover %s: %w", c, err)
		}
		say("failover %s: %.1f s", c, f.took.Seconds())
		failovers = append(failovers, f)
	}
	return failovers, nil
}

func (d *driver) timeFailover(ctx context.Context, c card) (f failover, err error) {
	var leader *part
	err = eventually(ctx, failoverPatience, func() (err error) {
		if err = d.probe(ctx, roleNode); err == nil {
			leader, err = d.leader(ctx, c.role)
		}
		return err
	})
	if err != nil {
		return f, err
	}
	f.card = c
	began := time.Now()
	err = d.during(ctx, fault{card: c}, leader, func() (err error) {
		var waiting sync.WaitGroup
		defer waiting.Wait()
		waiting.Go(func() {
			f.sbatchErr = d.sbatch(ctx)
			f.sbatch = time.Since(began)
		})
		err = firstSuccess(ctx, func(ctx context.Context) error { return d.probe(ctx, c.role) })
		f.took = time.Since(began)
		return err
	})
	return f, err
}

func firstSuccess(ctx context.Context, probe func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, failoverPatience, fmt.Errorf("nothing took over within %v", failoverPatience))
	defer cancel()
	succeeded := make(chan struct{})
	succeed := sync.OnceFunc(func() { close(succeeded) })
	for {
		go func() {
			if probe(ctx) == nil {
				succeed()
			}
		}()
		select {
		case <-succeeded:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(probeInterval):
		}
	}
}

// probe does, as a new client, something that needs the role.
func (d *driver) probe(ctx context.Context, r role) error {
	c, err := d.connect(ctx, 0)
	if err != nil {
		return err
	}
	defer c.Close()
	switch r {
	case roleGateway:
		_, err = c.Cluster(ctx, api.ClusterRequest{})
		return err
	case roleAccounting:
		return c.Call(ctx, api.OpHistory, &api.HistoryRequest{Filter: api.JobFilter{IDs: []api.Value{"1"}}}, new(api.HistoryReply))
	}
	job := new(request)
	job.add(&d.ledger, d.marks(), 1)
	if err := job.send(ctx, c, &d.ledger); err != nil || r == roleSubmission || r == roleBus {
		return err
	}
	return d.awaitEnd(ctx, c, job.Key)
}

func (d *driver) awaitEnd(ctx context.Context, c *client.Client, name string) error {
	return eventually(ctx, failoverPatience, func() error {
		reply, err := c.Jobs(ctx, api.JobsRequest{Filter: api.JobFilter{Names: []string{name}}, Brief: true})
		if err == nil && (len(reply.Jobs) == 0 || !reply.Jobs[0].State.Finished()) {
			err = fmt.Errorf("job %s has not finished", name)
		}
		return err
	})
}

// sbatch submits a job with the real command. The checker later sees whether it made one job.
func (d *driver) sbatch(ctx context.Context) error {
	index, name := d.ledger.open(1)
	cmd := d.userCommand(ctx, "sbatch", "--parsable", "--job-name="+name, "--output="+os.DevNull, "/dev/stdin", d.marks())
	cmd.Stdin = strings.NewReader(check.Script)
	out, err := cmd.CombinedOutput()
	id, notID := strconv.ParseUint(strings.TrimSpace(string(out)), 10, 64)
	if err != nil || notID != nil {
		return fmt.Errorf("sbatch said %q", out)
	}
	d.ledger.acknowledge(index, id)
	return nil
}

func (d *driver) checkFailovers(failovers []failover) (err error) {
	for _, f := range failovers {
		if f.sbatchErr != nil {
			err = errors.Join(err, fmt.Errorf("during failover %s: %w", f.card, f.sbatchErr))
		}
		if d.targets && f.took > f.target() {
			err = errors.Join(err, fmt.Errorf("failover %s took %.1f s, and the target is %v", f.card, f.took.Seconds(), f.target()))
		}
	}
	return err
}
