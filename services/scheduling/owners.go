package scheduling

import (
	"context"
	"slices"
	"time"

	"github.com/sluice-hpc/sluice/internal/caller"
	"github.com/sluice-hpc/sluice/internal/reserve"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// ownerGroups looks up the other users whose jobs an update may change. It runs before the request
// reaches the loop, which must not wait for a name service.
func (s *service) ownerGroups(ctx context.Context, user string, filter api.JobFilter) (map[string][]string, error) {
	needed := false
	s.Fold.Read(func(state *cluster.State, _ time.Time) { needed = groupsMatter(state) })
	if !needed {
		return nil, nil
	}
	groups := map[string][]string{}
	if err := s.eachChangeable(ctx, user, filter, func(_ *cluster.State, match cluster.Match) error {
		if owner := match.Job.Owner.User; owner != user {
			groups[owner] = nil
		}
		return nil
	}); err != nil {
		return nil, err
	}
	for owner := range groups {
		account, err := caller.Lookup(owner)
		if err != nil && !api.HasCode(err, api.CodeInvalidUser) { // A user who has gone is left with the job's own group.
			return nil, err
		}
		groups[owner] = account.Groups
	}
	return groups, nil
}

func groupsMatter(state *cluster.State) bool {
	return slices.ContainsFunc(state.Config().Partitions, func(p api.Partition) bool { return len(p.AllowGroups) > 0 }) ||
		slices.ContainsFunc(state.Reservations(), func(r *reserve.Reservation) bool { return len(r.Groups) > 0 })
}
