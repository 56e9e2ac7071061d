package cluster

import (
	"slices"
	"time"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/gres"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// resumeTimedOut is the reason of a node that did not come up.
const resumeTimedOut = "ResumeTimeout reached"

// answers reports whether the node is up, or can be brought up for a job.
func (n *Node) answers() bool {
	switch p := &n.Power; {
	case p.Leaving:
		return false
	case p.Stage == events.On:
		return n.Machine != nil && !n.Lost
	default:
		return n.wakes && (p.Stage == events.PoweringUp || p.Stage == events.PoweredDown && !p.Capped)
	}
}

func (s *State) setPower(node *Node, stage events.Power, owed events.PowerProgram) {
	index, _ := s.Site.NodeIndex(node.Name)
	p := &node.Power
	*p = NodePower{Stage: stage, Since: s.Now(), Owed: owed, Capped: p.Capped, Spent: s.Spent(index, s.Now()), SpentAt: s.Now()}
	s.nodeChanged(node)
}

// Spent is what a node has cost in the calendar month, in UTC, up to a moment. It costs money unless it is powered down.
func (s *State) Spent(index int, now int64) (amount float64) {
	p := &s.Nodes[index].Power
	year, month, _ := time.Unix(now, 0).UTC().Date()
	first := time.Date(year, month, 1, 0, 0, 0, 0, time.UTC).Unix()
	if p.SpentAt >= first {
		amount = p.Spent
	}
	if p.Stage != events.PoweredDown {
		amount += float64(s.Config().Nodes[index].Price*float64(max(now-max(p.SpentAt, first), 0))) / 3600
	}
	return amount
}

// hourlyCost charges a job for its part of each node: of the CPUs or of the GPUs, whichever is larger.
func (s *State) hourlyCost(shares []api.Share) (cost float64) {
	for _, share := range shares {
		index, known := s.Site.NodeIndex(share.Node)
		if !known || s.Config().Nodes[index].Price == 0 {
			continue
		}
		capacity := s.Site.Capacity(index)
		part := max(float64(share.CPUs)/float64(max(capacity.CPUs, 1)), float64(gres.Count(share.Gres, api.GPU))/float64(max(capacity.GPUs, 1)))
		cost += float64(s.Config().Nodes[index].Price * part)
	}
	return cost
}

func (s *State) powerUp(node *Node) {
	if node.wakes && node.Power.Stage == events.PoweredDown {
		s.setPower(node, events.PoweringUp, events.ResumeProgram)
	}
}

// cameUp leaves ResumeProgram owed, since an agent that outlived SuspendProgram registers before it has run.
func (s *State) cameUp(node *Node) {
	if p := node.Power; p.Stage == events.PoweredDown || p.Stage == events.PoweringUp {
		s.setPower(node, events.On, p.Owed)
		node.LastBusy, node.Power.Asked, node.Power.Leaving = s.Now(), p.Asked, p.Leaving
	}
}

func (s *State) nodesPowered(e *events.NodesPowered) {
	for _, name := range e.Nodes {
		switch node := s.Node(name); {
		case node == nil:
		case e.TimedOut && node.Power.Stage == events.PoweringUp:
			reason, program := resumeTimedOut, events.SuspendProgram
			if node.Power.Failure != "" {
				reason += ": " + node.Power.Failure
			}
			if s.Config().Power.ResumeFailProgram != "" {
				program = events.ResumeFailProgram
			}
			node.Down, node.Lost, node.Reason = true, false, s.reason(reason, events.Actor{})
			s.setPower(node, events.PoweringDown, program)
		case e.TimedOut:
		case e.Power == events.PoweringDown && node.Power.Stage == events.On && node.Idle():
			node.Lost = false
			s.setPower(node, events.PoweringDown, events.SuspendProgram)
		case e.Power == events.PoweredDown && node.Power.Stage == events.PoweringDown:
			s.setPower(node, events.PoweredDown, "")
		}
	}
}

// powerProgramEnded leaves a program that failed to power a node down owed, or the node could go on costing money.
func (s *State) powerProgramEnded(e *events.PowerProgramEnded) {
	for _, name := range e.Nodes {
		node := s.Node(name)
		if node == nil || node.Power.Owed != e.Program {
			continue
		}
		p := &node.Power
		if p.Since, p.Failure = s.Now(), ""; e.Failure != nil {
			p.Failure = e.Failure.Error()
		}
		if e.Failure == nil || e.Program == events.ResumeProgram {
			p.Owed = ""
		}
	}
}

func (s *State) nodesCapped(e *events.NodesCapped) {
	for _, name := range e.Nodes {
		if node := s.Node(name); node != nil {
			node.Power.Capped = e.Capped
		}
	}
}

// boot powers up a booting job's nodes, and starts its time once they are all up.
func (s *State) boot(job *Job) {
	if !job.Active() || !job.Run.Booting {
		return
	}
	for _, share := range job.Run.Shares {
		if node := s.Node(share.Node); node != nil && !node.Down {
			s.powerUp(node)
		}
	}
	if !s.needsBoot(job.Run.Shares) {
		job.Run.Booting, job.Run.StartTime = false, s.Now()
		s.report(job)
		s.readied(job)
	}
}

func (s *State) needsBoot(shares []api.Share) bool {
	return slices.ContainsFunc(shares, func(share api.Share) bool {
		node := s.Node(share.Node)
		return node != nil && node.Power.Stage != events.On
	})
}
