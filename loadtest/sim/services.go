package main

import (
	"context"
	"slices"
	"time"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/events/payloads"
	"github.com/sluice-hpc/sluice/internal/backfill"
	"github.com/sluice-hpc/sluice/internal/caller"
	"github.com/sluice-hpc/sluice/internal/writer"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/services/node"
	"github.com/sluice-hpc/sluice/services/scheduling"
	"github.com/sluice-hpc/sluice/services/submission"
)

// Each shell here follows the loop in its service's service.go, and must change when that does.
var services = []service{
	{events.Submission, func(in *instance) server { return &submissionShell{instance: in} }},
	{events.Scheduling, func(in *instance) server { return &schedulingShell{instance: in} }},
	{events.Node, func(in *instance) server {
		return &nodeShell{instance: in, core: node.NewCore(), stale: map[*cluster.Node]bool{}}
	}},
}

// take empties an inbox.
func take[T any](inbox *[]T) (requests []T) {
	requests, *inbox = *inbox, nil
	return requests
}

type submissionShell struct {
	*instance
	inbox []submitRequest
}

type submitRequest struct {
	writer.Request
	body *api.SubmitRequest
}

func (*submissionShell) folded(*cluster.Changes) {}

func (s *submissionShell) serve(ctx context.Context, w *writer.Writer) error {
	for s.wait(ctx, func() bool { return len(s.inbox) > 0 && s.state.Configured() }) == nil {
		batch := take(&s.inbox)
		err := s.Sync(ctx)
		var checked []*submission.Submission
		for _, request := range batch {
			from := submission.Submitter{Account: caller.Account{Who: who(request.User)}, Hasher: payloads.NewHasher(nil, request.User)}
			checked = append(checked, submission.Check(request.Request, request.body, from, s.state.Rules(), s.busTime()))
		}
		for err == nil && len(checked) > 0 {
			round := writer.NewRound(s.state)
			checked = submission.Decide(s.state, s.busTime(), round, checked, nil)
			err = w.Commit(ctx, round)
		}
		for _, left := range checked {
			left.Refuse(writer.Unavailable(err))
		}
		if writer.Fatal(err) {
			return err
		}
	}
	return ctx.Err()
}

type schedulingShell struct {
	*instance
	inbox     []scheduling.Request
	core      scheduling.Core
	planning  bool
	proposals []backfill.Slot
}

// folded runs backfill some time later, and hands its proposals over later still, when they may be stale.
func (s *schedulingShell) folded(*cluster.Changes) {
	if s.planning || s.state.QueueLength() == 0 || !s.state.Config().Scheduler.Backfill {
		return
	}
	s.planning = true
	s.later(s.upTo(5*time.Second), func() {
		s.planning = false
		input := s.state.BackfillInput(s.busTime().Unix(), s.state.Config().Scheduler.BackfillMaxJobTest)
		proposals, _ := scheduling.Divide(backfill.Plan(input), input.Now)
		s.later(s.upTo(time.Second), func() { s.proposals = proposals })
	})
}

func (s *schedulingShell) serve(ctx context.Context, w *writer.Writer) error {
	for !s.state.Configured() {
		round := writer.NewRound(s.state)
		round.Add(&events.VersionStarted{Version: events.Version}, must(scheduling.Configure(s.state, s.config)))
		if err := w.Commit(ctx, round); writer.Fatal(err) {
			return err
		}
	}
	for ctx.Err() == nil {
		if len(s.core.Requests) == 0 && len(s.inbox) > 0 {
			s.core.Requests = take(&s.inbox)
			if err := s.Sync(ctx); err != nil {
				s.refuseAll(err)
			}
		}
		round, seen, now := writer.NewRound(s.state), s.state.Seq, s.busTime()
		due := func() bool { return false }
		if next := s.core.Decide(s.state, now, round); !next.IsZero() && round.Idle() {
			due = s.alarm(next.Sub(now))
		}
		if err := w.Commit(ctx, round); writer.Fatal(err) {
			return err
		} else if err != nil {
			s.refuseAll(err)
			continue
		}
		if s.wait(ctx, func() bool {
			return s.state.Seq > seen || due() || len(s.proposals) > 0 || len(s.inbox) > 0 && len(s.core.Requests) == 0
		}) == nil {
			s.core.Proposals = take(&s.proposals)
		}
	}
	return ctx.Err()
}

func (s *schedulingShell) refuseAll(cause error) {
	for _, request := range take(&s.core.Requests) {
		request.Refuse(writer.Unavailable(cause))
	}
}

type nodeShell struct {
	*instance
	inbox []*node.Sync
	core  *node.Core
	// stale are the nodes whose orders have changed since they were last sent.
	stale map[*cluster.Node]bool
}

func (s *nodeShell) folded(changes *cluster.Changes) {
	for _, changed := range changes.Nodes {
		s.stale[changed] = true
	}
}

func (s *nodeShell) serve(ctx context.Context, w *writer.Writer) error {
	if err := s.Await(ctx, (*cluster.State).Configured); err != nil {
		return err
	}
	s.folded(&cluster.Changes{Nodes: s.state.Nodes})
	ticked := s.alarm(time.Second)
	for tick := false; ; {
		seen := s.state.Seq
		if err := s.handle(ctx, w, take(&s.inbox), tick); writer.Fatal(err) {
			return err
		}
		if err := s.wait(ctx, func() bool { return s.state.Seq > seen || len(s.inbox) > 0 || ticked() }); err != nil {
			return err
		}
		if tick = ticked(); tick {
			ticked = s.alarm(time.Second)
		}
	}
}

func (s *nodeShell) handle(ctx context.Context, w *writer.Writer, syncs []*node.Sync, tick bool) error {
	round := writer.NewRound(s.state)
	for _, sync := range syncs {
		if err := s.core.Hear(s.state, round, sync); err != nil {
			sync.Refuse(err)
		}
	}
	if tick {
		s.core.Tick(s.state, round)
	}
	for _, n := range s.state.Nodes {
		if s.stale[n] {
			node.GiveUp(s.state, n, round)
		}
	}
	if err := w.Commit(ctx, round); err != nil {
		for _, sync := range syncs {
			sync.Refuse(writer.Unavailable(err))
		}
		return err
	}
	for _, sync := range syncs {
		sync.Reply(wire(node.Orders(s.state, s.state.Node(sync.Node)))())
	}
	for i, n := range s.state.Nodes {
		if s.stale[n] {
			s.push(n, s.machines[i].agent, syncs)
		}
	}
	return nil
}

func (s *nodeShell) push(n *cluster.Node, to *agent, answered []*node.Sync) {
	orders := node.Orders(s.state, n)
	if !slices.ContainsFunc(answered, func(sync *node.Sync) bool { return sync.Node == n.Name }) {
		received := wire(orders)
		s.send(to.process, func() { to.ordered(received()) })
	}
	s.stale[n] = n.Lost && len(orders.Runs) > 0
}
