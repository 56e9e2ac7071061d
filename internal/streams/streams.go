// Package streams creates the JetStream streams that a restore must be able to renumber.
package streams

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"
)

// Open creates a stream or brings its settings up to date. The stream keeps its first sequence,
// which a replica needs if it has to start from nothing.
func Open(ctx context.Context, js jetstream.JetStream, config jetstream.StreamConfig) (jetstream.Stream, error) {
	existing, err := js.Stream(ctx, config.Name)
	if err == nil {
		config.FirstSeq = existing.CachedInfo().Config.FirstSeq
	} else if !errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, err
	}
	return js.CreateOrUpdateStream(ctx, config)
}

// Restart replaces a stream with an empty one, whose first message will have the given sequence.
func Restart(ctx context.Context, js jetstream.JetStream, name string, first uint64) error {
	stream, err := js.Stream(ctx, name)
	if err == nil {
		err = js.DeleteStream(ctx, name)
	}
	if err == nil {
		config := stream.CachedInfo().Config
		config.FirstSeq = first
		_, err = js.CreateStream(ctx, config)
	}
	if err != nil {
		return fmt.Errorf("empty %s: %w", name, err)
	}
	return nil
}
