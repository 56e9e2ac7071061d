// Package eventlog keeps frames in the JetStream stream SLUICE_LOG: it appends them behind a fence,
// and follows them in order with no gaps. Old frames move to the archive, and snapshots spare
// readers most of them.
package eventlog

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/streams"
)

const (
	// StreamName is the log's stream.
	StreamName = "SLUICE_LOG"

	writeSubjects = "sluice.log."
	echoSubjects  = "sluice.logged."

	// requestTimeout bounds one exchange with JetStream.
	requestTimeout = 2 * time.Second

	// errCodeAppendInFlight refuses an append while an earlier one has yet to be stored.
	errCodeAppendInFlight jetstream.ErrorCode = 10164
)

// The ways in which an append fails. Any other error means that the bus refused to store the frame.
var (
	// ErrFenced means that the writer's subject has a later frame than the writer stated.
	ErrFenced = errors.New("the writer's subject has moved on")
	// ErrUnanswered means that the frame may or may not land. Send the same bytes again.
	ErrUnanswered = errors.New("no answer from the log")
)

// Log is the event log.
type Log struct {
	// Observe, if set before the log is used, is told how each append went.
	Observe func(writer events.Writer, took time.Duration, err error)

	conn  *nats.Conn
	js    jetstream.JetStream
	heads headLookups

	replicas int

	archive, snapshots shelf
}

// Open opens the log on a connection to the JetStream account, and creates it if it is not there.
func Open(ctx context.Context, conn *nats.Conn, replicas int) (*Log, error) {
	log, err := open(ctx, conn, replicas)
	if err != nil {
		return nil, err
	}
	return log, log.checkNotRestoring(ctx)
}

func open(ctx context.Context, conn *nats.Conn, replicas int) (*Log, error) {
	js, err := jetstream.New(conn)
	if err != nil {
		return nil, err
	}
	_, err = streams.Open(ctx, js, jetstream.StreamConfig{
		Name:        StreamName,
		Subjects:    []string{writeSubjects + "*"},
		Storage:     jetstream.FileStorage,
		Replicas:    replicas,
		AllowDirect: true,
		DenyDelete:  true,
		RePublish:   &jetstream.RePublish{Source: writeSubjects + ">", Destination: echoSubjects + ">"},
	})
	if err != nil {
		return nil, fmt.Errorf("open the log: %w", err)
	}
	log := &Log{conn: conn, js: js, replicas: replicas}
	return log, log.openShelves(ctx, replicas)
}

// Replicated reports whether several servers hold the log.
func (l *Log) Replicated() bool { return l.replicas > 1 }

// Append stores a frame if the writer's last one is at sequence last, and returns once it is on disk.
func (l *Log) Append(ctx context.Context, writer events.Writer, last uint64, frame []byte) (_ uint64, err error) {
	if began := time.Now(); l.Observe != nil {
		defer func() { l.Observe(writer, time.Since(began), err) }()
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	ack, err := l.js.Publish(ctx, writeSubjects+string(writer), frame,
		jetstream.WithExpectLastSequencePerSubject(last), jetstream.WithRetryAttempts(0))
	var refusal *jetstream.APIError
	switch {
	case err == nil:
		return ack.Sequence, nil
	case errors.Is(err, nats.ErrMaxPayload):
		return 0, err
	case !errors.As(err, &refusal) || refusal.ErrorCode == errCodeAppendInFlight:
		return 0, fmt.Errorf("%w: %w", ErrUnanswered, err)
	case refusal.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence:
		return 0, ErrFenced
	}
	return 0, fmt.Errorf("the log refused a write: %s", refusal.Description)
}
