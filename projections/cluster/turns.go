package cluster

import (
	"container/heap"
	"iter"
	"slices"

	"github.com/tidwall/btree"

	"github.com/sluice-hpc/sluice/internal/policy"
)

// Turn is a job's turn in one partition. It is valid until the next one is yielded.
type Turn struct {
	Job    *Job
	Queue  *Queue
	Member *policy.Member
	// Depth is how many turns of the same lane came before.
	Depth int

	lane     *lane
	key      float64
	priority float64
	skipped  bool
}

// SkipLane leaves out the later jobs that are under the same limits.
func (t *Turn) SkipLane() { t.skipped = true }

// Breach is the limit that the job would pass by starting with the least that it needs, or nil.
func (t *Turn) Breach(now int64, tentative policy.Tentative) *policy.Breach {
	if !t.Member.Limited() {
		return nil
	}
	return t.Member.CheckStart(LeastDemand(t.Job, t.Member, t.Queue.Partition), now, tentative)
}

func (t *Turn) before(other *Turn) bool {
	switch a, b := t.Queue.Partition, other.Queue.Partition; {
	case t.lane.depth != other.lane.depth:
		return t.lane.depth > other.lane.depth
	case (t.Queue.Reservation == "") != (other.Queue.Reservation == ""):
		return t.Queue.Reservation != ""
	case a.PriorityTier != b.PriorityTier:
		return a.PriorityTier > b.PriorityTier
	case t.priority != other.priority:
		return t.priority > other.priority
	case t.Job != other.Job:
		return t.Job.rank().less(other.Job.rank())
	default:
		return slices.Index(t.Job.Spec.Partitions, a.Name) < slices.Index(t.Job.Spec.Partitions, b.Name)
	}
}

// Turns yields the entries of all queues, best first. A queue is left as soon as closed says so. Its
// cost depends on the turns that are taken, and not on those that are left.
func (s *State) Turns(closed func(*Queue) bool) iter.Seq[*Turn] {
	return func(yield func(*Turn) bool) {
		m := merge{age: s.agePriority(s.Now())}
		for _, queue := range s.queues {
			for _, lanes := range [...]*btree.BTreeG[*lane]{queue.ageing, queue.steady} {
				if first, found := lanes.Min(); found {
					m.offer(first, first.head, 0)
				}
			}
		}
		for m.Len() > 0 {
			turn := heap.Pop(&m).(*Turn)
			if closed(turn.Queue) {
				continue
			}
			if !yield(turn) {
				return
			}
			if next, found := following(turn.lane.entries, entry{turn.Job, turn.key}); found && !turn.skipped {
				m.offer(turn.lane, next, turn.Depth+1)
			}
			if turn.Depth > 0 {
				continue
			}
			if next, found := following(turn.lane.tree(), turn.lane); found {
				m.offer(next, next.head, 0)
			}
		}
	}
}

// following returns the item after one that is in the tree.
func following[T comparable](tree *btree.BTreeG[T], item T) (next T, found bool) {
	tree.Ascend(item, func(other T) bool {
		next, found = other, other != item
		return !found
	})
	return next, found
}

// merge is a heap of each opened lane's next turn, and of the heads of the next lanes to open.
type merge struct {
	turns []*Turn
	age   float64
}

func (m *merge) offer(l *lane, e entry, depth int) {
	turn := &Turn{Job: e.job, Queue: l.queue, Member: l.member, Depth: depth, lane: l, key: e.key, priority: e.key + l.fairShare}
	if l.pace == ageing {
		turn.priority += m.age
	}
	heap.Push(m, turn)
}

func (m *merge) Len() int           { return len(m.turns) }
func (m *merge) Less(i, j int) bool { return m.turns[i].before(m.turns[j]) }
func (m *merge) Swap(i, j int)      { m.turns[i], m.turns[j] = m.turns[j], m.turns[i] }
func (m *merge) Push(turn any)      { m.turns = append(m.turns, turn.(*Turn)) }

func (m *merge) Pop() any {
	last := m.turns[len(m.turns)-1]
	m.turns = m.turns[:len(m.turns)-1]
	return last
}
