package eventlog

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/sluice-hpc/sluice/internal/parcel"
)

// The streams beside the log.
const (
	ArchiveStream  = "SLUICE_ARCHIVE"
	SnapshotStream = "SLUICE_SNAPSHOTS"
)

const (
	archiveSubjects  = "sluice.archive."
	snapshotSubjects = "sluice.snapshot."

	// bulkTimeout bounds an exchange that moves or removes megabytes.
	bulkTimeout = 10 * time.Second
)

// ErrDamaged means that stored data is wrong or missing, so that trying again will not help.
var ErrDamaged = errors.New("damage")

// shelf is a stream of parcels. Each has a subject of its own, whose numbers describe it, so the
// stream's list of subjects is its index.
type shelf struct {
	js             jetstream.JetStream
	stream, prefix string
}

func (l *Log) openShelves(ctx context.Context, replicas int) error {
	l.archive = shelf{l.js, ArchiveStream, archiveSubjects}
	l.snapshots = shelf{l.js, SnapshotStream, snapshotSubjects}
	for _, s := range []shelf{l.archive, l.snapshots} {
		_, err := l.js.CreateOrUpdateStream(ctx, jetstream.StreamConfig{
			Name: s.stream, Subjects: []string{s.prefix + ">"}, Storage: jetstream.FileStorage, MaxMsgsPerSubject: 1,
			Replicas: replicas,
		})
		if err != nil {
			return fmt.Errorf("open %s: %w", s.stream, err)
		}
	}
	return nil
}

func (s shelf) subject(label []uint64) string {
	tokens := make([]string, len(label))
	for i, number := range label {
		tokens[i] = strconv.FormatUint(number, 10)
	}
	return s.prefix + strings.Join(tokens, ".")
}

// onStream runs a request on a stream, with a time limit.
func onStream(ctx context.Context, js jetstream.JetStream, name string, request func(context.Context, jetstream.Stream) error) error {
	ctx, cancel := context.WithTimeout(ctx, bulkTimeout)
	defer cancel()
	stream, err := js.Stream(ctx, name)
	if err == nil {
		err = request(ctx, stream)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// list returns the labels that have the given length, in no order, and the stream's last sequence.
func (s shelf) list(ctx context.Context, length int) (labels [][]uint64, last uint64, err error) {
	err = onStream(ctx, s.js, s.stream, func(ctx context.Context, stream jetstream.Stream) error {
		last = stream.CachedInfo().State.LastSeq
		info, err := stream.Info(ctx, jetstream.WithSubjectFilter(s.prefix+"*"+strings.Repeat(".*", length-1)))
		if err != nil {
			return err
		}
		for subject := range info.State.Subjects {
			var label []uint64
			for token := range strings.SplitSeq(strings.TrimPrefix(subject, s.prefix), ".") {
				number, err := strconv.ParseUint(token, 10, 64)
				if err != nil {
					return fmt.Errorf("%w: a message has the subject %q", ErrDamaged, subject)
				}
				label = append(label, number)
			}
			labels = append(labels, label)
		}
		return nil
	})
	return labels, last, err
}

func (s shelf) put(ctx context.Context, label []uint64, wrapped []byte, options ...jetstream.PublishOpt) error {
	ctx, cancel := context.WithTimeout(ctx, bulkTimeout)
	defer cancel()
	if _, err := s.js.Publish(ctx, s.subject(label), wrapped, options...); err != nil {
		return fmt.Errorf("%s: %w", s.stream, err)
	}
	return nil
}

// get returns the content of a parcel. It may overwrite spare.
func (s shelf) get(ctx context.Context, label []uint64, spare []byte) (content []byte, err error) {
	err = onStream(ctx, s.js, s.stream, func(ctx context.Context, stream jetstream.Stream) error {
		msg, err := stream.GetLastMsgForSubject(ctx, s.subject(label))
		if err == nil {
			content, err = parcel.UnwrapInto(spare, msg.Data)
		} else if !errors.Is(err, jetstream.ErrMsgNotFound) {
			return err
		}
		if err != nil {
			return fmt.Errorf("%w in %s: %w", ErrDamaged, s.subject(label), err)
		}
		return nil
	})
	return content, err
}

func (s shelf) purge(ctx context.Context, subjects string) error {
	return onStream(ctx, s.js, s.stream, func(ctx context.Context, stream jetstream.Stream) error {
		return stream.Purge(ctx, jetstream.WithPurgeSubject(subjects))
	})
}
