package payloads

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// copiedSubject holds one number: accounting has copied what it wants of the batches below it.
const copiedSubject = subject + ".copied"

// Forget makes Put store anew what it has stored before.
func (s *Store) Forget() { s.known.Purge() }

// Seal returns a batch below which no later Put will refer. It must not run beside a Put.
func (s *Store) Seal(ctx context.Context) (below uint64, err error) {
	s.Forget()
	last, err := s.last(ctx, subject)
	if last == nil {
		return 0, err
	}
	return last.Sequence + 1, nil
}

// last returns a subject's last message, or nil.
func (s *Store) last(ctx context.Context, subject string) (*jetstream.RawStreamMsg, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	msg, err := s.stream.GetLastMsgForSubject(ctx, subject)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, nil //nolint:nilnil // Having none is usual.
	}
	return msg, err
}

// MarkCopied records that accounting has no more use for the batches below the given one.
func (s *Store) MarkCopied(ctx context.Context, below uint64) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err := s.js.PublishMsg(ctx, &nats.Msg{
		Subject: copiedSubject, Data: strconv.AppendUint(nil, below, 10),
		Header: nats.Header{jetstream.MsgRollup: {jetstream.MsgRollupSubject}},
	})
	return err
}

// Copied returns what MarkCopied last recorded, or 0.
func (s *Store) Copied(ctx context.Context) (below uint64, err error) {
	mark, err := s.last(ctx, copiedSubject)
	if mark == nil {
		return 0, err
	}
	return strconv.ParseUint(string(mark.Data), 10, 64)
}

// Expire removes the batches below the given one that are not needed.
func (s *Store) Expire(ctx context.Context, below uint64, needed map[uint64]bool) error {
	lowest := below
	for batch := range needed {
		lowest = min(lowest, batch)
	}
	// To JetStream, sequence 0 would mean all.
	err := s.stream.Purge(ctx, jetstream.WithPurgeSubject(subject), jetstream.WithPurgeSequence(max(1, lowest)))
	for next := lowest; err == nil && next < below; next++ {
		if needed[next] {
			continue
		}
		var msg *jetstream.RawStreamMsg
		if msg, err = s.stream.GetMsg(ctx, next, jetstream.WithGetMsgSubject(subject)); errors.Is(err, jetstream.ErrMsgNotFound) {
			err = nil
			break
		} else if err != nil {
			break
		}
		if next = msg.Sequence; next < below && !needed[next] {
			err = s.stream.DeleteMsg(ctx, next)
		}
	}
	if err == nil {
		err = s.expireRestored(ctx, below, needed)
	}
	if err != nil {
		return fmt.Errorf("expire scripts: %w", err)
	}
	return nil
}

func (s *Store) expireRestored(ctx context.Context, below uint64, needed map[uint64]bool) error {
	stream, err := s.js.Stream(ctx, StreamName) // Info writes to its stream, so that cannot be the shared one.
	if err != nil {
		return err
	}
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(restoredSubjects+"*"))
	if err != nil {
		return err
	}
	for name := range info.State.Subjects {
		batch, err := strconv.ParseUint(strings.TrimPrefix(name, restoredSubjects), 10, 64)
		if err == nil && batch < below && !needed[batch] {
			err = stream.Purge(ctx, jetstream.WithPurgeSubject(name))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
