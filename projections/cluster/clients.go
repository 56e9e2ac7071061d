package cluster

import (
	"iter"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/jobspec"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// Clients yields each interactive job and each step that depends on a client, with the subject on
// which that client should be listening.
func (s *State) Clients() iter.Seq2[nodeapi.RunID, string] {
	return func(yield func(nodeapi.RunID, string) bool) {
		s.attended.Scan(func(_ uint64, job *Job) bool {
			needsClient := job.Spec.Client != "" && job.Spec.Client != jobspec.Unattended && !job.Abandoned
			if needsClient && !yield(job.RunID(), api.PresenceSubject(job.Owner.User, job.Spec.Client)) {
				return false
			}
			for i := 0; job.Run != nil && i < len(job.Run.open); i++ {
				open := JobStep{job, job.Run.open[i]}
				if open.StopCause() == "" && !yield(open.ID(), api.PresenceSubject(job.Owner.User, open.Step.Spec.Client)) {
					return false
				}
			}
			return true
		})
	}
}

func (s *State) fileAttended(job *Job) {
	attended := !job.State.Finished() && (job.Spec.Client != "" || job.Run != nil && len(job.Run.open) > 0)
	if attended && !job.index.attended {
		s.attended.Set(job.ID, job)
	} else if !attended && job.index.attended {
		s.attended.Delete(job.ID)
	}
	job.index.attended = attended
}

func (s *State) clientLost(e *events.ClientLost) {
	if _, isStep := e.Of.Step(); isStep {
		s.stepStopOrdered(e.Of, nodeapi.StopClientLost, events.Actor{})
	} else if job := s.Job(e.Of.Job); job != nil {
		job.Abandoned = true
		s.recheck(job)
	}
}
