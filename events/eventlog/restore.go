package eventlog

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sluice-hpc/sluice/internal/parcel"
	"github.com/sluice-hpc/sluice/internal/streams"
)

// restoringSubject has a message from the beginning of a restore to its end.
const restoringSubject = archiveSubjects + "restoring"

// ErrRestoring means that the log cannot be opened until a restore has finished.
var ErrRestoring = errors.New(`a restore has begun and not finished; if it was cut short, run "sluiced restore" again`)

// Restoration is a log that is being filled from a backup. Nobody can open it until Finish.
//
// JetStream stamps each message with the present time, and the hashes cover the stamps. So all
// restored frames go to the archive, and the stream carries on from the next sequence.
type Restoration struct{ *Log }

// BeginRestore readies a log for the frames up to head. It must be empty, or one whose restore was cut short.
func BeginRestore(ctx context.Context, conn *nats.Conn, replicas int, head uint64) (*Restoration, error) {
	l, err := open(ctx, conn, replicas)
	if err != nil {
		return nil, err
	}
	if err = l.checkNotRestoring(ctx); err == nil {
		err = l.checkEmpty(ctx)
	}
	if err != nil && !errors.Is(err, ErrRestoring) {
		return nil, err
	}
	if _, err := l.js.Publish(ctx, restoringSubject, nil); err != nil {
		return nil, err
	}
	if err := errors.Join(l.archive.purge(ctx, archiveSubjects+"*.*"), l.snapshots.purge(ctx, snapshotSubjects+">")); err != nil {
		return nil, err
	}
	return &Restoration{l}, streams.Restart(ctx, l.js, StreamName, head+1)
}

func (l *Log) checkNotRestoring(ctx context.Context) error {
	var restoring bool
	err := onStream(ctx, l.js, ArchiveStream, func(ctx context.Context, stream jetstream.Stream) error {
		_, err := stream.GetLastMsgForSubject(ctx, restoringSubject)
		if restoring = err == nil; errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil
		}
		return err
	})
	if restoring {
		return ErrRestoring
	}
	return err
}

func (l *Log) checkEmpty(ctx context.Context) error {
	for _, name := range []string{StreamName, ArchiveStream, SnapshotStream} {
		stream, err := l.js.Stream(ctx, name)
		if err != nil {
			return err
		}
		if stream.CachedInfo().State.Msgs > 0 {
			return fmt.Errorf("this cluster has a log already (%s is not empty); restore into one whose services have never run", name)
		}
	}
	return nil
}

// Add stores the next segment.
func (r *Restoration) Add(ctx context.Context, segment *Segment) error {
	return r.archive.put(ctx, segment.span().label(), parcel.Wrap(segment.Encode()))
}

// Finish lets the log be opened. Each writer must have a frame in the stream by now, as its fence.
func (r *Restoration) Finish(ctx context.Context) error {
	return r.archive.purge(ctx, restoringSubject)
}
