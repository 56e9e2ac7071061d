// Package samples keeps agents' telemetry in the stream SLUICE_TELEMETRY until it has been stored.
// The stream is in one server's memory and drops its oldest, so it can neither slow the log nor fill a disk.
package samples

import (
	"context"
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

	maxStreamBytes = 64 << 20
	maxBatchBytes  = 1 << 20
	// One Read takes readBytes, or what comes in readWait. That sets the size and the pace of inserts.
	readBytes = 4 << 20
	readWait  = time.Second
)

// Received is a batch with the node that sent it.
type Received struct {
	Node string
	telemetry.Batch
}

// Reader takes each batch once. One that it has taken is lost if its process dies.
type Reader struct{ consumer jetstream.Consumer }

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
	consumer, err := stream.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{Durable: readerName, AckPolicy: jetstream.AckExplicitPolicy, MaxAckPending: -1})
	if err != nil {
		return nil, fmt.Errorf("read the stream of samples: %w", err)
	}
	return &Reader{consumer}, nil
}

// Read returns what has come, which may be nothing. It drops and counts what cannot be decoded.
func (r *Reader) Read() (batches []Received, malformed int, err error) {
	messages, err := r.consumer.FetchBytes(readBytes, jetstream.FetchMaxWait(readWait))
	if err != nil {
		return nil, 0, err
	}
	for message := range messages.Messages() {
		_ = message.Ack() // At worst it comes again.
		if batch, ok := decode(message); ok {
			batches = append(batches, batch)
		} else {
			malformed++
		}
	}
	return batches, malformed, messages.Error()
}

func decode(message jetstream.Msg) (batch Received, ok bool) {
	if batch.Node, ok = api.UnescapeName(strings.TrimPrefix(message.Subject(), telemetry.SubjectPrefix)); !ok {
		return batch, false
	}
	err := packcheck.Decode(message.Data(), &batch.Batch)
	return batch, err == nil && batch.Millis > 0
}
