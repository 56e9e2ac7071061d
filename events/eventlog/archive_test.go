package eventlog_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"sync"
	"testing"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/events/eventlog"
	"github.com/sluice-hpc/sluice/events/eventlog/logtest"
	"github.com/sluice-hpc/sluice/internal/bus/bustest"
	"github.com/sluice-hpc/sluice/internal/golden"
	"github.com/sluice-hpc/sluice/internal/parcel"
)

// segmentBytes holds a few frames.
const segmentBytes = 2 << 10

// replay checks the whole log against the chain, and returns how far it got.
func replay(t *testing.T, log *eventlog.Log) (events.Position, error) {
	chain := events.NewChain(events.Position{})
	for stored, err := range log.Frames(t.Context(), 0) {
		if err == nil {
			_, err = chain.Next(stored)
		}
		if err != nil {
			return chain.Position(), err
		}
	}
	return chain.Position(), nil
}

func expectWhole(t *testing.T, log *logtest.Log) {
	t.Helper()
	if at, err := replay(t, log.Log); err != nil || at != log.At {
		t.Errorf("a replay got to frame %d of %d: %v", at.Seq, log.At.Seq, err)
	}
	if at, err := followTo(t.Context(), log.Log, log.At.Seq); err != nil || at != log.At {
		t.Errorf("a follower got to frame %d of %d: %v", at.Seq, log.At.Seq, err)
	}
}

func archivedSubject(span eventlog.Span) string {
	return fmt.Sprintf("sluice.archive.%d.%d", span.First, span.Last)
}

func TestATrimmedLogReplaysFromItsFirstFrameAndKeepsItsFences(t *testing.T) {
	bus := bustest.Start(t)
	log := logtest.On(t, bus.Log(t))
	grow(log, events.Submission, 3) // It is idle from here on.
	grow(log, events.Node, 60)
	log.ArchiveAll(segmentBytes)
	if held := log.Stream(eventlog.StreamName).CachedInfo().State; held.Bytes > 3*segmentBytes {
		t.Errorf("the stream still holds %d frames in %d bytes", held.Msgs, held.Bytes)
	}
	bus.Restart(t)
	logtest.Await(t, "the bus", func() bool { _, err := log.Head(t.Context()); return err == nil })

	for _, stale := range []uint64{0, 2} {
		if _, err := log.Append(t.Context(), events.Submission, stale, log.Frame(events.Submission)); !errors.Is(err, eventlog.ErrFenced) {
			t.Errorf("a writer whose last frame was %d got %v", stale, err)
		}
	}
	expectWhole(t, log)
	grow(log, events.Submission, 1)
	expectWhole(t, log)
}

func TestArchiversAndReadersMayAllWorkAtOnce(t *testing.T) {
	log := logtest.Start(t)
	grow(log, events.Node, 100)
	var workers sync.WaitGroup
	for range 3 {
		workers.Go(func() {
			for range 20 {
				if _, err := log.Archive(t.Context(), segmentBytes, log.Last); err != nil {
					t.Error(err)
				}
			}
		})
	}
	workers.Go(func() {
		for range 5 {
			expectWhole(t, log)
		}
	})
	workers.Wait()
	log.ArchiveAll(segmentBytes)
	spans, err := log.Archived(t.Context())
	must(t, err)
	for i := 1; i < len(spans); i++ {
		if spans[i].First != spans[i-1].Last+1 {
			t.Fatalf("the archive has the segments %v", spans)
		}
	}
	expectWhole(t, log)
}

func TestADamagedSegmentIsReportedAndNeverSkipped(t *testing.T) {
	for name, harm := range logtest.Harms {
		t.Run(name, func(t *testing.T) {
			log := logtest.Start(t)
			grow(log, events.Node, 30)
			log.ArchiveAll(segmentBytes)
			spans, err := log.Archived(t.Context())
			must(t, err)
			log.Damage(eventlog.ArchiveStream, archivedSubject(spans[1]), harm)

			if at, err := replay(t, log.Log); !errors.Is(err, eventlog.ErrDamaged) || at.Seq != spans[0].Last {
				t.Errorf("a replay got to frame %d: %v", at.Seq, err)
			}
			if at, err := followTo(t.Context(), log.Log, log.At.Seq); err == nil || at.Seq != spans[0].Last {
				t.Errorf("a follower got to frame %d: %v", at.Seq, err)
			}
		})
	}
}

