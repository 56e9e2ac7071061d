// Package tracesim runs the real scheduling core, backfill and fold on a trace of jobs, in virtual time.
// It stands in for the rest: jobs start and stop in no time, and backfill runs after every change. A job's
// run time is known only here, so the scheduler learns it when the job ends.
package tracesim

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tidwall/btree"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/backfill"
	"github.com/sluice-hpc/sluice/internal/gres"
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/internal/writer"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
	"github.com/sluice-hpc/sluice/services/scheduling"
)

// epoch is where a trace that counts from 0 begins, since the fold takes 0 for "never".
const epoch = 1_000_000_080

// Setup is a cluster to try a trace on.
type Setup struct {
	Name   string
	Config *api.Config
	// Pooled says that only CPUs are counted.
	Pooled   bool
	Accounts api.Records
	Faults   []Fault
}

// progress is how far one of the trace's jobs has come.
type progress struct {
	*Job
	submitted int64
	// left is the seconds to run as of since. due is when it will end, while it runs.
	left, since, due int64
	cpus, gpus       int
}

type ending struct {
	at  int64
	job uint64
}

type simulation struct {
	Setup
	state *cluster.State
	chain *events.Chain
	core  scheduling.Core
	now   int64
	// wake is when the core next wants to decide, or 0.
	wake int64

	cpus     int
	uids     map[string]uint32
	jobs     map[uint64]*progress
	endings  *btree.BTreeG[ending]
	stopped  []events.Event
	failures map[int]int
	tally    *tally
}

// Run plays the trace to its end, or until ctx ends.
func Run(ctx context.Context, trace *Trace, setup Setup) (*Result, error) {
	if len(trace.Jobs) == 0 {
		return nil, fmt.Errorf("there is no job to simulate; %d have no run time, time limit or size", trace.Skipped)
	}
	jobs := slices.SortedStableFunc(slices.Values(trace.Jobs), func(a, b Job) int { return cmp.Compare(a.Submit, b.Submit) })
	shift := int64(0)
	if jobs[0].Submit < epoch {
		shift = epoch
	}
	s, err := begin(setup, jobs, jobs[0].Submit+shift)
	s.tally.result.Skipped = trace.Skipped
	for first, faults := s.now, setup.Faults; err == nil && (len(jobs) > 0 || s.endings.Len() > 0 || len(faults) > 0 && s.state.Counts.Pending > 0); {
		next, _ := s.endings.Min()
		s.now = soonest(next.at, s.wake)
		if len(jobs) > 0 {
			s.now = soonest(s.now, jobs[0].Submit+shift)
		}
		if len(faults) > 0 {
			s.now = soonest(s.now, first+faults[0].At)
		}
		facts := s.endRuns()
		for ; len(faults) > 0 && first+faults[0].At <= s.now; faults = faults[1:] {
			facts = append(facts, s.fail(faults[0])...)
		}
		for err = s.append(facts...); err == nil && len(jobs) > 0 && jobs[0].Submit+shift <= s.now; jobs = jobs[1:] {
			err = s.submit(&jobs[0])
		}
		err = cmp.Or(err, s.settle(), ctx.Err())
		s.tally.sample(s.now, s.state.Counts.Pending)
	}
	return s.tally.finish(len(s.jobs)), err
}

// soonest leaves out a moment that is 0.
func soonest(a, b int64) int64 { return min(cmp.Or(a, b), cmp.Or(b, a)) }

func begin(setup Setup, jobs []Job, now int64) (*simulation, error) {
	config := *setup.Config
	// A timer for each finished job would double the work.
	config.MinJobAge, config.MaxJobCount = 0, math.MaxInt32
	config.Scripts, config.Power = api.SiteScripts{}, api.PowerConfig{}
	s := &simulation{
		Setup: setup, state: cluster.New(), chain: events.NewChain(events.Position{}), now: now,
		uids: map[string]uint32{}, jobs: map[uint64]*progress{}, failures: map[int]int{},
		endings: btree.NewBTreeG(func(a, b ending) bool { return a.at < b.at || a.at == b.at && a.job < b.job }),
	}
	facts, gpus := []events.Event{&events.Configured{Config: config, Digest: "simulation"}, &events.AccountsChanged{Put: *withUsers(&setup.Accounts, jobs)}}, 0
	for _, node := range config.Nodes {
		s.cpus += node.CPUs
		facts = append(facts, &events.NodeRegistered{Node: node.Name})
	}
	err := s.append(facts...)
	for node := range s.state.Nodes {
		gpus += s.state.Site.Capacity(node).GPUs
	}
	s.tally = newTally(setup.Name, now, s.cpus, gpus)
	return s, err
}

