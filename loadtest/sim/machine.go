package main

import (
	"slices"
	"syscall"

	"github.com/sluice-hpc/sluice/agent/keeper"
	"github.com/sluice-hpc/sluice/agent/reconcile"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// machine is a compute node: the agent's disk, and a stand-in for the keeper and its scripts.
type machine struct {
	*world
	node    *api.NodeConfig
	agent   *agent
	journal []reconcile.Record
	// kept is what the keeper has.
	kept keeper.Status
}

func (m *machine) ended(id keeper.ID) int {
	return slices.IndexFunc(m.kept.Ended, func(outcome keeper.Outcome) bool { return outcome.ID == id })
}

// obey ignores a command that is repeated, as the keeper does.
func (m *machine) obey(command keeper.Command) {
	id := command.ID
	running, ended := slices.Contains(m.kept.Running, id), m.ended(id)
	switch {
	case command.Forget && ended >= 0:
		m.kept.Ended = slices.Delete(m.kept.Ended, ended, ended+1)
	case command.Start != nil && !running && ended < 0:
		m.start(id, m.referee.jobs[command.Start.Script].script)
	case command.Stop != nil && running:
		end := nodeapi.RunEnd{Stopped: true, Exit: api.Exit{Signal: int(syscall.SIGTERM)}}
		m.after(m.upTo(seconds(command.Stop.KillWait)), func() { m.end(id, end) })
	}
}

func (m *machine) start(id keeper.ID, s script) {
	m.referee.scriptStarted(id.RunID(), m.node.Name)
	m.kept.Running = append(m.kept.Running, id)
	m.after(s.least+m.upTo(s.spread), func() { m.end(id, nodeapi.RunEnd{Exit: api.Exit{Code: s.code}}) })
}

func (m *machine) end(id keeper.ID, end nodeapi.RunEnd) {
	at := slices.Index(m.kept.Running, id)
	if at < 0 {
		return
	}
	end.Time = m.now().Unix()
	m.referee.scriptEnded(id.RunID(), end)
	outcome, a := keeper.Outcome{ID: id, End: end}, m.agent
	m.kept.Running, m.kept.Ended = slices.Delete(m.kept.Running, at, at+1), append(m.kept.Ended, outcome)
	a.later(0, func() { a.state.Ended([]keeper.Outcome{outcome}) })
}

// killKeeper ends the running scripts with it. The agent starts another, in a new epoch.
func (m *machine) killKeeper() {
	m.kept.Epoch, m.kept.Running = m.kept.Epoch+1, nil
	m.agent.later(0, m.agent.attach)
}

// cutPower also loses the latest outcomes, which the keeper syncs late.
func (m *machine) cutPower() {
	m.killKeeper()
	m.kept.Ended = m.kept.Ended[:m.IntN(len(m.kept.Ended)+1)]
}
