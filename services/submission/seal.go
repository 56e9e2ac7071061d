package submission

import (
	"context"
	"time"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/writer"
	"github.com/sluice-hpc/sluice/projections/cluster"
)

// sealInterval is how long a stored script is shared with later jobs that repeat it.
const sealInterval = 10 * time.Minute

// seal lets the payloads stored so far expire with their jobs. It runs between rounds, when no job
// is on its way from the store to the log, and behind the fence, which stops earlier instances' jobs.
func (s *service) seal(ctx context.Context) error {
	below, err := s.Payloads.Seal(ctx)
	if err != nil {
		if !writer.Fatal(err) {
			s.Logger.Warn("cannot seal the stored scripts, so newer ones do not expire yet", "error", err)
		}
		return err
	}
	var round *writer.Round
	s.Fold.Read(func(state *cluster.State, _ time.Time) {
		if round = writer.NewRound(state); below > state.PayloadsSealed {
			round.Add(&events.PayloadsSealed{Below: below})
		}
	})
	return s.writer.Commit(ctx, round)
}
