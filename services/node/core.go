package node

import (
	"cmp"
	"fmt"
	"reflect"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/writer"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// Core turns agents' reports, and their silence, into facts. It reads no clock and does no I/O.
type Core struct {
	// silent counts the seconds since each node was heard. A new instance starts them all afresh.
	silent map[string]int
	// absent counts the seconds for which nobody has listened on each client's subject.
	absent map[string]int
	// waiting are the requests for steps that do not fit yet, oldest first.
	waiting []*Ask
	// idle is what each node last said of idle GPUs.
	idle map[string][]nodeapi.Idleness
	// joined counts the nodes that one round has made.
	joinedIn           *writer.Round
	joined             int
	resumed, suspended pace
}

// NewCore returns a core that has just heard every node.
func NewCore() *Core { return &Core{silent: map[string]int{}, idle: map[string][]nodeapi.Idleness{}} }

// Sync is one agent's request.
type Sync struct {
	Node string
	nodeapi.SyncRequest
	writer.Responder
}

// Hear logs what is new in an agent's request. It returns the refusal for a node that is not configured and cannot join.
func (c *Core) Hear(state *cluster.State, round *writer.Round, sync *Sync) error {
	node := state.Node(sync.Node)
	if node == nil {
		return c.join(state, round, sync)
	}
	delete(c.silent, node.Name)
	if machine := sync.Machine; machine != nil && (awaited(node) || !reflect.DeepEqual(node.Machine, machine)) {
		round.Add(register(state, node, machine))
	}
	hearDevices(state, round, node, sync.Devices)
	hearSiteScripts(state, round, node.Name, sync.Scripts)
	c.hearIdle(state, round, node.Name, sync.Idle)
	for _, report := range sync.Reports {
		if end := report.End; end != nil {
			end.Failure = clip(end.Failure, maxFailureBytes)
		}
		if _, isStep := report.RunID.Step(); isStep {
			hearStep(state, round, node.Name, report)
		} else {
			hearScript(state, round, node.Name, report)
		}
	}
	return nil
}

// awaited reports whether the node's agent should register, even if it has before.
func awaited(node *cluster.Node) bool {
	return node.Machine == nil || node.Lost || node.Power.Stage == events.PoweringUp
}

func hearScript(state *cluster.State, round *writer.Round, node string, report nodeapi.Report) {
	job := runOn(state, node, report.RunID)
	if job == nil {
		return
	}
	if report.Started && !job.Run.Started {
		round.Add(&events.RunStarted{Run: report.RunID})
	}
	if report.End != nil {
		round.Add(&events.RunEnded{Run: report.RunID, End: *report.End})
	}
}

func hearStep(state *cluster.State, round *writer.Round, node string, report nodeapi.Report) {
	open, found := state.OpenStep(report.RunID)
	switch {
	case !found || open.Step.On(node) >= cluster.Ended:
	case report.End != nil:
		round.Add(&events.StepEnded{Step: report.RunID, Node: node, End: *report.End})
	case report.Started && open.Step.On(node) == cluster.Ordered:
		round.Add(&events.StepStarted{Step: report.RunID, Node: node})
	}
}

// maxFailureBytes keeps a full request's reports within one frame.
const maxFailureBytes = 1024

func clip(text string, maxBytes int) string { return text[:min(len(text), maxBytes)] }

// runOn returns the job of an open run, if the run is the node's own.
func runOn(state *cluster.State, node string, run nodeapi.RunID) *cluster.Job {
	if job := state.OpenRun(run); job != nil && !job.Scriptless() && job.Run.Shares[0].Node == node {
		return job
	}
	return nil
}

func register(state *cluster.State, node *cluster.Node, machine *api.Machine) *events.NodeRegistered {
	config := state.Config()
	index, _ := state.Site.NodeIndex(node.Name)
	event := &events.NodeRegistered{Node: node.Name, Machine: *machine}
	if !config.ConfigOverrides {
		event.Fault = shortfall(&config.Nodes[index], machine)
	}
	event.Fault = cmp.Or(event.Fault, gpuMismatch(state, index, machine))
	// A node that was given up while drained has the drain's reason, and stays drained on its return.
	fellSilent := node.Lost && (node.Reason.Text == cluster.NotResponding || node.Drain)
	event.Returned = node.Down && (config.ReturnToService == 2 && node.Machine != nil || config.ReturnToService == 1 && fellSilent)
	return event
}

// shortfall says how a machine is smaller than its configuration, or "".
func shortfall(config *api.NodeConfig, machine *api.Machine) string {
	switch {
	case machine.CPUs < config.CPUs:
		return fmt.Sprintf("Low CPUs (reported:%d < configured:%d)", machine.CPUs, config.CPUs)
	case machine.Mem < config.RealMemory:
		return fmt.Sprintf("Low RealMemory (reported:%d < configured:%d)", machine.Mem, config.RealMemory)
	case machine.TmpDisk < config.TmpDisk:
		return fmt.Sprintf("Low TmpDisk (reported:%d < configured:%d)", machine.TmpDisk, config.TmpDisk)
	}
	return ""
}

// Tick notes that a second has passed in which agents could have been heard. Counting such seconds,
// and not reading a clock, keeps a pause of this service from being blamed on the nodes.
func (c *Core) Tick(state *cluster.State, round *writer.Round) {
	timeout := state.Config().SlurmdTimeout
	for _, node := range state.Nodes {
		if node.Machine == nil || node.Lost || node.Power.Stage != events.On || timeout == 0 {
			continue
		}
		if c.silent[node.Name]++; c.silent[node.Name] > timeout {
			round.Add(&events.NodeLost{Node: node.Name})
		}
	}
}

// GiveUp ends the runs and steps of a lost node, including any whose allocation crossed its loss.
// What a full round has no room for is left for the next.
func GiveUp(state *cluster.State, node *cluster.Node, round *writer.Round) {
	if !givenUp(state, node) || round.Full() {
		return
	}
	for job := range node.OpenRuns() {
		round.Add(&events.RunEnded{Run: job.RunID(), End: nodeapi.RunEnd{Lost: true}})
	}
	for job := range node.Jobs() {
		for id := range job.ScriptsDue(node.Name) {
			round.Add(&events.ScriptEnded{ID: id, Node: node.Name, Lost: true})
		}
	}
	for open := range node.OpenSteps() {
		if round.Full() {
			return
		}
		round.Add(&events.StepEnded{Step: open.ID(), Node: node.Name, End: nodeapi.RunEnd{Lost: true}})
	}
}

func givenUp(state *cluster.State, node *cluster.Node) bool {
	return node.Lost && (node.Dismissed || !state.Config().Scheduler.RequeueNeedsProof)
}
