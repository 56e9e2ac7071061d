// Package samples keeps agents' telemetry in the stream SLUICE_TELEMETRY until it has been stored.
// The stream is in one server's memory and drops its oldest, so it can neither slow the log nor fill a disk.
package samples

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sluice-hpc/sluice/internal/packcheck"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/telemetry"
)

const (
	streamName, readerName = "SLUICE_TELEMETRY", "accounting"
	pullSubject            = "$JS.API.CONSUMER.MSG.NEXT." + streamName + "." + readerName

	maxStreamBytes = 64 << 20
	maxBatchBytes  = 1 << 20
	// One Read takes readBytes, or what comes in readWait. That sets the size and the pace of inserts.
	readBytes = 4 << 20
	readWait  = time.Second
	// readBatches is within what a subscription holds unread.
	readBatches = 50_000
)

// Received is a batch with the node that sent it.
type Received struct {
	Node string
	telemetry.Batch
}

// Reader takes each batch once. One that it has taken is lost if its process dies.
type Reader struct{ conn *nats.Conn }

// Open creates the stream if it is not there, on a connection to the JetStream account.
func Open(ctx context.Context, conn *nats.Conn) (*Reader, error) {
	js, err := jetstream.New(conn)
	if err != nil {
		return nil, err
	}
	stream, err := js.CreateOrUpdateStream(ctx, jetstream.StreamConfig{
		Name: streamName, Subjects: []string{telemetry.SubjectPrefix + "*"}, Storage: jetstream.MemoryStorage, Replicas: 1, NoAck: true,
		Retention: jetstream.WorkQueuePolicy, MaxBytes: maxStreamBytes, MaxMsgSize: maxBatchBytes,
	})
	if err != nil {
		return nil, fmt.Errorf("open the stream of samples: %w", err)
	}
	_, err = stream.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{Durable: readerName, AckPolicy: jetstream.AckExplicitPolicy, MaxAckPending: -1})
	if err != nil {
		return nil, fmt.Errorf("read the stream of samples: %w", err)
	}
	return &Reader{conn}, nil
}

// Read returns what has come, which may be nothing. It drops and counts what cannot be decoded.
func (r *Reader) Read() (batches []Received, malformed int, err error) {
	err = r.pull(func(message *nats.Msg) {
		_ = message.Respond(nil) // It acknowledges. At worst the batch comes again.
		if batch, ok := decode(message); ok {
			batches = append(batches, batch)
		} else {
			malformed++
		}
	})
	return batches, malformed, err
}

// pull does what the client's FetchBytes does. That makes room for a million messages at each call,
// which is 16 MB a second for the collector to scan, even on an idle cluster.
func (r *Reader) pull(take func(*nats.Msg)) error {
	sub, err := r.conn.SubscribeSync(r.conn.NewInbox())
	if err != nil {
		return err
	}
	defer func() { _ = sub.Unsubscribe() }() // It fails only on a closed connection.
	request := fmt.Appendf(nil, `{"batch":%d,"max_bytes":%d,"expires":%d}`, readBatches, readBytes, readWait)
	if err := r.conn.PublishRequest(pullSubject, sub.Subject, request); err != nil {
		return err
	}
	for range readBatches {
		message, err := sub.NextMsg(2 * readWait)
		if errors.Is(err, nats.ErrTimeout) {
			return nil
		} else if err != nil {
			return err
		}
		// An agent could set a status too, but only the stream's own messages ask for no acknowledgement.
		if message.Reply == "" {
			return pullError(message.Header.Get("Status"), message.Header.Get("Description"))
		}
		take(message)
	}
	return nil
}

// pullError is nil for a pull that ended at its limit of time or of bytes.
func pullError(status, description string) error {
	if status == "404" || status == "408" || strings.Contains(description, "MaxBytes") || description == "Batch Completed" {
		return nil
	}
	return fmt.Errorf("pull samples: %s %s", status, description)
}

func decode(message *nats.Msg) (batch Received, ok bool) {
	if batch.Node, ok = api.UnescapeName(strings.TrimPrefix(message.Subject, telemetry.SubjectPrefix)); !ok {
		return batch, false
	}
	err := packcheck.Decode(message.Data, &batch.Batch)
	return batch, err == nil && batch.Millis > 0
}
