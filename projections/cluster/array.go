package cluster

import (
	"iter"
	"slices"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/taskset"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// TaskID is the job id of the task with the given index.
func (a *Array) TaskID(index uint32) uint64 {
	if index == a.Shape.Max {
		return a.ID
	}
	return a.ID + 1 + uint64(a.indices.Rank(index))
}

// Room is how many more tasks the throttle lets start.
func (a *Array) Room() int {
	if a.Throttle == 0 {
		return a.Pending
	}
	return a.Throttle - a.Active
}

func (a *Array) finished() bool { return a.Pending+a.Active == 0 }

// single makes a record stand for one task from now on.
func (a *Array) single(job *Job) {
	if job.Tasks != nil {
		job.Tasks = nil
		a.groups = slices.DeleteFunc(a.groups, func(group *Job) bool { return group == job })
	}
}

func (a *Array) tally(job *Job, sign int) {
	switch {
	case job.State == "": // It is being submitted.
	case job.State == api.Pending:
		a.Pending += sign * job.Count()
	case job.Active():
		a.Active += sign
	case job.State == api.Completed:
		mark(&a.succeeded, job, sign)
	default:
		mark(&a.failed, job, sign)
	}
}

func mark(set *taskset.Set, job *Job, sign int) {
	switch {
	case job.Tasks == nil && sign > 0:
		set.Add(job.Task)
	case job.Tasks == nil:
		set.Remove(job.Task)
	case sign > 0:
		set.AddAll(job.Tasks)
	default:
		set.RemoveAll(job.Tasks)
	}
}

// Indices returns the tasks that an array's record stands for. The caller must not change the set.
func (j *Job) Indices() *taskset.Set {
	if j.Tasks == nil {
		return taskset.Of(j.Task)
	}
	return j.Tasks
}

func (s *State) makeArray(job *Job, spec *api.ArraySpec) bool {
	indices, err := taskset.Parse(spec.Tasks)
	if err != nil || indices.Len() == 0 {
		return false
	}
	job.Task, job.Tasks = indices.Max(), indices.Clone()
	job.Array = &Array{
		ID: job.ID, Throttle: spec.Throttle, indices: indices, groups: []*Job{job}, records: 1,
		Shape: nodeapi.ArrayShape{Count: uint32(indices.Len()), Min: indices.Min(), Max: indices.Max(), Step: indices.Step()},
	}
	s.arrays[job.ID] = job.Array
	return true
}

func (s *State) arrayThrottled(e *events.ArrayThrottled) {
	if array := s.arrays[e.Job]; array != nil {
		array.Throttle = e.Throttle
		for _, group := range array.groups {
			s.report(group)
		}
	}
}

func (s *State) arraySplit(e *events.ArraySplit) {
	job := s.Job(e.Job)
	if tasks, err := taskset.Parse(e.Tasks); err == nil && job != nil && job.Tasks != nil {
		s.split(job, tasks.Intersect(job.Tasks))
	}
}

// split gives some of a record's tasks a record of their own, unless they are none or all of them.
// The record that exists keeps its highest task, and with it its id.
func (s *State) split(job *Job, tasks *taskset.Set) {
	if tasks.Len() == 0 || tasks.Len() == job.Count() {
		return
	}
	array, other := job.Array, new(Job)
	*other = *job
	other.index, other.Waits = jobIndex{}, slices.Clone(job.Waits)
	chosen := other
	if other.Tasks = tasks; tasks.Contains(job.Task) {
		chosen, other.Tasks = job, job.Tasks.Without(tasks)
	}
	job.Tasks.RemoveAll(other.Tasks)
	other.Task = other.Tasks.Max()
	other.ID = array.TaskID(other.Task)
	array.groups = append(array.groups, other)
	array.records++
	if chosen.Count() == 1 {
		array.single(chosen)
	}
	s.jobs.Set(other.ID, other)
	s.watchDependencies(other)
	s.touch(other)
	s.touch(job)
}

// family yields every record of a job or an array.
func (s *State) family(id uint64) iter.Seq[*Job] {
	if array := s.arrays[id]; array != nil {
		return s.between(id, id+uint64(array.Shape.Count))
	}
	return s.between(id, id+1)
}

// recordOf returns the record that holds one task of an array, or nil.
func (s *State) recordOf(array *Array, index uint32) *Job {
	if !array.indices.Contains(index) {
		return nil
	}
	if job := s.Job(array.TaskID(index)); job != nil {
		return job
	}
	for _, group := range array.groups {
		if group.Tasks.Contains(index) {
			return group
		}
	}
	return nil
}

// AnyFailed reports whether a task has ended without completing.
func (a *Array) AnyFailed() bool { return a.failed.Len() > 0 }
