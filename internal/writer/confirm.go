package writer

import (
	"context"

	"github.com/sluice-hpc/sluice/projections/cluster/live"
)

// OnceConfirmed calls queue once the fold can be trusted to know whether the job exists. Any wait is
// in the background, so a request about an unknown job holds up no other.
func OnceConfirmed(fold *live.Fold, job uint64, request Responder, queue func() error) error {
	if !fold.Doubts(job) {
		return queue()
	}
	go func() {
		if err := fold.Confirm(context.Background(), job); err != nil {
			request.Refuse(Unavailable(err))
		} else if err := queue(); err != nil {
			request.Refuse(err)
		}
	}()
	return nil
}
