package cluster

import (
	"slices"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// namesake files an unfinished job under its owner and name, where a singleton finds those before it.
type namesake struct {
	uid  uint32
	name string
	job  *Job
}

// less sorts an entry without a job before all of that name.
func (a namesake) less(b namesake) bool {
	switch {
	case a.uid != b.uid:
		return a.uid < b.uid
	case a.name != b.name:
		return a.name < b.name
	case a.job == nil || b.job == nil:
		return b.job != nil
	}
	return a.job.rank().less(b.job.rank())
}

func (s *State) firstNamed(uid uint32, name string) (first *Job) {
	s.namesakes.Ascend(namesake{uid: uid, name: name}, func(entry namesake) bool {
		if entry.uid == uid && entry.name == name {
			first = entry.job
		}
		return false
	})
	return first
}

func (s *State) firstOfName(job *Job) bool { return s.firstNamed(job.Owner.UID, job.Spec.Name) == job }

// Singleton reports whether the job waits for all earlier ones of its owner and name.
func (j *Job) Singleton() bool {
	return slices.ContainsFunc(j.Waits, func(wait Wait) bool { return wait.Kind == api.Singleton })
}

// fileByName keeps a job's entry in step with its name and state. The first job of a name has to
// look again both when it becomes the first and when it stops being so.
func (s *State) fileByName(job *Job) {
	old, wanted := job.index.namedBy, job.Spec
	if job.State.Finished() {
		wanted = nil
	}
	if job.index.namedBy = wanted; old == wanted || old != nil && wanted != nil && old.Name == wanted.Name {
		return
	}
	if old != nil {
		s.namesakes.Delete(namesake{job.Owner.UID, old.Name, job})
		s.recheckSingleton(job.Owner.UID, old.Name)
	}
	if wanted != nil {
		s.recheckSingleton(job.Owner.UID, wanted.Name)
		s.namesakes.Set(namesake{job.Owner.UID, wanted.Name, job})
	}
}

func (s *State) recheckSingleton(uid uint32, name string) {
	if first := s.firstNamed(uid, name); first != nil && first.Singleton() {
		s.recheck(first)
	}
}
