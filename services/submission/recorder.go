package submission

import (
	"context"
	"sync"
	"time"

	"github.com/sluice-hpc/sluice/internal/denial"
	"github.com/sluice-hpc/sluice/internal/writer"
	"github.com/sluice-hpc/sluice/projections/cluster"
)

// recorder is the shell around a Tally.
type recorder struct {
	mu    sync.Mutex
	tally Tally
	// alarm rings when there may be something to log.
	alarm *time.Timer
}

// recheckDenials is how soon a window that has passed is noticed.
const recheckDenials = time.Second

func newRecorder() *recorder { return &recorder{alarm: time.NewTimer(recheckDenials)} }

func (r *recorder) hear(d denial.Denial) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	if r.tally.Add(d, now); len(r.tally.Due(now)) > 0 {
		r.alarm.Reset(0)
	}
}

// logDenials appends what is due. What cannot be appended waits for the next try.
func (s *service) logDenials(ctx context.Context, r *recorder) error {
	r.mu.Lock()
	due := r.tally.Due(time.Now())
	r.alarm.Reset(recheckDenials)
	r.mu.Unlock()
	if len(due) == 0 {
		return nil
	}
	var round *writer.Round
	s.Fold.Read(func(state *cluster.State, _ time.Time) { round = writer.NewRound(state) })
	round.Add(due...)
	if err := s.writer.Commit(ctx, round); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tally.Logged(len(due))
	return nil
}
