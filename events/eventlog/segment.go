package eventlog

import (
	"errors"
	"fmt"

	"github.com/tinylib/msgp/msgp"

	"github.com/sluice-hpc/sluice/events"
)

const (
	// segmentFormat is the version of a segment: the MessagePack array
	// [format, start, end, timestamp, frame, timestamp, frame, ...].
	segmentFormat = 1
	segmentHead   = 3

	// SegmentBytes is the usual size of a segment before compression.
	SegmentBytes = 4 << 20
	// frameOverheadBytes is at least what JetStream stores beside a frame.
	frameOverheadBytes = 128
)

// Segment is the frames that lead from one position to another: the unit of the archive and of a backup.
type Segment struct {
	Start, End events.Position
	Frames     []events.Stored
}

// Encode returns the segment's bytes.
func (s *Segment) Encode() []byte {
	size := 2*s.Start.Msgsize() + frameOverheadBytes
	for _, frame := range s.Frames {
		size += msgp.Int64Size + msgp.BytesPrefixSize + len(frame.Data)
	}
	data := msgp.AppendArrayHeader(make([]byte, 0, size), uint32(segmentHead+2*len(s.Frames)))
	data = msgp.AppendUint(data, segmentFormat)
	data, _ = s.Start.MarshalMsg(data) // Generated types always encode.
	data, _ = s.End.MarshalMsg(data)
	for _, frame := range s.Frames {
		data = msgp.AppendBytes(msgp.AppendInt64(data, frame.Nanos), frame.Data)
	}
	return data
}

// DecodeSegment reads a segment. Its frames refer to data.
func DecodeSegment(data []byte) (*Segment, error) {
	length, data, lengthErr := msgp.ReadArrayHeaderBytes(data)
	format, data, formatErr := msgp.ReadUintBytes(data)
	if formatErr == nil && format > segmentFormat {
		return nil, fmt.Errorf("segment format %d: %w", format, events.ErrNewerFormat)
	}
	var s Segment
	data, startErr := s.Start.UnmarshalMsg(data)
	data, endErr := s.End.UnmarshalMsg(data)
	err := errors.Join(lengthErr, formatErr, startErr, endErr)
	for err == nil && len(data) > 0 {
		frame := events.Stored{Seq: s.Start.Seq + uint64(len(s.Frames)) + 1}
		if frame.Nanos, data, err = msgp.ReadInt64Bytes(data); err == nil {
			frame.Data, data, err = msgp.ReadBytesZC(data)
		}
		s.Frames = append(s.Frames, frame)
	}
	count := len(s.Frames)
	if err != nil || format != segmentFormat || count == 0 || int(length) != segmentHead+2*count || s.Frames[count-1].Seq != s.End.Seq {
		return nil, errors.New("not a whole segment")
	}
	return &s, nil
}

// sound reports whether the frames do lead from the start to the end.
func (s *Segment) sound() bool {
	at := s.Start
	for _, frame := range s.Frames {
		at = at.After(frame)
	}
	return at == s.End
}

// Cutter checks frames against the chain, and groups them into segments.
type Cutter struct {
	chain       *events.Chain
	open        Segment
	size, limit int
}

// NewCutter starts after a position. A segment exceeds limit bytes only if it is a single frame.
func NewCutter(after events.Position, limit int) *Cutter {
	return &Cutter{chain: events.NewFleetingChain(after), open: Segment{Start: after, End: after}, limit: limit}
}

// Add takes the next frame. If there was no room for it, it returns the segment that came before.
func (c *Cutter) Add(frame events.Stored) (full *Segment, err error) {
	if _, err := c.chain.Next(frame); err != nil {
		return nil, err
	}
	size := len(frame.Data) + frameOverheadBytes
	if c.size+size > c.limit {
		full = c.Cut()
	}
	c.open.Frames, c.open.End, c.size = append(c.open.Frames, frame), c.chain.Position(), c.size+size
	return full, nil
}

// Cut closes the open segment. It returns nil if that has no frames.
func (c *Cutter) Cut() *Segment {
	closed := c.open
	if len(closed.Frames) == 0 {
		return nil
	}
	c.open, c.size = Segment{Start: closed.End, End: closed.End}, 0
	return &closed
}