func (s *simulation) submit(job *Job) error {
	spec := s.specOf(job)
	if spec == nil {
		s.tally.result.Skipped++
		return nil
	}
	id := s.state.NextJobID()
	s.jobs[id] = &progress{Job: job, submitted: s.now, left: job.Run}
	return s.append(&events.JobSubmitted{Job: id, Owner: api.Owner{User: job.User, UID: s.uid(job.User)}, Spec: *spec})
}

func (s *simulation) endRuns() (facts []events.Event) {
	for next, found := s.endings.Min(); found && next.at <= s.now; next, found = s.endings.Min() {
		s.endings.Delete(next)
		facts = append(facts, &events.RunEnded{Run: s.state.Job(next.job).RunID()})
	}
	return facts
}

// fail counts a server's faults, since one may begin before another has ended. Servers beyond the cluster's nodes are left out.
func (s *simulation) fail(fault Fault) []events.Event {
	if fault.Server >= len(s.Config.Nodes) {
		return nil
	}
	order := &events.NodesOrdered{Nodes: []string{s.Config.Nodes[fault.Server].Name}, Order: events.Down, Reason: "fault"}
	if fault.Begins {
		s.failures[fault.Server]++
	} else if s.failures[fault.Server] = max(s.failures[fault.Server]-1, 0); s.failures[fault.Server] == 0 {
		order.Order = events.Resume
	}
	return []events.Event{order}
}

// settle lets the core decide, with backfill's help, until it has no more to say.
func (s *simulation) settle() error {
	for planned := false; ; {
		stopped := s.stopped
		s.stopped = nil
		if err := s.append(stopped...); err != nil {
			return err
		}
		round := writer.NewRound(s.state)
		if next := s.core.Decide(s.state, time.Unix(s.now, 0), round); next.IsZero() {
			s.wake = 0
		} else {
			s.wake = max(next.Unix(), s.now+1)
		}
		conf := &s.Config.Scheduler
		switch {
		case !round.Idle():
			if err := s.commit(round); err != nil {
				return err
			}
		case planned || !conf.Backfill || s.state.QueueLength() == 0:
			return nil
		default:
			planned = true
			if s.core.Proposals, _ = scheduling.Divide(backfill.Plan(s.state.BackfillInput(s.now, conf.BackfillMaxJobTest)), s.now); len(s.core.Proposals) == 0 {
				return nil
			}
		}
	}
}

func (s *simulation) append(facts ...events.Event) error {
	if len(facts) == 0 {
		return nil
	}
	round := writer.NewRound(s.state)
	round.Add(facts...)
	return s.commit(round)
}

func (s *simulation) commit(round *writer.Round) error {
	entry, err := s.chain.Next(events.Stored{Seq: s.state.Seq + 1, Nanos: s.now * int64(time.Second), Data: round.Frame(events.Header{Writer: events.Scheduling})})
	if err != nil {
		return err
	}
	for _, t := range s.state.Apply(entry).Transitions {
		s.follow(t.Job, t.State)
	}
	return nil
}

// follow does what a node would about a job's new state.
func (s *simulation) follow(job *cluster.Job, state api.JobState) {
	p := s.jobs[job.ID]
	if p.due != 0 {
		s.endings.Delete(ending{p.due, job.ID})
		s.tally.use(p, p.since, s.now)
		p.left, p.due = p.due-s.now, 0
	}
	switch {
	case state == api.Running && job.Run != nil:
		size := placement.SizeOf(job.Run.Shares)
		p.since, p.due, p.cpus, p.gpus = s.now, s.now+p.left, size.CPUs, int(gres.Total(size.Gres, api.GPU))
		s.endings.Set(ending{p.due, job.ID})
	case state == api.Completing && job.Run != nil:
		s.stopped = append(s.stopped, &events.RunEnded{Run: job.RunID(), End: nodeapi.RunEnd{Stopped: true}})
	case state == api.Requeued:
		s.tally.lose(p)
		p.left = p.Run
	case state.Finished():
		s.tally.end(p, s.now)
		delete(s.jobs, job.ID)
	}
}
