package cluster

import (
	"slices"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// imported hands records to history, and keeps new jobs from their ids.
func (s *State) imported(e *events.JobsImported) {
	for i := range e.Records {
		if job := &e.Records[i].Job; !s.Issued(job.JobID) {
			s.changes.Closed = append(s.changes.Closed, e.Records[i])
			for _, id := range IDsOf(job) {
				s.nextJobID = max(s.nextJobID, id+1)
			}
		}
	}
}

// IDsOf lists the ids that an imported job uses up. A task whose own id was not known has a made-up one,
// above any that Slurm gives, and that does not count.
func IDsOf(job *api.Job) []uint64 {
	ids := []uint64{job.JobID}
	if job.Array != nil {
		ids = append(ids, job.Array.JobID)
	}
	if job.Het != nil {
		ids = append(ids, job.Het.JobID)
	}
	return slices.DeleteFunc(ids, func(id uint64) bool { return id > api.MaxSlurmJobID })
}

// Issued reports whether this cluster has given an id to a job of its own.
func (s *State) Issued(id uint64) bool {
	return slices.ContainsFunc(s.issued, func(r idRange) bool { return r.First <= id && id < r.Limit })
}

func (s *State) issue(first, limit uint64) {
	if last := len(s.issued) - 1; last >= 0 && s.issued[last].Limit == first {
		s.issued[last].Limit = limit
	} else {
		s.issued = append(s.issued, idRange{first, limit})
	}
	s.nextJobID = limit
}
