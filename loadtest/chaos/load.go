package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sluice-hpc/sluice/internal/pause"
	"github.com/sluice-hpc/sluice/loadtest/chaos/check"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

const (
	// loadClients spreads the load over the bus servers, and maxInFlight bounds it.
	loadClients = 4
	maxInFlight = 256

	maxBatchJobs  = 40
	maxArrayTasks = 60
	// One separate job in sleeperOdds sleeps, so that faults meet running jobs.
	sleeperOdds     = 100
	maxSleepSeconds = 8
	// One request in repeatOdds is sent again after its answer, as if that had been lost.
	repeatOdds     = 10
	maxRepeatDelay = 5 * time.Second
)

// ledger records what was sent to the cluster and what it answered.
type ledger struct {
	mu          sync.Mutex
	submissions []check.Submission
}

// open names a new job or array, before it is sent.
func (l *ledger) open(tasks int) (index int, name string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	index = len(l.submissions)
	name = fmt.Sprintf("j%d", index)
	l.submissions = append(l.submissions, check.Submission{Name: name, Tasks: tasks})
	return index, name
}

func (l *ledger) acknowledge(index int, id uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.submissions[index].Acks = append(l.submissions[index].Acks, id)
}

// acknowledged counts separate jobs and tasks of arrays.
func (l *ledger) acknowledged() (jobs, tasks int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, s := range l.submissions {
		switch {
		case len(s.Acks) == 0:
		case s.Tasks == 1:
			jobs++
		default:
			tasks += s.Tasks
		}
	}
	return jobs, tasks
}

// request is a keyed request, with the ledger's index of each of its jobs.
type request struct {
	api.SubmitRequest
	indices []int
	runs    int
}

// add appends a job, or an array if tasks is more than 1. args follow the name of the file of marks.
func (r *request) add(l *ledger, marks string, tasks int, args ...string) {
	index, name := l.open(tasks)
	job := api.JobRequest{
		Script: check.Script, Args: slices.Concat([]string{marks}, args), Name: name,
		Env: []string{"PATH=/usr/bin:/bin"}, Chdir: "/", Output: os.DevNull,
	}
	if tasks > 1 {
		job.Array = api.Value(fmt.Sprintf("0-%d", tasks-1))
	}
	r.Key, r.Jobs, r.indices, r.runs = name, append(r.Jobs, job), append(r.indices, index), r.runs+tasks
}

// send makes one call, which the client library retries for as long as it is set to.
func (r *request) send(ctx context.Context, c *client.Client, l *ledger) error {
	var reply api.SubmitReply
	if err := c.Call(ctx, api.OpSubmit, &r.SubmitRequest, &reply); err != nil {
		return fmt.Errorf("submit %s: %w", r.Key, err)
	}
	if len(reply.Results) != len(r.Jobs) {
		return fmt.Errorf("submit %s: %d results for %d jobs", r.Key, len(reply.Results), len(r.Jobs))
	}
	for i, result := range reply.Results {
		if result.Error != nil {
			return fmt.Errorf("submit %s: %w", r.Jobs[i].Name, result.Error)
		}
		l.acknowledge(r.indices[i], result.JobID)
	}
	return nil
}

// randomRequest is a single job, a batch of separate jobs, or an array.
func (d *driver) randomRequest(random *rand.Rand) *request {
	r, jobs := new(request), 1
	switch random.IntN(4) {
	case 0:
		r.add(&d.ledger, d.marks(), 2+random.IntN(maxArrayTasks-1))
		return r
	case 1, 2:
		jobs += random.IntN(maxBatchJobs)
	}
	for range jobs {
		var args []string
		if random.IntN(sleeperOdds) == 0 {
			args = []string{fmt.Sprint(1 + random.IntN(maxSleepSeconds))}
		}
		r.add(&d.ledger, d.marks(), 1, args...)
	}
	return r
}

// submitSteadily keeps to the rate until the jobs are sent and the faults are over.
func (d *driver) submitSteadily(ctx context.Context, faultsOver <-chan struct{}) error {
	var clients [loadClients]*client.Client
	for i := range clients {
		c, err := d.connect(ctx, api.KeyWindow/2)
		if err != nil {
			return err
		}
		defer c.Close()
		clients[i] = c
	}
	random := rand.New(rand.NewPCG(d.seed, 0))
	flying, ctx := errgroup.WithContext(ctx)
	flying.SetLimit(maxInFlight)
	began := time.Now()
	for sent := 0; sent < maxJobs && (sent < d.jobs || !closed(faultsOver)); {
		if err := pause.For(ctx, time.Until(began.Add(time.Duration(sent)*time.Second/time.Duration(d.rate)))); err != nil {
			return errors.Join(flying.Wait(), err)
		}
		r, c := d.randomRequest(random), clients[random.IntN(loadClients)]
		repeat, delay := random.IntN(repeatOdds) == 0, between(random, 0, maxRepeatDelay)
		flying.Go(func() error {
			if err := r.send(ctx, c, &d.ledger); err != nil || !repeat {
				return err
			}
			if err := pause.For(ctx, delay); err != nil {
				return err
			}
			return r.send(ctx, c, &d.ledger)
		})
		sent += r.runs
	}
	return flying.Wait()
}
