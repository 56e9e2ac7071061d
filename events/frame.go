package events

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tinylib/msgp/msgp"

	"github.com/sluice-hpc/sluice/internal/packcheck"
	"github.com/sluice-hpc/sluice/schemas/api"
)

//msgp:ignore Frame Builder Decoder

// Format is the newest frame format that this release reads, and the one that it writes. A frame is
// the MessagePack array [format, header, [[kind, event], ...]].
const Format = 1

const (
	// MaxFrameBytes leaves room in a bus message for the header and for JetStream's own.
	MaxFrameBytes = api.MaxMessageBytes - 64<<10
	// fullFrameBytes is where a writer stops taking on work for a frame. Larger frames gain no
	// throughput, and keep readers of the fold waiting longer.
	fullFrameBytes = 512 << 10
)

// ErrNewerFormat means that a later release wrote the log.
var ErrNewerFormat = errors.New("written by a newer release of Sluice; upgrade this one")

// Header says who wrote a frame, and what they knew.
type Header struct {
	Writer Writer `json:"writer"`
	// Term rises each time another instance of the writer takes over.
	Term uint64 `json:"term"`
	// Instance and Serial let a writer recognise its own frame after an append with no answer.
	Instance string `json:"instance"`
	Serial   uint64 `json:"serial"`
	// Seen is the last sequence that the writer had folded, and SeenHash the running hash there.
	Seen     uint64 `json:"seen"`
	SeenHash Hash   `json:"seen_hash"`
}

// Frame is one message in the log. Its events take effect together.
type Frame struct {
	Header
	Events []Event
}

// Builder collects the events of a frame. It encodes them as they come, so its size is exact.
// A copy of a Builder is a mark to return to.
type Builder struct {
	body  []byte
	count uint32
}

// Add appends events.
func (b *Builder) Add(events ...Event) {
	for _, event := range events {
		b.body = msgp.AppendString(msgp.AppendArrayHeader(b.body, 2), event.Kind())
		b.body = mustAppend(b.body, event)
		b.count++
	}
}

// Grow makes room for about so many bytes, up to a full frame.
func (b *Builder) Grow(bytes int) { b.body = slices.Grow(b.body, min(bytes, fullFrameBytes)) }

// Empty reports whether no event has been added.
func (b *Builder) Empty() bool { return b.count == 0 }

// Full reports whether further work should wait for the next frame.
func (b *Builder) Full() bool { return len(b.body) >= fullFrameBytes }

// Overflowing reports whether the frame is too large to append.
func (b *Builder) Overflowing() bool { return len(b.body) > MaxFrameBytes }

// Encode returns the frame's bytes.
func (b *Builder) Encode(header Header) []byte {
	data := make([]byte, 0, header.Msgsize()+len(b.body)+16)
	data = msgp.AppendUint(msgp.AppendArrayHeader(data, 3), Format)
	data = msgp.AppendArrayHeader(mustAppend(data, &header), b.count)
	return append(data, b.body...)
}

// mustAppend encodes a value of a generated type. Those fail only on interface fields, and have none.
func mustAppend(data []byte, value msgp.Marshaler) []byte {
	data, err := value.MarshalMsg(data)
	if err != nil {
		panic(fmt.Sprintf("encode %T: %v", value, err))
	}
	return data
}

// Decode reads a frame. The result does not refer to data.
func Decode(data []byte) (*Frame, error) { return new(Decoder).Decode(data) }

// maxSpareSubmissions is more than a full frame holds.
const maxSpareSubmissions = 4096

// Decoder reads one frame after another, and spares the collector the largest of the frequent events:
// each frame's JobSubmitted events overwrite the last one's. What their fields point to may be kept.
type Decoder struct {
	submissions []*JobSubmitted
	used        int
}

// Decode reads a frame. The result does not refer to data.
func (d *Decoder) Decode(data []byte) (*Frame, error) {
	d.used = 0
	parts, rest, err := msgp.ReadArrayHeaderBytes(data)
	if err != nil {
		return nil, fmt.Errorf("not a frame: %w", err)
	}
	format, rest, err := msgp.ReadUintBytes(rest)
	switch {
	case err == nil && format > Format:
		return nil, fmt.Errorf("frame format %d: %w", format, ErrNewerFormat)
	case err != nil || format == 0 || parts != 3:
		return nil, errors.New("not a frame: no format version")
	}
	if err := packcheck.Whole(data); err != nil {
		return nil, fmt.Errorf("not a frame: %w", err)
	}
	var frame Frame
	if rest, err = frame.UnmarshalMsg(rest); err != nil {
		return nil, fmt.Errorf("frame header: %w", err)
	}
	count, rest, err := msgp.ReadArrayHeaderBytes(rest)
	if err != nil {
		return nil, fmt.Errorf("frame events: %w", err)
	}
	frame.Events = make([]Event, count)
	for i := range frame.Events {
		if frame.Events[i], rest, err = d.decodeEvent(rest); err != nil {
			return nil, fmt.Errorf("event %d: %w", i, err)
		}
	}
	return &frame, nil
}

// blank returns an empty event of a kind, or nil.
func (d *Decoder) blank(kind []byte) Event {
	if string(kind) == (*JobSubmitted).Kind(nil) && d.used < maxSpareSubmissions {
		if d.used == len(d.submissions) {
			d.submissions = append(d.submissions, new(JobSubmitted))
		}
		event := d.submissions[d.used]
		*event, d.used = JobSubmitted{}, d.used+1
		return event
	}
	if newEvent, known := makers()[string(kind)]; known {
		return newEvent()
	}
	return nil
}

func (d *Decoder) decodeEvent(data []byte) (Event, []byte, error) {
	parts, rest, err := msgp.ReadArrayHeaderBytes(data)
	if err != nil || parts != 2 {
		return nil, nil, errors.New("not a pair of kind and event")
	}
	kind, rest, err := msgp.ReadStringZC(rest)
	if err != nil {
		return nil, nil, fmt.Errorf("kind: %w", err)
	}
	event := d.blank(kind)
	if event == nil {
		return nil, nil, fmt.Errorf("kind %q: %w", kind, ErrNewerFormat)
	}
	if rest, err = event.UnmarshalMsg(rest); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", kind, err)
	}
	if started, ok := event.(*VersionStarted); ok {
		err = CheckVersion(started.Version)
	}
	return event, rest, err
}

// CheckVersion refuses a version of the log that this release does not understand.
func CheckVersion(version int) error {
	if version > Version {
		return fmt.Errorf("version %d of the log: %w", version, ErrNewerFormat)
	}
	return nil
}
