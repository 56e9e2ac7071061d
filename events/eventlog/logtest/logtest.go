// Package logtest writes to a real log as the services would, and damages it as a disk might.
package logtest

import (
	"errors"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/events/eventlog"
	"github.com/sluice-hpc/sluice/internal/bus/bustest"
)

// Log is a log whose only writer is the test. Its own methods fail the test if they fail.
type Log struct {
	*eventlog.Log
	Conn *nats.Conn
	// At is the position after the last frame written, and Last has each writer's last frame.
	At   events.Position
	Last map[events.Writer]uint64

	t  testing.TB
	js jetstream.JetStream
}

// Start opens an empty log on a bus of its own.
func Start(t testing.TB) *Log {
	t.Helper()
	return On(t, bustest.Start(t).Log(t))
}

// On opens an empty log on a connection to the JetStream account.
func On(t testing.TB, conn *nats.Conn) *Log {
	t.Helper()
	l := &Log{Conn: conn, Last: map[events.Writer]uint64{}, t: t}
	var err error
	l.Log, err = eventlog.Open(t.Context(), conn, 1)
	Must(t, err)
	l.js, err = jetstream.New(conn)
	Must(t, err)
	return l
}

// Frame encodes what a writer who has read the whole log would append.
func (l *Log) Frame(writer events.Writer, facts ...events.Event) []byte {
	var frame events.Builder
	frame.Add(facts...)
	return frame.Encode(events.Header{Writer: writer, Term: 1, Instance: "test", Serial: l.At.Seq + 1, Seen: l.At.Seq, SeenHash: l.At.Hash})
}

// Write appends a frame of facts.
func (l *Log) Write(writer events.Writer, facts ...events.Event) {
	l.t.Helper()
	l.WriteBytes(writer, l.Frame(writer, facts...))
}

// WriteBytes appends anything.
func (l *Log) WriteBytes(writer events.Writer, frame []byte) {
	l.t.Helper()
	seq, err := l.Append(l.t.Context(), writer, l.Last[writer], frame)
	if errors.Is(err, eventlog.ErrUnanswered) { // On a busy machine. It has landed once a repeat is refused.
		Await(l.t, "an answer from the log", func() bool {
			_, err := l.Append(l.t.Context(), writer, l.Last[writer], frame)
			return errors.Is(err, eventlog.ErrFenced)
		})
		seq, err = l.At.Seq+1, nil
	}
	Must(l.t, err)
	for stored, err := range l.Between(l.t.Context(), l.At.Seq, seq) {
		Must(l.t, err)
		l.At = l.At.After(stored)
	}
	l.Last[writer] = seq
}

// ArchiveAll archives and trims as much as the stream can spare.
func (l *Log) ArchiveAll(segmentBytes int) {
	l.t.Helper()
	for moved := true; moved; {
		var err error
		moved, err = l.Archive(l.t.Context(), segmentBytes, l.Last)
		Must(l.t, err)
	}
}

// Stream returns one of the bus's streams, as it is now.
func (l *Log) Stream(name string) jetstream.Stream {
	l.t.Helper()
	stream, err := l.js.Stream(l.t.Context(), name)
	Must(l.t, err)
	return stream
}

// Subjects lists a stream's subjects in alphabetical order.
func (l *Log) Subjects(stream string) []string {
	l.t.Helper()
	info, err := l.Stream(stream).Info(l.t.Context(), jetstream.WithSubjectFilter(">"))
	Must(l.t, err)
	return slices.Sorted(maps.Keys(info.State.Subjects))
}

// Damage replaces the message on a subject by what change makes of it, or removes it if that is nil.
func (l *Log) Damage(stream, subject string, change func([]byte) []byte) {
	l.t.Helper()
	msg, err := l.Stream(stream).GetLastMsgForSubject(l.t.Context(), subject)
	Must(l.t, err)
	Must(l.t, l.Stream(stream).Purge(l.t.Context(), jetstream.WithPurgeSubject(subject)))
	if data := change(msg.Data); data != nil {
		_, err = l.js.Publish(l.t.Context(), subject, data)
		Must(l.t, err)
	}
}

// Harms are the things that happen to stored bytes, for Damage.
var Harms = map[string]func([]byte) []byte{
	"altered": func(data []byte) []byte { data[len(data)/2] ^= 1; return data },
	"cut":     func(data []byte) []byte { return data[:len(data)-1] },
	"missing": func([]byte) []byte { return nil },
}

// Must fails the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Await fails the test unless a condition comes to hold.
func Await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}
