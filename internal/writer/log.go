package writer

import (
	"context"
	"time"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/pause"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/projections/cluster/live"
)

// Log is all that a Writer waits for, so that a simulation can run one on virtual time. The methods
// are those of live.Fold and eventlog.Log.
type Log interface {
	Append(ctx context.Context, writer events.Writer, last uint64, frame []byte) (seq uint64, err error)
	Read(look func(state *cluster.State, now time.Time)) <-chan struct{}
	Await(ctx context.Context, condition func(*cluster.State) bool) error
	Reach(ctx context.Context, seq uint64) error
	Sync(ctx context.Context) error
	// Pause returns when the period has passed or ctx has ended.
	Pause(ctx context.Context, period time.Duration)
}

type liveLog struct{ *live.Fold }

func (l liveLog) Append(ctx context.Context, writer events.Writer, last uint64, frame []byte) (uint64, error) {
	return l.Log().Append(ctx, writer, last, frame)
}

func (liveLog) Pause(ctx context.Context, period time.Duration) {
	_ = pause.For(ctx, period) // The caller looks at ctx next.
}
