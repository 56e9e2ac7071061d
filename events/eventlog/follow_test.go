package eventlog_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/events/eventlog"
	"github.com/sluice-hpc/sluice/events/eventlog/logtest"
	"github.com/sluice-hpc/sluice/internal/bus/bustest"
)

var must = logtest.Must

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want %q", err, want)
	}
}

// grow appends frames of some 500 bytes.
func grow(log *logtest.Log, writer events.Writer, frames int) {
	for range frames {
		log.Write(writer, logtest.Submitted(log.At.Seq+1))
	}
}

var errThere = errors.New("the follower has got there")

// followTo follows from the first frame to a given one, and returns how far it got.
func followTo(ctx context.Context, log *eventlog.Log, seq uint64) (at events.Position, err error) {
	err = log.Follow(ctx, at, func(entry *events.Entry) error {
		if at = entry.Position; at.Seq == seq {
			return errThere
		}
		return nil
	})
	if errors.Is(err, errThere) {
		err = nil
	}
	return at, err
}

func TestOfRivalAppendsOneLands(t *testing.T) {
	log := logtest.Start(t)
	grow(log, events.Scheduling, 1)
	grow(log, events.Node, 2) // Another writer's frames do not move the fence.
	var landed atomic.Int32
	var rivals sync.WaitGroup
	for range 8 {
		rivals.Go(func() {
			if seq, err := log.Append(t.Context(), events.Scheduling, 1, log.Frame(events.Scheduling)); err == nil && seq == 4 {
				landed.Add(1)
			} else if !errors.Is(err, eventlog.ErrFenced) {
				t.Errorf("got frame %d, %v", seq, err)
			}
		})
	}
	rivals.Wait()
	if head, err := log.Head(t.Context()); landed.Load() != 1 || head != 4 {
		t.Errorf("%d appends landed, and the head is %d, %v", landed.Load(), head, err)
	}
}

func TestAFrameWithoutAnAnswerLandsOnceHoweverOftenItIsSent(t *testing.T) {
	bus := bustest.Start(t)
	log := logtest.On(t, bus.Log(t))
	frame := log.Frame(events.Node)
	bus.Stop()
	if _, err := log.Append(t.Context(), events.Node, 0, frame); !errors.Is(err, eventlog.ErrUnanswered) {
		t.Fatalf("without a bus: %v", err)
	}
	bus.Restart(t)
	logtest.Await(t, "a refusal", func() bool {
		_, err := log.Append(t.Context(), events.Node, 0, frame)
		return errors.Is(err, eventlog.ErrFenced)
	})
	if head, err := log.Head(t.Context()); head != 1 {
		t.Errorf("the head is %d, %v", head, err)
	}
}

func TestAFollowerMissesNothingWhenEchoesAreLost(t *testing.T) {
	bus := bustest.Start(t)
	log := logtest.On(t, bus.Log(t))
	grow(log, events.Node, 1)
	var at atomic.Pointer[events.Position]
	stalled, resume := make(chan struct{}), make(chan struct{})
	go log.Follow(t.Context(), events.Position{}, func(entry *events.Entry) error { //nolint:errcheck // It runs until the test ends.
		if at.Store(&entry.Position); entry.Seq == 1 {
			close(stalled)
			<-resume
		}
		return t.Context().Err()
	})
	<-stalled
	grow(log, events.Node, 300) // More than a follower's echoes have room for.
	close(resume)
	caughtUp := func() bool { return *at.Load() == log.At }
	logtest.Await(t, "the slow follower", caughtUp)

	bus.Restart(t)
	logtest.Await(t, "the bus", func() bool { _, err := log.Head(t.Context()); return err == nil })
	grow(log, events.Node, 1)
	logtest.Await(t, "the follower, after a restart of the bus", caughtUp)
}

func TestReadersStopAtAGap(t *testing.T) {
	log := logtest.Start(t)
	grow(log, events.Scheduling, 2)
	grow(log, events.Node, 1)
	grow(log, events.Scheduling, 2)
	must(t, log.Stream(eventlog.StreamName).Purge(t.Context(), jetstream.WithPurgeSubject("sluice.log.node")))
	at, err := followTo(t.Context(), log.Log, 5)
	if expectError(t, err, "frame 3 is missing"); at.Seq != 2 {
		t.Errorf("the follower got to frame %d", at.Seq)
	}
	_, err = replay(t, log.Log)
	expectError(t, err, "frame 3 is missing")
}

func TestAFollowerStopsAtAFrameThatItCannotTrust(t *testing.T) {
	for want, frame := range map[string]func(*logtest.Log) []byte{
		"frame 2: not a frame": func(*logtest.Log) []byte { return []byte("noise") },
		"frame 2: frame format 2: written by a newer release": func(log *logtest.Log) []byte {
			frame := log.Frame(events.Node)
			frame[1]++
			return frame
		},
		"frame 2: event 0: version 1000 of the log: written by a newer release": func(log *logtest.Log) []byte {
			return log.Frame(events.Scheduling, &events.VersionStarted{Version: 1000})
		},
		"is not what the writer of frame 2 saw": func(log *logtest.Log) []byte {
			log.At.Hash[0]++
			return log.Frame(events.Node)
		},
	} {
		log := logtest.Start(t)
		grow(log, events.Node, 1)
		log.WriteBytes(events.Node, frame(log))
		at, err := followTo(t.Context(), log.Log, 2)
		if expectError(t, err, want); at.Seq != 1 {
			t.Errorf("%s: the follower got to frame %d", want, at.Seq)
		}
	}
}

// Readers wait fifteen seconds for an election before they believe this.
func TestReadersStopAtALogThatHasLostItsEnd(t *testing.T) {
	t.Parallel()
	log := logtest.Start(t)
	grow(log, events.Node, 2)
	seen := events.Position{Seq: 3}
	followed := make(chan error)
	go func() { followed <- log.Follow(t.Context(), seen, func(*events.Entry) error { return nil }) }()
	if err := log.Confirm(t.Context(), seen); !errors.Is(err, eventlog.ErrShortened) {
		t.Errorf("a snapshot of a lost frame gives %v", err)
	}
	expectError(t, <-followed, "the log ends at frame 2, but frame 3 has been read")
}

func TestTheHeadCoversEveryAcknowledgedAppend(t *testing.T) {
	log := logtest.Start(t)
	var writers sync.WaitGroup
	for _, writer := range []events.Writer{events.Submission, events.Scheduling, events.Node} {
		writers.Go(func() {
			var last uint64
			for range 30 {
				seq, appendErr := log.Append(t.Context(), writer, last, log.Frame(writer))
				head, headErr := log.Head(t.Context())
				if last = seq; appendErr != nil || head < seq {
					t.Errorf("after frame %d (%v) the head is %d (%v)", seq, appendErr, head, headErr)
				}
			}
		})
	}
	writers.Wait()
}
