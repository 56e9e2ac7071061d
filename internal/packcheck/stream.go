package packcheck

import (
	"errors"
	"io"
	"slices"

	"github.com/tinylib/msgp/msgp"
)

const leastReadBytes = 64 << 10

// Stream vets and decodes the elements of one array, which may be too large to hold.
type Stream struct {
	from io.Reader
	// unread is the end of buffer.
	buffer, unread []byte
}

// OpenStream reads the array's header, and returns how many elements it announces.
func OpenStream(from io.Reader) (s *Stream, elements uint32, err error) {
	s = &Stream{from: from}
	_, err = s.cut(func(data []byte) (rest []byte, err error) {
		elements, rest, err = msgp.ReadArrayHeaderBytes(data)
		return rest, err
	})
	return s, elements, err
}

// Next returns the next element, which is whole. It is valid until the next call.
func (s *Stream) Next() ([]byte, error) { return s.cut(msgp.Skip) }

// Decode reads the next element.
func (s *Stream) Decode(into msgp.Unmarshaler) error {
	data, err := s.Next()
	if err == nil {
		_, err = into.UnmarshalMsg(data)
	}
	return err
}

// End reports an error unless everything has been read.
func (s *Stream) End() error {
	err := s.fill()
	switch {
	case len(s.unread) > 0:
		return errors.New("stray bytes at the end")
	case errors.Is(err, io.EOF):
		return nil
	}
	return err
}

// cut returns the bytes that skip passes over, once enough have come.
func (s *Stream) cut(skip func([]byte) ([]byte, error)) ([]byte, error) {
	for {
		rest, err := skip(s.unread)
		if err == nil {
			value := s.unread[:len(s.unread)-len(rest)]
			s.unread = rest
			return value, nil
		}
		if readErr := s.fill(); errors.Is(readErr, io.EOF) {
			return nil, err
		} else if readErr != nil {
			return nil, readErr
		}
	}
}

// fill at least doubles what is unread, so a long element is not skipped over and over.
func (s *Stream) fill() error {
	held := len(s.unread)
	s.buffer = slices.Grow(append(s.buffer[:0], s.unread...), max(held, leastReadBytes))
	added, err := io.ReadFull(s.from, s.buffer[held:cap(s.buffer)])
	s.unread = s.buffer[:held+added]
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return nil
	}
	return err
}
