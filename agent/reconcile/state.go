// Package reconcile decides what a node does about its orders. It has no clock and does no I/O.
//
// The shell tells a State what happened, calls Decide, and carries out the Actions in their order.
package reconcile

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sluice-hpc/sluice/agent/keeper"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// State is what a node has been told, and what it has done about it.
type State struct {
	node  string
	epoch uint64
	// sequence is the highest seen, before a restart too. orders is nil until the first arrive.
	sequence uint64
	orders   *nodeapi.Orders
	listed   map[nodeapi.RunID]*nodeapi.Order

	runs map[nodeapi.RunID]*run
	// preparing has the runs that are ordered and not yet claimed. A value is nil until it is ready.
	preparing map[nodeapi.RunID]*Preparation
}

// run is a claimed run.
type run struct {
	claim Claim
	// started means that a keeper has, or had, the run.
	started bool
	end     *nodeapi.RunEnd

	startLogged, endLogged bool
	// stopSent and signalsSent save repeating commands. The keeper would ignore them.
	stopSent    bool
	signalsSent int
}

// Preparation is the result of getting a run ready to start. With neither Spec nor Failure, it is
// worth another try.
type Preparation struct {
	RunID   nodeapi.RunID
	Spec    *keeper.Spec
	Failure string
}

// Restore returns the state that a node's journal describes. Attached must be called next.
func Restore(node string, records []Record) *State {
	s := &State{node: node, runs: map[nodeapi.RunID]*run{}, preparing: map[nodeapi.RunID]*Preparation{}}
	for _, record := range records {
		s.sequence = record.Sequence
		for _, claim := range record.Claims {
			s.runs[claim.RunID] = &run{claim: claim, end: claim.End}
		}
		for _, id := range record.Forgotten {
			delete(s.runs, id)
		}
	}
	return s
}

// Snapshot returns one record that restores as much as all so far.
func (s *State) Snapshot() *Record {
	record := &Record{Sequence: s.sequence}
	for _, id := range slices.SortedFunc(maps.Keys(s.runs), compareRuns) {
		record.Claims = append(record.Claims, s.runs[id].claim)
	}
	return record
}

func compareRuns(a, b nodeapi.RunID) int {
	return cmp.Or(cmp.Compare(a.Job, b.Job), cmp.Compare(a.Run, b.Run), cmp.Compare(a.Part, b.Part))
}

// Attached squares the claims with what a keeper has.
func (s *State) Attached(status keeper.Status, now int64) {
	s.epoch = status.Epoch
	running := map[nodeapi.RunID]bool{}
	for _, id := range status.Running {
		running[id.RunID()] = true
		r := s.kept(id.RunID())
		r.stopSent, r.signalsSent = false, 0
	}
	s.Ended(status.Ended)
	for id, r := range s.runs {
		switch {
		case running[id] || r.end != nil:
		case r.claim.Epoch == status.Epoch && !r.startLogged:
			// The agent died between the claim and the command, so the run can still start.
			delete(s.runs, id)
		default:
			r.end = &nodeapi.RunEnd{Time: now, Lost: true}
		}
	}
}

// Ended takes outcomes from the keeper.
func (s *State) Ended(outcomes []keeper.Outcome) {
	for _, outcome := range outcomes {
		s.kept(outcome.ID.RunID()).end = &outcome.End
	}
}

// kept returns a run that the keeper has. One with no claim is a step under its script's claim, or was
// forgotten just before a crash. Either is reported, and forgotten again.
func (s *State) kept(id nodeapi.RunID) *run {
	if s.runs[id] == nil {
		s.runs[id] = &run{claim: Claim{RunID: id, Epoch: s.epoch}}
	}
	s.runs[id].started = true
	return s.runs[id]
}

// Ordered takes orders, unless newer ones have been seen.
func (s *State) Ordered(orders *nodeapi.Orders) {
	if orders.Sequence < s.sequence {
		return
	}
	s.sequence, s.orders = orders.Sequence, orders
	s.listed = make(map[nodeapi.RunID]*nodeapi.Order, len(orders.Runs))
	for i := range orders.Runs {
		s.listed[orders.Runs[i].RunID] = &orders.Runs[i]
	}
	maps.DeleteFunc(s.preparing, func(id nodeapi.RunID, _ *Preparation) bool { return s.listed[id] == nil })
}

// Orders returns the newest, or nil before the first.
func (s *State) Orders() *nodeapi.Orders { return s.orders }

// Prepared takes answers to Actions.Prepare.
func (s *State) Prepared(results []Preparation) {
	for _, p := range results {
		switch _, wanted := s.preparing[p.RunID]; {
		case !wanted:
		case p.Spec == nil && p.Failure == "":
			delete(s.preparing, p.RunID)
		default:
			s.preparing[p.RunID] = &p
		}
	}
}

// Reports returns what the log does not have yet, or the first MaxReports of it.
func (s *State) Reports() []nodeapi.Report {
	var reports []nodeapi.Report
	for id, r := range s.runs {
		if r.started && !r.startLogged || r.end != nil && !r.endLogged {
			reports = append(reports, nodeapi.Report{RunID: id, Started: r.started, End: r.end})
		}
	}
	slices.SortFunc(reports, func(a, b nodeapi.Report) int { return compareRuns(a.RunID, b.RunID) })
	return reports[:min(len(reports), nodeapi.MaxReports)]
}

// Logged takes the reply to a request that carried reports. It believes only what the newest orders
// show, since an instance that has been deposed, and never heard of a run, may still answer.
func (s *State) Logged(reports []nodeapi.Report, reply *nodeapi.Orders) {
	if s.Ordered(reply); s.orders == nil {
		return
	}
	for _, report := range reports {
		if r, order := s.runs[report.RunID], s.listed[report.RunID]; r != nil {
			r.startLogged = r.startLogged || report.Started && (order == nil || order.Started)
			r.endLogged = r.endLogged || report.End != nil && order == nil
		}
	}
}
