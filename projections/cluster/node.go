package cluster

import (
	"iter"
	"reflect"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// NotResponding is the reason of a node that went down by falling silent.
const NotResponding = "Not responding"

// InService reports whether the node may be given jobs.
func (n *Node) InService() bool { return n.answers() && !n.Down && !n.Drain && !n.Fail }

// Idle reports whether no job holds a share of the node.
func (n *Node) Idle() bool { return n.jobs.Len() == 0 }

// Jobs yields the jobs that hold a share of the node, in order of id.
func (n *Node) Jobs() iter.Seq[*Job] {
	return func(yield func(*Job) bool) {
		n.jobs.Scan(func(_ uint64, job *Job) bool { return yield(job) })
	}
}

// OpenRuns yields the jobs whose script is the node's to run, and has not ended.
func (n *Node) OpenRuns() iter.Seq[*Job] {
	return func(yield func(*Job) bool) {
		for job := range n.Jobs() {
			if job.Run.End == nil && !job.Scriptless() && job.Run.Shares[0].Node == n.Name && !yield(job) {
				return
			}
		}
	}
}

// CPUsIn is how many of the node's CPUs one partition's jobs hold.
func (n *Node) CPUsIn(partition string) (cpus int) {
	for job := range n.Jobs() {
		for _, share := range job.Run.Shares {
			if share.Node == n.Name && job.Run.Partition == partition && job.State != api.Suspended {
				cpus += share.CPUs
			}
		}
	}
	return cpus
}

// Node returns the node with the given name, or nil.
func (s *State) Node(name string) *Node {
	if index, found := s.Site.NodeIndex(name); found {
		return s.Nodes[index]
	}
	return nil
}

// Offered is all that a node has for jobs: nothing, if it is out of service.
func (s *State) Offered(index int) placement.Free {
	if !s.Nodes[index].InService() {
		return placement.Free{}
	}
	return s.Site.Capacity(index).Less(s.outOfService(index))
}

// Free is what a node has left for jobs.
func (s *State) Free(index int) placement.Free {
	node := s.Nodes[index]
	if !node.InService() {
		return placement.Free{}
	}
	return s.Offered(index).Less(node.Held)
}

func (s *State) reason(text string, by events.Actor) api.NodeReason {
	if by.IsZero() {
		by.User = "root"
	}
	return api.NodeReason{Text: text, User: by.User, UID: by.UID, Time: s.Now()}
}

func (s *State) nodeRegistered(e *events.NodeRegistered) {
	node := s.Node(e.Node)
	if node == nil {
		return
	}
	node.Machine, node.Lost, node.Dismissed = &e.Machine, false, false
	index, _ := s.Site.NodeIndex(e.Node)
	s.hardwareChanged = s.hardwareChanged || !reflect.DeepEqual(resolveGres(s.Config(), index, node.Machine), s.Site.Gres(index))
	if s.cameUp(node); node.LastBusy == 0 {
		node.LastBusy = s.Now()
	}
	if e.Returned {
		node.Down = false
	}
	if e.Fault != "" {
		node.Drain, node.Reason = true, s.reason(e.Fault, events.Actor{})
	}
	s.nodeChanged(node)
}

func (s *State) nodeLost(e *events.NodeLost) {
	node := s.Node(e.Node)
	if node == nil || node.Power.Stage != events.On {
		return
	}
	if node.Lost, node.Down = true, true; node.Reason.Text == "" {
		node.Reason = s.reason(NotResponding, events.Actor{})
	}
	s.nodeChanged(node)
}

func (s *State) nodeFaulted(e *events.NodeFaulted) {
	if node := s.Node(e.Node); node != nil {
		s.orderNode(node, events.Drain, s.reason(e.Cause, events.Actor{}))
	}
}

func (s *State) nodesOrdered(e *events.NodesOrdered) {
	for _, name := range e.Nodes {
		if node := s.Node(name); node != nil {
			s.orderNode(node, e.Order, s.reason(e.Reason, e.By))
		}
	}
}

func (s *State) orderNode(node *Node, order events.NodeOrder, reason api.NodeReason) {
	switch order {
	case events.Drain:
		node.Drain, node.Fail = true, false
	case events.Fail:
		node.Drain, node.Fail = false, true
	case events.Undrain:
		node.Drain = false
	case events.Down:
		node.Down, node.Dismissed = true, node.Lost
	case events.Resume:
		node.Down, node.Drain, node.Fail, node.FailedGPUs = false, false, false, nil
	case events.PowerUp:
		node.Power.Asked, node.Power.Leaving = false, false
		s.powerUp(node)
	case events.PowerDown, events.PowerDownSoon:
		if stage := node.Power.Stage; stage == events.On || stage == events.PoweringUp {
			node.Power.Asked, node.Power.Leaving = true, order == events.PowerDownSoon
		}
	case events.Explain:
	}
	if reason.Text != "" {
		node.Reason = reason
	}
	s.nodeChanged(node)
}

func (s *State) nodeChanged(node *Node) {
	if !node.Down && !node.Drain && !node.Fail {
		node.Reason = api.NodeReason{}
	}
	for job := range node.Jobs() {
		s.recheck(job)
	}
	s.changes.Nodes = append(s.changes.Nodes, node)
}
