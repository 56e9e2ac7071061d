package cluster

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// namesake files an unfinished job under its owner and name, where a singleton finds those before it.
// A hash stands for the two, since it takes a third of the room and compares without a look at the job.
type namesake struct {
	hash uint64
	job  *Job
}

func nameHash(uid uint32, name string) uint64 {
	sum := sha256.Sum256(append(binary.BigEndian.AppendUint32(make([]byte, 0, 64), uid), name...))
	return binary.BigEndian.Uint64(sum[:])
}

// less sorts an entry without a job before all with that hash.
func (a namesake) less(b namesake) bool {
	switch {
	case a.hash != b.hash:
		return a.hash < b.hash
	case a.job == nil || b.job == nil:
		return b.job != nil
	}
	return a.job.rank().less(b.job.rank())
}

func (s *State) firstNamed(uid uint32, name string) (first *Job) {
	hash := nameHash(uid, name)
	s.namesakes.Ascend(namesake{hash: hash}, func(entry namesake) bool {
		if entry.hash == hash && entry.job.Owner.UID == uid && entry.job.index.namedBy.Name == name {
			first = entry.job
		}
		return entry.hash == hash && first == nil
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
		s.namesakes.Delete(namesake{nameHash(job.Owner.UID, old.Name), job})
		s.recheckSingleton(job.Owner.UID, old.Name)
	}
	if wanted != nil {
		s.recheckSingleton(job.Owner.UID, wanted.Name)
		s.namesakes.Set(namesake{nameHash(job.Owner.UID, wanted.Name), job})
	}
}

func (s *State) recheckSingleton(uid uint32, name string) {
	if first := s.firstNamed(uid, name); first != nil && first.Singleton() {
		s.recheck(first)
	}
}
