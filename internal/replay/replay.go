// Package replay answers questions about the past by folding the log again, apart from any live
// fold. The gateway uses it on the cluster's log, and the commands on an export.
package replay

import (
	"context"
	"iter"
	"time"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/audit"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const (
	// A state can be as large as the live one, so few are kept, and not for long.
	keptStates  = 2
	keptReaders = 4

	// futureMargin allows for a client whose clock is ahead.
	futureMargin = 5 * time.Second
	// framePageBytes bounds a page of frames, unless one frame is larger.
	framePageBytes = 2 << 20
)

// Log is a log that can be read again.
type Log interface {
	// Between yields the frames after one sequence, up to and including another.
	Between(ctx context.Context, after, through uint64) iter.Seq2[events.Stored, error]
	// StateAt returns the state after the last frame that is not past a moment. It is the caller's own.
	StateAt(ctx context.Context, at api.Moment) (*cluster.State, error)
}

// Present is the end of a log, and the time until which that was its end.
type Present struct {
	Head events.Position
	Now  time.Time
}

// Replayer is safe for concurrent use.
type Replayer struct {
	log     Log
	gate    *gate
	states  cache[api.Moment, *cluster.State]
	readers cache[uint64, *reader]
}

// New returns a replayer that works on the given number of questions at once.
func New(log Log, workers int) *Replayer {
	return &Replayer{
		log: log, gate: newGate(workers),
		states: cache[api.Moment, *cluster.State]{capacity: keptStates}, readers: cache[uint64, *reader]{capacity: keptReaders},
	}
}

// State returns the state at a moment, and that moment in Unix seconds. The state is shared, and
// only for reading.
func (r *Replayer) State(ctx context.Context, user string, at api.Moment, present Present) (*cluster.State, int64, error) {
	if err := checkPast(at, present); err != nil {
		return nil, 0, err
	}
	key := at
	if !audit.Past(present.Head, at) {
		key = api.Moment{Sequence: present.Head.Seq} // More frames may yet fall within the time asked for.
	}
	state, err := r.stateAt(ctx, user, key)
	switch {
	case err != nil:
		return nil, 0, err
	case !state.Configured():
		return nil, 0, api.Errorf(api.CodeBadRequest, "the cluster had not started at that moment")
	case at.Millis == 0:
		return state, state.Now(), nil
	}
	return state, time.UnixMilli(at.Millis).Unix(), nil
}

func (r *Replayer) stateAt(ctx context.Context, user string, at api.Moment) (*cluster.State, error) {
	if state, found := r.states.get(at); found {
		return state, nil
	}
	leave, err := r.gate.enter(ctx, user)
	if err != nil {
		return nil, err
	}
	defer leave()
	if state, found := r.states.get(at); found {
		return state, nil
	}
	state, err := r.log.StateAt(ctx, at)
	if err == nil {
		r.states.put(at, state)
	}
	return state, err
}

func checkMoments(moments ...*api.Moment) error {
	for _, at := range moments {
		if at != nil && (at.Millis < 0 || (at.Sequence == 0) == (at.Millis == 0)) {
			return api.Errorf(api.CodeBadRequest, `a moment has a "sequence" or "millis" above 0, and not both`)
		}
	}
	return nil
}

func checkPast(at api.Moment, present Present) error {
	switch err := checkMoments(&at); {
	case err != nil:
		return err
	case at.Sequence > present.Head.Seq:
		return api.Errorf(api.CodeBadRequest, "the log ends at frame %d, before frame %d", present.Head.Seq, at.Sequence)
	case at.Millis > present.Now.Add(futureMargin).UnixMilli():
		return api.Errorf(api.CodeBadRequest, "that moment has not come yet")
	}
	return nil
}

// Frames returns a page of the log as it is stored. The caller must be allowed to read it.
func (r *Replayer) Frames(ctx context.Context, user string, after uint64, present Present) (*api.FramesReply, error) {
	leave, err := r.gate.enter(ctx, user)
	if err != nil {
		return nil, err
	}
	defer leave()
	reply := &api.FramesReply{Frames: []api.Frame{}, Head: present.Head.Seq, HeadHash: present.Head.Hash.String(), Millis: present.Now.UnixMilli()}
	size := 0
	for stored, err := range r.log.Between(ctx, after, present.Head.Seq) {
		// What comes before a fault is sent first, so that the caller can tell where the fault lies.
		if size += len(stored.Data); len(reply.Frames) > 0 && (err != nil || size > framePageBytes) {
			break
		}
		if err != nil {
			return nil, err
		}
		reply.Frames = append(reply.Frames, api.Frame{Sequence: stored.Seq, Nanos: stored.Nanos, Data: stored.Data})
	}
	return reply, nil
}
