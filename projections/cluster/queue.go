package cluster

import (
	"iter"
	"slices"

	"github.com/tidwall/btree"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/placement"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Queue holds the jobs that may start in one partition as soon as there is room, best first.
type Queue struct {
	Partition *placement.Partition
	entries   *btree.BTreeG[Queued]
}

// Queued is a job's turn in one partition.
type Queued struct {
	Job      *Job
	Queue    *Queue
	priority int64
}

func (a Queued) less(b Queued) bool {
	switch {
	case a.Queue.Partition.PriorityTier != b.Queue.Partition.PriorityTier:
		return a.Queue.Partition.PriorityTier > b.Queue.Partition.PriorityTier
	case a.priority != b.priority:
		return a.priority > b.priority
	case a.Job != b.Job:
		return a.Job.rank().less(b.Job.rank())
	}
	asked := a.Job.Spec.Partitions
	return slices.Index(asked, a.Queue.Partition.Name) < slices.Index(asked, b.Queue.Partition.Name)
}

// place is a job's entry in one queue.
type place struct {
	queue    *Queue
	priority int64
}

func (s *State) makeQueues() {
	s.queues = nil
	for _, partition := range s.Site.Partitions {
		s.queues = append(s.queues, &Queue{Partition: partition, entries: newTree(Queued.less)})
	}
}

func (s *State) queue(partition string) *Queue {
	for _, queue := range s.queues {
		if queue.Partition.Name == partition {
			return queue
		}
	}
	return nil
}

func (s *State) fileInQueues(job *Job, runnable bool) {
	for _, old := range job.index.places {
		old.queue.entries.Delete(Queued{job, old.queue, old.priority})
	}
	job.index.places = nil
	if !runnable {
		return
	}
	for _, name := range job.Spec.Partitions {
		if queue := s.queue(name); queue != nil && queue.Partition.Blocks(job.Spec) == "" {
			priority := s.priorityIn(job, &queue.Partition.Partition)
			queue.entries.Set(Queued{job, queue, priority})
			job.index.places = append(job.index.places, place{queue, priority})
		}
	}
}

// QueueLength counts the turns in all queues.
func (s *State) QueueLength() (length int) {
	for _, queue := range s.queues {
		length += queue.entries.Len()
	}
	return length
}

// Turns yields the entries of all queues, best first. A queue is left as soon as closed says so.
func (s *State) Turns(closed func(*Queue) bool) iter.Seq[Queued] {
	return func(yield func(Queued) bool) {
		var heads []*btree.IterG[Queued]
		for _, queue := range s.queues {
			if queue.entries.Len() > 0 {
				head := queue.entries.Iter()
				head.First()
				heads = append(heads, &head)
			}
		}
		for len(heads) > 0 {
			best := 0
			for i, head := range heads {
				if head.Item().less(heads[best].Item()) {
					best = i
				}
			}
			turn := heads[best].Item()
			open := !closed(turn.Queue)
			if open && !yield(turn) {
				return
			}
			if !open || !heads[best].Next() {
				heads = slices.Delete(heads, best, best+1)
			}
		}
	}
}

// Queued reports whether the job could start now if there were room.
func (j *Job) Queued() bool { return len(j.index.places) > 0 }

// Partitions lists those in which the job could start now if there were room.
func (j *Job) Partitions() []*placement.Partition {
	partitions := make([]*placement.Partition, len(j.index.places))
	for i, place := range j.index.places {
		partitions[i] = place.queue.Partition
	}
	return partitions
}

// fifoBase is the priority of the first job under priority/basic, as in Slurm.
const fifoBase = 4294901759

// priorityIn may be below 1, so that --nice orders jobs even where no weight is configured.
func (s *State) priorityIn(job *Job, partition *api.Partition) int64 {
	config := s.Config()
	if job.Spec.Priority != 0 {
		return job.Spec.Priority
	}
	if !config.Priority.Multifactor {
		return fifoBase - int64(job.Family()-min(job.Family(), config.FirstJobID)) - int64(job.Spec.Nice)
	}
	highest := 1
	for i := range config.Partitions {
		highest = max(highest, config.Partitions[i].PriorityJobFactor)
	}
	return config.Priority.WeightPartition*int64(partition.PriorityJobFactor)/int64(highest) - int64(job.Spec.Nice)
}

// Priority is the job's priority as people see it: 0 while held, and otherwise at least 1.
func (s *State) Priority(job *Job) int64 {
	if job.Hold != events.NotHeld {
		return 0
	}
	priority := int64(1)
	for _, name := range job.Spec.Partitions {
		if partition := s.Site.Partition(name); partition != nil {
			priority = max(priority, s.priorityIn(job, &partition.Partition))
		}
	}
	return priority
}
