package scheduling

import (
	"math"
	"time"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/backfill"
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/internal/policy"
	"github.com/sluice-hpc/sluice/internal/writer"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// fullPassGap is how soon a pass that gave up at default_queue_depth is followed by one that does not.
const fullPassGap = time.Second

// Core makes scheduling's decisions. It reads no clock and does no I/O.
type Core struct {
	// Requests are in order of arrival. One that a round cannot finish stays at the front.
	Requests []Request
	// Proposals are the starts that backfill last found, to be checked in the next round.
	Proposals []backfill.Slot
	// Depth is how many jobs the last round's pass looked at.
	Depth int

	fullPassAt time.Time
}

// Request is something that a user asked of scheduling.
type Request interface {
	writer.Responder
	// decide does as much as fits in the round, and reports whether the request is done with.
	decide(*draft) bool
}

// Decide fills a round: first what jobs are owed, then what users ask, then what can start. It
// returns when to decide again if nothing happens meanwhile, which is zero for never.
func (c *Core) Decide(state *cluster.State, now time.Time, round *writer.Round) time.Time {
	d := newDraft(state, now, round)
	if len(c.Requests) > 0 {
		// An administrator's request needs a round to itself, and would starve behind a busy cluster.
		if _, alone := c.Requests[0].(interface{ needsRound() }); alone {
			c.serveFirst(d)
		}
	}
	if !d.reshaped {
		d.doDuties()
	}
	for len(c.Requests) > 0 && !round.Full() && !d.reshaped {
		if !c.serveFirst(d) {
			break
		}
	}
	if !d.reshaped {
		c.start(d)
	}
	next := c.fullPassAt
	if timer := state.NextTimer(); timer != 0 {
		due := time.Unix(timer, 0)
		if round.Forced = !due.After(now); next.IsZero() || due.Before(next) {
			next = due
		}
	}
	return next
}

func (c *Core) serveFirst(d *draft) bool {
	done := c.Requests[0].decide(d)
	if done {
		c.Requests[0] = nil
		c.Requests = c.Requests[1:]
	}
	return done
}

func (c *Core) start(d *draft) {
	reach := reach{passed: d.state.Config().Scheduler.QueueDepth, lane: laneDepth}
	if !c.fullPassAt.IsZero() && !d.now.Before(c.fullPassAt) {
		reach.passed, reach.lane, c.fullPassAt = math.MaxInt, math.MaxInt, time.Time{}
	}
	d.resumeDisplaced()
	var gaveUp bool
	if c.Depth, gaveUp = d.startInOrder(reach); gaveUp && c.fullPassAt.IsZero() {
		c.fullPassAt = d.now.Add(fullPassGap)
	}
	for _, slot := range c.Proposals {
		d.startProposed(slot)
	}
	c.Proposals = nil
}

// draft is a round's tentative choices, laid over a state that does not show them yet.
type draft struct {
	state *cluster.State
	now   time.Time
	round *writer.Round

	// decided are the records that the round has changed. They wait for the next round.
	decided map[*cluster.Job]bool
	// reshaped means that nodes or partitions have changed, so nothing more can be decided.
	reshaped bool

	// What the round has handed out, less what it has taken back.
	nodes      map[int]placement.Held
	partitions map[partitionNode]int
	licenses   map[licenseKey]int
	arrays     map[*cluster.Array]int
	charges    policy.Tentative
	reserved   map[reservationNode]placement.Held
	// sweeps hold until the round takes something back.
	sweeps map[sweepKey]*placement.Sweep
	// started counts the tasks started from each record.
	started map[*cluster.Job]int
	// gone are the active jobs that the round has ended, and evicted those that it has told to make way.
	gone, evicted map[*cluster.Job]bool
}

// licenseKey with no reservation is for all jobs.
type licenseKey struct{ reservation, name string }

type sweepKey struct {
	partition *placement.Partition
	resources api.Resources
}

type partitionNode struct {
	partition string
	node      int
}

type reservationNode struct {
	reservation string
	node        int
}

func newDraft(state *cluster.State, now time.Time, round *writer.Round) *draft {
	return &draft{
		state: state, now: now, round: round,
		decided: map[*cluster.Job]bool{}, started: map[*cluster.Job]int{},
		nodes: map[int]placement.Held{}, partitions: map[partitionNode]int{},
		licenses: map[licenseKey]int{}, reserved: map[reservationNode]placement.Held{},
		gone: map[*cluster.Job]bool{}, evicted: map[*cluster.Job]bool{},
		arrays: map[*cluster.Array]int{}, charges: policy.Tentative{},
		sweeps: map[sweepKey]*placement.Sweep{},
	}
}

// record adds facts about a job to the round.
func (d *draft) record(job *cluster.Job, facts ...events.Event) {
	d.round.Add(facts...)
	d.decided[job] = true
}
