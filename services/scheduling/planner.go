package scheduling

import (
	"context"
	"sync"
	"time"

	"github.com/sluice-hpc/sluice/events/latest"
	"github.com/sluice-hpc/sluice/internal/backfill"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Between passes the planner rests for restFactor times as long as the last took, and at least
// minRest, so that it never takes much from the main loop.
const (
	minRest    = 100 * time.Millisecond
	restFactor = 10
)

// planner runs backfill beside the main loop. It proposes starts, and posts the plan for squeue.
type planner struct {
	Options
	proposals chan []backfill.Slot

	mu   sync.Mutex
	plan latest.Plan
}

func newPlanner(options Options) *planner {
	return &planner{Options: options, proposals: make(chan []backfill.Slot), plan: latest.Plan{Since: time.Now().Unix()}}
}

func (p *planner) run(ctx context.Context) error {
	for {
		began := time.Now()
		var input backfill.Input
		var queued int
		changed := p.Fold.Read(func(state *cluster.State, now time.Time) {
			if queued = state.QueueLength(); queued > 0 && state.Config().Scheduler.Backfill {
				input = state.BackfillInput(now.Unix(), state.Config().Scheduler.BackfillMaxJobTest)
			}
		})
		var slots []backfill.Slot
		var again <-chan time.Time
		if len(input.Jobs) > 0 {
			slots = backfill.Plan(input)
			again = time.After(time.Duration(input.Site.Config.Scheduler.BackfillInterval) * time.Second)
			p.count(&p.plan.Backfill, began, len(input.Jobs), queued)
		}
		rest := time.After(max(minRest, restFactor*time.Since(began)))
		proposals, starts := Divide(slots, input.Now)
		p.post(starts)
		if len(proposals) > 0 {
			select {
			case p.proposals <- proposals:
			case <-ctx.Done():
			}
		}
		select {
		case <-rest:
		case <-ctx.Done():
		}
		select {
		case <-changed:
		case <-again:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Divide sorts a plan into what can start now, and each record's first start that lies ahead.
func Divide(slots []backfill.Slot, now int64) (proposals []backfill.Slot, starts []latest.Start) {
	for _, slot := range slots {
		if slot.Start <= now {
			proposals = append(proposals, slot)
		} else if len(starts) == 0 || starts[len(starts)-1].Job != slot.Job {
			starts = append(starts, latest.Start{Job: slot.Job, Time: slot.Start, Nodes: api.NodeNames(slot.Shares)})
		}
	}
	return proposals, starts
}

func (p *planner) post(starts []latest.Start) {
	p.mu.Lock()
	plan := p.plan
	p.mu.Unlock()
	plan.Starts = starts
	if err := p.Board.Plan.Post(&plan); err != nil {
		p.Logger.Debug("cannot post the plan", "error", err)
	}
}

func (p *planner) countMainPass(began time.Time, depth, queued int) {
	p.count(&p.plan.Main, began, depth, queued)
}

func (p *planner) count(cycles *api.Cycles, began time.Time, depth, queued int) {
	micros := time.Since(began).Microseconds()
	p.mu.Lock()
	defer p.mu.Unlock()
	cycles.Count++
	cycles.LastTime, cycles.LastMicros, cycles.LastDepth, cycles.LastQueue = began.Unix(), micros, int64(depth), int64(queued)
	cycles.MaxMicros = max(cycles.MaxMicros, micros)
	cycles.TotalMicros += micros
	cycles.TotalDepth += int64(depth)
	cycles.TotalQueue += int64(queued)
}
