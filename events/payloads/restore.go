package payloads

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/sluice-hpc/sluice/internal/streams"
)

// A restore cannot choose a message's sequence, so it puts a batch's old one in the subject.
const restoredSubjects = subject + ".restored."

func restoredSubject(batch uint64) string { return restoredSubjects + strconv.FormatUint(batch, 10) }

// Batch returns a batch as it is stored, or ErrGone.
func (s *Store) Batch(ctx context.Context, batch uint64) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	msg, err := s.stream.GetMsg(ctx, batch)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		msg, err = s.stream.GetLastMsgForSubject(ctx, restoredSubject(batch))
	}
	if errors.Is(err, jetstream.ErrMsgNotFound) || err == nil && msg.Subject != subject && msg.Subject != restoredSubject(batch) {
		return nil, ErrGone
	} else if err != nil {
		return nil, fmt.Errorf("read scripts: %w", err)
	}
	return msg.Data, nil
}

// Restart empties the store for a restore. New batches will be numbered above the given one.
func (s *Store) Restart(ctx context.Context, above uint64) error {
	return streams.Restart(ctx, s.js, StreamName, above+1)
}

// RestoreBatch stores what Batch returned in another cluster.
func (s *Store) RestoreBatch(ctx context.Context, batch uint64, data []byte) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err := s.js.Publish(ctx, restoredSubject(batch), data)
	return err
}
