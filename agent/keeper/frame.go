package keeper

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/tinylib/msgp/msgp"
)

// maxFrameBytes is far above a full-size script with its environment.
const maxFrameBytes = 64 << 20

// frameBuffers are reused, since a step's output passes through them a megabyte at a time.
var frameBuffers = sync.Pool{New: func() any { return new([]byte) }}

// writeFrames writes each message after its length, all at once.
func writeFrames(w io.Writer, messages ...msgp.Marshaler) (err error) {
	buffer := frameBuffers.Get().(*[]byte)
	defer frameBuffers.Put(buffer)
	frames := (*buffer)[:0]
	for _, message := range messages {
		start := len(frames)
		if frames, err = message.MarshalMsg(append(frames, 0, 0, 0, 0)); err != nil {
			return err
		}
		binary.LittleEndian.PutUint32(frames[start:], uint32(len(frames)-start-4))
	}
	*buffer = frames
	_, err = w.Write(frames)
	return err
}

func readFrame(r *bufio.Reader, message msgp.Unmarshaler) error {
	var header [4]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return err
	}
	length := binary.LittleEndian.Uint32(header[:])
	if length > maxFrameBytes {
		return fmt.Errorf("a message of %d bytes is over the limit of %d", length, maxFrameBytes)
	}
	buffer := frameBuffers.Get().(*[]byte)
	defer frameBuffers.Put(buffer)
	*buffer = slices.Grow((*buffer)[:0], int(length))
	body := (*buffer)[:length] // Decoding copies what it keeps.
	if _, err := io.ReadFull(r, body); err != nil {
		return err
	}
	_, err := message.UnmarshalMsg(body)
	return err
}
