// Package latest shares values that are worth knowing now and not worth logging, such as the
// scheduler's plan. A stream in memory keeps the last of each, and losing one costs nothing.
package latest

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/tinylib/msgp/msgp"

	"github.com/sluice-hpc/sluice/internal/packcheck"
)

const (
	streamName   = "SLUICE_LATEST"
	subjects     = "sluice.latest."
	planSubject  = subjects + "plan"
	loadsSubject = subjects + "loads"

	requestTimeout = 2 * time.Second
)

// Board holds the latest values.
type Board struct {
	Plan  Value[Plan, *Plan]
	Loads Value[Loads, *Loads]
}

// Open opens the board on a connection to the JetStream account.
func Open(ctx context.Context, conn *nats.Conn, replicas int) (*Board, error) {
	js, err := jetstream.New(conn)
	if err != nil {
		return nil, err
	}
	stream, err := js.CreateOrUpdateStream(ctx, jetstream.StreamConfig{
		Name: streamName, Subjects: []string{subjects + "*"}, Storage: jetstream.MemoryStorage, MaxMsgsPerSubject: 1,
		Replicas: replicas,
	})
	if err != nil {
		return nil, fmt.Errorf("open the stream of latest values: %w", err)
	}
	var board Board
	board.Plan.place = place{conn, stream, planSubject}
	board.Loads.place = place{conn, stream, loadsSubject}
	return &board, nil
}

type place struct {
	conn    *nats.Conn
	stream  jetstream.Stream
	subject string
}

// Value is one value on the board.
type Value[T any, P interface {
	*T
	msgp.Marshaler
	msgp.Unmarshaler
}] struct {
	place
	current atomic.Pointer[T]
}

// Post replaces the value, without waiting.
func (v *Value[T, P]) Post(value P) error {
	data, err := value.MarshalMsg(nil)
	if err != nil {
		return err
	}
	return v.conn.Publish(v.subject, data)
}

// Watch keeps Get up to date until ctx ends.
func (v *Value[T, P]) Watch(ctx context.Context) error {
	v.current.Store(nil)
	sub, err := v.conn.Subscribe(v.subject, func(msg *nats.Msg) { v.current.Store(v.decode(msg.Data)) })
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = sub.Unsubscribe() }) // It fails only on a closed connection.
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if last, err := v.stream.GetLastMsgForSubject(ctx, v.subject); err == nil {
		v.current.CompareAndSwap(nil, v.decode(last.Data))
	}
	return nil
}

func (v *Value[T, P]) decode(data []byte) *T {
	value := new(T)
	if packcheck.Decode(data, P(value)) != nil {
		return nil
	}
	return value
}

// Get returns the value, which is zero until one is known. The caller must not change it.
func (v *Value[T, P]) Get() *T {
	if value := v.current.Load(); value != nil {
		return value
	}
	return new(T)
}
