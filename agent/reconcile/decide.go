package reconcile

import (
	"slices"
	"time"

	"github.com/sluice-hpc/sluice/agent/keeper"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// Actions are what the shell must do before it calls the State again.
type Actions struct {
	// Record must be on the disk before any command is sent or any report is made.
	Record   *Record
	Commands []keeper.Command
	// Prepare lists runs to get ready. Each is answered, at any later time, with Prepared.
	Prepare []nodeapi.Order
}

// round gathers the actions of one call to Decide.
type round struct {
	*State
	now     time.Time
	record  Record
	actions Actions
}

// Decide brings the node in line with its orders. Forgetting a run takes a write to the journal, so
// it waits for one that is needed anyway, or for a call with tidy set.
func (s *State) Decide(now time.Time, tidy bool) Actions {
	if s.orders == nil {
		return Actions{}
	}
	d := round{State: s, now: now, record: Record{Sequence: s.sequence}}
	for i := range s.orders.Runs {
		d.follow(&s.orders.Runs[i])
	}
	d.dropUnlisted(tidy || len(d.record.Claims) > 0)
	if len(d.record.Claims)+len(d.record.Forgotten) > 0 {
		d.actions.Record = &d.record
	}
	return d.actions
}

func (d *round) follow(order *nodeapi.Order) {
	if d.runs[order.RunID] == nil {
		d.takeOn(order)
	}
	r := d.runs[order.RunID]
	if r == nil || r.end != nil {
		return
	}
	for i := range order.Signals {
		if signal := &order.Signals[i]; signal.Serial > r.signalsSent {
			r.signalsSent = signal.Serial
			d.command(order.RunID, keeper.Command{Signal: signal})
		}
	}
	if order.Stop != "" {
		d.stop(r, order.Stop)
	}
}

// takeOn moves a run that the node has not claimed towards its start, or ends it.
func (d *round) takeOn(order *nodeapi.Order) {
	id := order.RunID
	prepared, asked := d.preparing[id]
	scriptEpoch, underScript := d.epochOfScript(id)
	switch {
	case order.Started, underScript && scriptEpoch != d.epoch:
		d.claim(Claim{RunID: id, End: &nodeapi.RunEnd{Time: d.now.Unix(), Lost: true}})
	case order.Stop != "":
		d.claim(Claim{RunID: id, End: &nodeapi.RunEnd{Time: d.now.Unix(), Stopped: true}})
	case !asked && order.Launch != nil:
		d.preparing[id] = nil
		d.actions.Prepare = append(d.actions.Prepare, *order)
	case prepared == nil:
	case prepared.Spec == nil:
		exit := api.Exit{Signal: keeper.LaunchFailureSignal}
		d.claim(Claim{RunID: id, End: &nodeapi.RunEnd{Time: d.now.Unix(), Exit: exit, Failure: prepared.Failure}})
	default:
		if step := prepared.Spec.Step; step != nil {
			step.KillWait = d.orders.KillWait
		}
		if claim := (Claim{RunID: id, Epoch: d.epoch}); underScript {
			d.hold(claim)
		} else {
			d.claim(claim)
		}
		d.command(id, keeper.Command{Start: prepared.Spec})
	}
}

// epochOfScript is that of the keeper that had the script of a step's job, if one on this node had.
// Such a step needs no claim on the disk: while that keeper lives it remembers the step, and after
// it the script's claim ends every step of the job as lost.
func (d *round) epochOfScript(id nodeapi.RunID) (epoch uint64, found bool) {
	if script := d.runs[id.Attempt()]; script != nil && script.claim.End == nil {
		return script.claim.Epoch, true
	}
	return 0, false
}

func (d *round) claim(claim Claim) {
	d.hold(claim)
	d.record.Claims = append(d.record.Claims, claim)
}

func (d *round) hold(claim Claim) {
	delete(d.preparing, claim.RunID)
	d.runs[claim.RunID] = &run{claim: claim, started: claim.End == nil, end: claim.End}
}

// dropUnlisted stops the runs that the cluster has given up on, and may forget those that are over.
func (d *round) dropUnlisted(forget bool) {
	var unlisted []nodeapi.RunID
	for id, r := range d.runs {
		if d.listed[id] == nil && (r.end == nil || forget && r.endLogged) {
			unlisted = append(unlisted, id)
		}
	}
	slices.SortFunc(unlisted, compareRuns)
	for _, id := range unlisted {
		if r := d.runs[id]; r.end == nil {
			d.stop(r, nodeapi.StopNodeFailure)
			continue
		}
		delete(d.runs, id)
		d.record.Forgotten = append(d.record.Forgotten, id)
		d.command(id, keeper.Command{Forget: true})
	}
}

func (d *round) stop(r *run, cause nodeapi.StopCause) {
	if r.stopSent {
		return
	}
	r.stopSent = true
	d.command(r.claim.RunID, keeper.Command{Stop: &keeper.Stop{
		Notice:   keeper.CancelNotice(keeper.IDOf(r.claim.RunID), d.node, d.now, dueTo(cause)),
		KillWait: d.orders.KillWait, ClientLost: cause == nodeapi.StopClientLost,
	}})
}

func dueTo(cause nodeapi.StopCause) string {
	switch cause {
	case nodeapi.StopTimeLimit:
		return " DUE TO TIME LIMIT"
	case nodeapi.StopRequeue:
		return " DUE TO JOB REQUEUE"
	case nodeapi.StopPreempt:
		return " DUE TO PREEMPTION"
	case nodeapi.StopNodeFailure:
		return " DUE TO NODE FAILURE"
	default:
		return ""
	}
}

func (d *round) command(id nodeapi.RunID, command keeper.Command) {
	command.ID = keeper.IDOf(id)
	d.actions.Commands = append(d.actions.Commands, command)
}
