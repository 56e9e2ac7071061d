package events

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"time"
)

//msgp:ignore Stored Entry Chain

// Hash is a running SHA-256 over every frame so far, with its sequence and timestamp.
type Hash [sha256.Size]byte

func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// Position is a point in the log: just after the frame at Seq. The zero value is the beginning.
type Position struct {
	Seq  uint64 `json:"seq"`
	Hash Hash   `json:"hash"`
	// Nanos is log time: the latest timestamp so far, in Unix nanoseconds.
	Nanos int64 `json:"nanos"`
}

// Time is log time.
func (p Position) Time() time.Time { return time.Unix(0, p.Nanos) }

// After is the position that a frame leads to. Unlike a Chain, it checks nothing.
func (p Position) After(stored Stored) Position {
	return Position{Seq: stored.Seq, Hash: p.Hash.extend(stored), Nanos: max(p.Nanos, stored.Nanos)}
}

// Stored is a frame as JetStream holds it.
type Stored struct {
	Seq   uint64
	Nanos int64
	Data  []byte
}

// Entry is a frame that has been checked and decoded, with the position after it.
type Entry struct {
	Position
	*Frame
}

// recentHashes is how far behind the head a writer may have been for its SeenHash to be checked.
// Any later frame covers the same history, so nothing goes unchecked for long.
const recentHashes = 4096

// Chain checks that frames follow one another with nothing altered, missing or reordered.
type Chain struct {
	at     Position
	start  uint64
	recent [recentHashes]Hash
	decode func([]byte) (*Frame, error)
}

// NewChain starts checking after the given position.
func NewChain(after Position) *Chain {
	chain := &Chain{at: after, start: after.Seq, decode: Decode}
	chain.recent[after.Seq%recentHashes] = after.Hash
	return chain
}

// NewFleetingChain is NewChain for a reader that is done with each entry before it takes the next. It uses a Decoder.
func NewFleetingChain(after Position) *Chain {
	chain := NewChain(after)
	chain.decode = new(Decoder).Decode
	return chain
}

// Position is where the chain stands.
func (c *Chain) Position() Position { return c.at }

// Next takes the next frame.
func (c *Chain) Next(stored Stored) (*Entry, error) {
	if stored.Seq != c.at.Seq+1 {
		return nil, fmt.Errorf("frame %d is missing from the log: the next is %d", c.at.Seq+1, stored.Seq)
	}
	frame, err := c.decode(stored.Data)
	if err != nil {
		return nil, fmt.Errorf("frame %d: %w", stored.Seq, err)
	}
	if frame.Seen >= stored.Seq {
		return nil, fmt.Errorf("frame %d is out of order: its writer had seen frame %d", stored.Seq, frame.Seen)
	}
	remembered := frame.Seen >= c.start && c.at.Seq-frame.Seen < recentHashes
	if remembered && c.recent[frame.Seen%recentHashes] != frame.SeenHash {
		return nil, fmt.Errorf("the log up to frame %d is not what the writer of frame %d saw", frame.Seen, stored.Seq)
	}
	c.at = c.at.After(stored)
	c.recent[c.at.Seq%recentHashes] = c.at.Hash
	return &Entry{Position: c.at, Frame: frame}, nil
}

func (h Hash) extend(stored Stored) Hash {
	digest := sha256.New()
	digest.Write(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(h[:], stored.Seq), uint64(stored.Nanos)))
	digest.Write(stored.Data)
	return Hash(digest.Sum(nil))
}
