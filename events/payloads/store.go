// Package payloads stores jobs' scripts and environments. They hold secrets, so they stay out of the
// log, which has only their hashes. Many go into one message, so that they share a disk sync.
package payloads

import (
	"context"
	"errors"
	"fmt"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/streams"
)

const (
	// StreamName is the store's stream.
	StreamName = "SLUICE_PAYLOADS"
	subject    = "sluice.payloads"

	// batchBytes is where a batch closes. Reading one payload reads its whole batch.
	batchBytes = 256 << 10
	// knownHashes is how many recent payloads are recognised, and not stored again.
	knownHashes = 16 << 10
	// cachedBatches is how many batches readers keep.
	cachedBatches = 16

	requestTimeout = 5 * time.Second
)

// ErrGone means that the store does not have a payload.
var ErrGone = errors.New("the script or environment is no longer stored")

// Store is the payload store. It is safe for concurrent use.
type Store struct {
	js      jetstream.JetStream
	stream  jetstream.Stream
	known   *lru.Cache[string, uint64]
	batches *lru.Cache[uint64, batch]
}

// Open opens the store on a connection to the JetStream account, and creates it if it is not there.
func Open(ctx context.Context, conn *nats.Conn, replicas int) (*Store, error) {
	js, err := jetstream.New(conn)
	if err != nil {
		return nil, err
	}
	stream, err := streams.Open(ctx, js, jetstream.StreamConfig{
		Name: StreamName, Subjects: []string{subject, subject + ".>"}, Storage: jetstream.FileStorage, AllowRollup: true, Replicas: replicas,
	})
	if err != nil {
		return nil, fmt.Errorf("open the payload store: %w", err)
	}
	known, _ := lru.New[string, uint64](knownHashes) // Only a size below 1 fails.
	batches, _ := lru.New[uint64, batch](cachedBatches)
	return &Store{js: js, stream: stream, known: known, batches: batches}, nil
}

// Refs says where payloads were stored, by hash.
type Refs map[string]uint64

// Of returns the reference to a payload.
func (r Refs) Of(payload Payload) events.PayloadRef {
	return events.PayloadRef{Batch: r[payload.Hash], Hash: payload.Hash}
}

// Put returns once every payload is on disk.
func (s *Store) Put(ctx context.Context, payloads []Payload) (Refs, error) {
	refs := Refs{}
	var fresh []Payload
	for _, payload := range payloads {
		if _, seen := refs[payload.Hash]; seen || payload.Hash == "" {
			continue
		}
		seq, stored := s.known.Get(payload.Hash)
		if refs[payload.Hash] = seq; !stored {
			fresh = append(fresh, payload)
		}
	}
	for len(fresh) > 0 {
		count := batchLength(fresh)
		seq, err := s.publish(ctx, fresh[:count])
		if err != nil {
			return nil, fmt.Errorf("store scripts: %w", err)
		}
		for _, payload := range fresh[:count] {
			refs[payload.Hash] = seq
			s.known.Add(payload.Hash, seq)
		}
		fresh = fresh[count:]
	}
	return refs, nil
}

// batchLength is how many of the payloads go into the next batch: at least one.
func batchLength(payloads []Payload) int {
	size := 0
	for i, payload := range payloads {
		if size += len(payload.Hash) + len(payload.Content); size > batchBytes && i > 0 {
			return i
		}
	}
	return len(payloads)
}

func (s *Store) publish(ctx context.Context, payloads []Payload) (uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	ack, err := s.js.Publish(ctx, subject, encodeBatch(payloads))
	if err != nil {
		return 0, err
	}
	return ack.Sequence, nil
}

// Script returns a stored script.
func (s *Store) Script(ctx context.Context, ref events.PayloadRef) (string, error) {
	contents, cached := s.batches.Get(ref.Batch)
	if !cached {
		var err error
		if contents, err = s.load(ctx, ref.Batch); err != nil {
			return "", err
		}
		s.batches.Add(ref.Batch, contents)
	}
	content, found := contents[ref.Hash]
	if !found {
		return "", ErrGone
	}
	return content, nil
}

// Env returns a stored environment, or nil for a job that has none.
func (s *Store) Env(ctx context.Context, ref events.PayloadRef) ([]string, error) {
	if ref.IsZero() {
		return nil, nil
	}
	content, err := s.Script(ctx, ref)
	if err != nil {
		return nil, err
	}
	return Payload{Content: content}.Env(), nil
}

func (s *Store) load(ctx context.Context, seq uint64) (batch, error) {
	data, err := s.Batch(ctx, seq)
	if err != nil {
		return nil, err
	}
	contents, err := decodeBatch(data)
	if err != nil {
		return nil, fmt.Errorf("payload batch %d: %w", seq, err)
	}
	return contents, nil
}
