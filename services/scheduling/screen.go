package scheduling

import (
	"context"
	"maps"
	"time"

	"github.com/sluice-hpc/sluice/internal/sitelua"
	"github.com/sluice-hpc/sluice/internal/writer"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// maxScreened bounds the records in one update where job_submit.lua must see each.
const maxScreened = 10_000

// updateJobs lets job_submit.lua refuse or change an update. It runs before the request reaches the loop.
func (s *service) updateJobs(ctx context.Context) func(Asked, *api.UpdateJobsRequest) (Request, error) {
	filter := sitelua.NewFilter(s.Logger)
	return func(asked Asked, body *api.UpdateJobsRequest) (Request, error) {
		config, jobs, err := s.jobsToScreen(ctx, asked.Who.User, body.Filter)
		if err == nil && len(jobs) > 0 && len(body.Set) > 0 {
			set := maps.Clone(body.Set)
			err = filter.Use(ctx, config, func(session *sitelua.Session) error { return screen(session, set, jobs, asked.Who.UID) })
			body.Set = set
		}
		if err == nil {
			asked.OwnerGroups, err = s.ownerGroups(ctx, asked.Who.User, body.Filter)
		}
		if err != nil {
			return nil, err
		}
		return UpdateJobs(asked, body)
	}
}

func screen(session *sitelua.Session, set map[string]api.Value, jobs []api.Job, uid uint32) error {
	for i := range jobs {
		verdict, err := session.Modify(set, &jobs[i], uid)
		if err != nil {
			return err
		}
		if verdict.Refusal != nil {
			return verdict.Refusal
		}
	}
	return nil
}

func (s *service) jobsToScreen(ctx context.Context, user string, filter api.JobFilter) (config *api.Config, jobs []api.Job, err error) {
	s.Fold.Read(func(state *cluster.State, _ time.Time) { config = state.Config() })
	if config.Scripts.JobSubmit == "" {
		return config, nil, nil
	}
	err = s.eachChangeable(ctx, user, filter, func(state *cluster.State, match cluster.Match) error {
		if len(jobs) == maxScreened {
			return api.Errorf(api.CodeTooLarge, "with job_submit.lua, one update may change %d jobs", maxScreened)
		}
		jobs = append(jobs, state.ViewMatch(match))
		return nil
	})
	return config, jobs, err
}

// eachChangeable visits the selected jobs that a user may update, until visit fails.
func (s *service) eachChangeable(ctx context.Context, user string, filter api.JobFilter, visit func(*cluster.State, cluster.Match) error) error {
	selector, err := cluster.NewSelector(filter)
	if err != nil {
		return err
	}
	if err := s.Fold.Sync(ctx); err != nil {
		return writer.Unavailable(err)
	}
	s.Fold.Read(func(state *cluster.State, now time.Time) {
		rights := state.Rights(user)
		for match := range state.Select(selector, 0, now.Unix()) {
			if job := match.Job; !job.State.Finished() && rights.Oversees(job.Owner.User, job.Spec.Account) {
				if err = visit(state, match); err != nil {
					return
				}
			}
		}
	})
	return err
}