func TestFramesStayInTheStreamUntilTheirSegmentReadsBack(t *testing.T) {
	log := logtest.Start(t)
	grow(log, events.Node, 30)
	_, err := log.Archive(t.Context(), segmentBytes, log.Last)
	must(t, err)
	log.Damage(eventlog.ArchiveStream, log.Subjects(eventlog.ArchiveStream)[0], logtest.Harms["altered"])
	if _, err := log.Archive(t.Context(), segmentBytes, log.Last); !errors.Is(err, eventlog.ErrDamaged) {
		t.Errorf("archiving went on: %v", err)
	}
	expectWhole(t, log)
}

func TestASnapshotComesBackWholeOrNotAtAll(t *testing.T) {
	state := bytes.Repeat([]byte("a state "), 300)
	for name, harm := range logtest.Harms {
		t.Run(name, func(t *testing.T) {
			log := logtest.Start(t)
			packer := eventlog.NewPacker(1000)
			_, _ = packer.Write(state)
			must(t, log.SaveSnapshot(t.Context(), eventlog.Snapshot{Seq: 7, Nanos: 8, Records: 9}, packer))
			listed, err := log.Snapshots(t.Context())
			if err != nil || len(listed) != 1 || listed[0].Unfinished || listed[0].Records != 9 || listed[0].Bytes != len(state) {
				t.Fatalf("listed %+v, %v", listed, err)
			}
			if got, err := io.ReadAll(log.OpenSnapshot(t.Context(), listed[0])); !bytes.Equal(got, state) {
				t.Fatalf("loaded %d bytes, %v", len(got), err)
			}
			log.Damage(eventlog.SnapshotStream, log.Subjects(eventlog.SnapshotStream)[1], harm)
			if _, err := io.ReadAll(log.OpenSnapshot(t.Context(), listed[0])); !errors.Is(err, eventlog.ErrDamaged) {
				t.Errorf("after the damage: %v", err)
			}
			must(t, log.DropSnapshot(t.Context(), listed[0]))
			if _, err := io.ReadAll(log.OpenSnapshot(t.Context(), listed[0])); !errors.Is(err, eventlog.ErrWithdrawn) {
				t.Errorf("after its removal: %v", err)
			}
		})
	}
}

func sampleSegment() *eventlog.Segment {
	start := events.Position{Seq: 4, Hash: events.Hash{1}, Nanos: 10}
	frames := []events.Stored{{Seq: 5, Nanos: 11, Data: []byte("one")}, {Seq: 6, Nanos: 12, Data: []byte("two")}}
	return &eventlog.Segment{Start: start, End: start.After(frames[0]).After(frames[1]), Frames: frames}
}

// The segment's end is computed afresh, so this also pins down the chain's hash.
func TestAStoredSegmentOpens(t *testing.T) {
	content, err := parcel.Unwrap(golden.Bytes(t, "segment-1.parcel", parcel.Wrap(sampleSegment().Encode())))
	must(t, err)
	if got, err := eventlog.DecodeSegment(content); !reflect.DeepEqual(got, sampleSegment()) {
		t.Errorf("got %+v, %v", got, err)
	}
	for length := range content {
		if _, err := eventlog.DecodeSegment(content[:length]); err == nil {
			t.Errorf("the first %d bytes were taken for a segment", length)
		}
	}
	newer := slices.Clone(content)
	newer[1]++
	if _, err := eventlog.DecodeSegment(newer); !errors.Is(err, events.ErrNewerFormat) {
		t.Errorf("a newer format gives %v", err)
	}
}

func FuzzSegment(f *testing.F) {
	f.Add(sampleSegment().Encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		if segment, err := eventlog.DecodeSegment(data); err == nil {
			if again, err := eventlog.DecodeSegment(segment.Encode()); !reflect.DeepEqual(again, segment) {
				t.Fatalf("%+v came back as %+v, %v", segment, again, err)
			}
		}
	})
}
