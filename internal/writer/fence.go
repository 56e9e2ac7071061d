package writer

import (
	"errors"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// ErrDeposed means that another instance of the service has taken over.
var ErrDeposed = errors.New("another instance of this service has taken over")

// errOvertaken means that an earlier frame, which had been given up, landed after all.
var errOvertaken = api.Errorf(api.CodeUnavailable, "the log was busy; try again")

// Fence is one instance's claim to a writer's subject. It does no I/O.
type Fence struct {
	header events.Header
	// Last is the sequence that the next append states as the subject's last.
	Last uint64
}

// NewFence claims the term after the one that the state shows. The claim holds once a frame lands.
func NewFence(state *cluster.State, writer events.Writer, instance string) *Fence {
	last := state.Writers[writer]
	return &Fence{header: events.Header{Writer: writer, Term: last.Term + 1, Instance: instance}, Last: last.Seq}
}

// Seal encodes a round as the next frame.
func (f *Fence) Seal(round *Round) []byte {
	f.header.Serial++
	return round.Frame(f.header)
}

// Deposed reports whether the state shows that another instance has written since this one.
func (f *Fence) Deposed(state *cluster.State) bool {
	last := state.Writers[f.header.Writer]
	return last.Seq > f.Last && (last.Instance != f.header.Instance || last.Term != f.header.Term)
}

// Moved reports whether the state shows the frame that made the log refuse an append.
func (f *Fence) Moved(state *cluster.State) bool { return state.Writers[f.header.Writer].Seq > f.Last }

// Resolve says who won, once Moved holds. It returns nil if the frame last sealed is in the log.
func (f *Fence) Resolve(state *cluster.State) error {
	if f.Deposed(state) {
		return ErrDeposed
	}
	last := state.Writers[f.header.Writer]
	if f.Last = last.Seq; last.Serial != f.header.Serial {
		return errOvertaken
	}
	return nil
}
