package cluster

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/btree"

	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/internal/policy"
)

// Queue holds the jobs that may start in one partition, and in one reservation or none, as soon as there is room.
//
// They stand in lanes. The jobs of a lane have the same limits and fair share and grow older together,
// so neither time nor usage changes their order: a new ranking moves lanes and not jobs, and a limit
// that is used up lets a pass skip a whole lane.
type Queue struct {
	Partition   *placement.Partition
	Reservation string
	lanes       map[laneKey]*lane
	// Lanes that gain with age keep their order among themselves, and so do the others.
	ageing, steady *btree.BTreeG[*lane]
	length         int
}

// pace is what adds to a job's steady priority.
type pace uint8

const (
	// fixed jobs get nothing.
	fixed pace = iota
	// ageing jobs get fair share, and gain with age.
	ageing
	// aged jobs get fair share, and have all that age can give.
	aged
)

type laneKey struct {
	policy.Key
	pace pace
}

type lane struct {
	laneKey
	member  *policy.Member
	queue   *Queue
	entries *btree.BTreeG[entry]
	// The lane is filed in its queue under these three.
	depth     int
	head      entry
	fairShare float64
}

type entry struct {
	job *Job
	// key is the job's priority, less what all of its lane have alike.
	key float64
}

func (a entry) less(b entry) bool {
	return a.key > b.key || a.key == b.key && a.job.rank().less(b.job.rank())
}

func (l *lane) less(other *lane) bool {
	if l.depth != other.depth {
		return l.depth > other.depth
	}
	return entry{l.head.job, l.head.key + l.fairShare}.less(entry{other.head.job, other.head.key + other.fairShare})
}

// place is a job's entry in one queue. Most jobs have one, for which a list takes less room than a slice.
type place struct {
	lane *lane
	key  float64
	next *place
}

// queue finds or makes one. They are kept in order, so that equal states have equal lists.
func (s *State) queue(partition *placement.Partition, reservation string) *Queue {
	wanted := &Queue{Partition: partition, Reservation: reservation}
	i, found := slices.BinarySearchFunc(s.queues, wanted, compareQueues)
	if !found {
		s.queues = slices.Insert(s.queues, i, &Queue{
			Partition: partition, Reservation: reservation, lanes: map[laneKey]*lane{}, ageing: newTree((*lane).less), steady: newTree((*lane).less),
		})
	}
	return s.queues[i]
}

func compareQueues(a, b *Queue) int {
	return cmp.Or(strings.Compare(a.Reservation, b.Reservation), strings.Compare(a.Partition.Name, b.Partition.Name))
}

func (s *State) fileInQueues(job *Job, runnable bool, wake *earliest) {
	old := job.index.places
	job.index.places = nil
	for p := old; p != nil; p = p.next {
		p.lane.entries.Delete(entry{job, p.key})
		p.lane.queue.length--
	}
	for _, name := range job.Spec.Partitions {
		if partition := s.Site.Partition(name); runnable && partition != nil {
			if member := s.ledger.Enrol(job.keyIn(name)); barrier(job, member, partition) == "" {
				s.enqueue(job, s.queue(partition, job.Spec.Reservation), member, wake)
			}
		}
	}
	for p := old; p != nil; p = p.next {
		s.refile(p.lane)
	}
	for p := job.index.places; p != nil; p = p.next {
		s.refile(p.lane)
	}
}

// barrier is why a job cannot start in a partition whatever other jobs do, or "".
func barrier(job *Job, member *policy.Member, partition *placement.Partition) string {
	if reason := partition.Blocks(job.Spec.Terms); reason != "" {
		return reason
	}
	if member.Fault == "" && member.Limited() {
		if breach := member.CheckJob(LeastDemand(job, member, partition)); breach != nil {
			return breach.Reason
		}
	}
	return member.Fault
}

func (s *State) enqueue(job *Job, queue *Queue, member *policy.Member, wake *earliest) {
	key, pace := s.queueKey(job, member, queue.Partition, wake)
	l := queue.lanes[laneKey{member.Key, pace}]
	if l == nil {
		l = &lane{laneKey: laneKey{member.Key, pace}, member: member, queue: queue, entries: newTree(entry.less)}
		queue.lanes[l.laneKey] = l
		member.Pins++
	}
	if _, twice := l.entries.Set(entry{job, key}); !twice {
		queue.length++
		end := &job.index.places
		for *end != nil {
			end = &(*end).next
		}
		*end = &place{lane: l, key: key}
	}
}

// refile moves a lane to where its head and its fair share now put it, or drops it if it is empty.
func (s *State) refile(l *lane) {
	head, _ := l.entries.Min()
	fairShare := 0.0
	if l.pace != fixed {
		fairShare = policy.Weigh(s.Config().Priority.WeightFairShare, l.member.FairShare())
	}
	depth := l.member.Preemption.Depth
	if head == l.head && fairShare == l.fairShare && depth == l.depth {
		return
	}
	if l.head.job != nil {
		l.tree().Delete(l)
	}
	if l.head, l.fairShare, l.depth = head, fairShare, depth; head.job != nil {
		l.tree().Set(l)
	} else {
		delete(l.queue.lanes, l.laneKey)
		l.member.Pins--
	}
	if len(l.queue.lanes) == 0 {
		s.queues = slices.DeleteFunc(s.queues, func(q *Queue) bool { return q == l.queue })
	}
}

func (l *lane) tree() *btree.BTreeG[*lane] {
	if l.pace == ageing {
		return l.queue.ageing
	}
	return l.queue.steady
}

// QueueLength counts the turns in all queues.
func (s *State) QueueLength() (length int) {
	for _, queue := range s.queues {
		length += queue.length
	}
	return length
}

// Queued reports whether the job could start now if there were room.
func (j *Job) Queued() bool { return j.index.places != nil }

// Partitions lists those in which the job could start now if there were room.
func (j *Job) Partitions() (partitions []*placement.Partition) {
	for p := j.index.places; p != nil; p = p.next {
		partitions = append(partitions, p.lane.queue.Partition)
	}
	return partitions
}
