// Package pmi is the client's end of PMI, the interface through which the ranks of an MPI program
// find one another. Each node of a step serves its own ranks (see agent/pmi). What concerns all of
// them passes through a Hub in the step's client, as the messages of this package.
package pmi

import (
	"errors"
	"fmt"

	"github.com/tinylib/msgp/msgp"
)

// Limits on what ranks store. The first two are those that the client libraries are built with.
const (
	MaxKeyBytes   = 64
	MaxValueBytes = 1024
	// MaxStoreBytes bounds the pairs of one step, by their Size. Each of its nodes holds them all.
	MaxStoreBytes = 128 << 20
	// MaxNames bounds a step's published names, and the attributes of each of its nodes.
	MaxNames = 4096

	// pairOverheadBytes is about what a map takes for an entry.
	pairOverheadBytes = 64
	// chunkBytes is where a long list of pairs goes on in a further message.
	chunkBytes = 512 << 10
)

// Kind is what a Message says.
type Kind uint8

// The kinds of message.
const (
	// KindPairs brings some of the pairs that were put since the last barrier, and KindBarrier the rest.
	// From a node that means that all of its ranks wait, and from the hub that they may go on.
	KindPairs Kind = iota + 1
	KindBarrier
	// KindGone says that Rank, the first on its node to do so, has closed its socket.
	KindGone
	// KindAbort asks for the end of the step on behalf of Rank, for the reason in Text.
	KindAbort
	// These name a service in their one pair. The hub answers Rank with KindAnswer, which has the
	// pair again if all went well.
	KindPublish
	KindUnpublish
	KindLookup
	KindAnswer
)

// Message passes between a node and the hub.
type Message struct {
	Kind  Kind
	Rank  int
	Text  string
	Pairs []Pair
}

// Pair is a key and its value.
type Pair struct{ Key, Value string }

// Size is what a pair counts against MaxStoreBytes.
func (p Pair) Size() int { return len(p.Key) + len(p.Value) + pairOverheadBytes }

// Check refuses a pair that passes the limits.
func (p Pair) Check() error {
	switch {
	case p.Key == "" || len(p.Key) > MaxKeyBytes:
		return fmt.Errorf("a key has 1 to %d bytes", MaxKeyBytes)
	case len(p.Value) > MaxValueBytes:
		return fmt.Errorf("a value has at most %d bytes", MaxValueBytes)
	}
	return nil
}

// Encode writes the fields, and then each key and value, as MessagePack values in a row.
func (m Message) Encode() []byte {
	data := msgp.AppendString(msgp.AppendInt(msgp.AppendUint8(nil, uint8(m.Kind)), m.Rank), m.Text)
	for _, pair := range m.Pairs {
		data = msgp.AppendString(msgp.AppendString(data, pair.Key), pair.Value)
	}
	return data
}

// Decode reads a message, and checks its pairs.
func Decode(data []byte) (Message, error) {
	kind, data, kindErr := msgp.ReadUint8Bytes(data)
	rank, data, rankErr := msgp.ReadIntBytes(data)
	text, data, textErr := msgp.ReadStringBytes(data)
	m, err := Message{Kind: Kind(kind), Rank: rank, Text: text}, errors.Join(kindErr, rankErr, textErr)
	for err == nil && len(data) > 0 {
		var pair Pair
		var keyErr, valueErr error
		pair.Key, data, keyErr = msgp.ReadStringBytes(data)
		pair.Value, data, valueErr = msgp.ReadStringBytes(data)
		m.Pairs, err = append(m.Pairs, pair), errors.Join(keyErr, valueErr, pair.Check())
	}
	if err != nil {
		return Message{}, fmt.Errorf("a PMI message is damaged: %w", err)
	}
	return m, nil
}

// EncodeBarrier returns the messages that bring pairs and then a barrier.
func EncodeBarrier(pairs []Pair) (messages [][]byte) {
	first, size := 0, 0
	for i, pair := range pairs {
		if size += pair.Size(); size > chunkBytes {
			messages = append(messages, Message{Kind: KindPairs, Pairs: pairs[first:i]}.Encode())
			first, size = i, pair.Size()
		}
	}
	return append(messages, Message{Kind: KindBarrier, Pairs: pairs[first:]}.Encode())
}
