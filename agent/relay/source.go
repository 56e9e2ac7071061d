package relay

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sluice-hpc/sluice/schemas/stepio"
)

const (
	readBytes = 64 << 10
	// flushBytes is the most that a pipe holds, unless root enlarges it.
	flushBytes = 1 << 20
)

// readBuffers are shared, so that an idle task costs no memory.
var readBuffers = sync.Pool{New: func() any { return new([readBytes]byte) }}

// Sink is where a Source's text goes.
type Sink struct {
	// AwaitRoom, if set, is called before each read that is not part of a flush.
	AwaitRoom func()
	// Write may keep the text.
	Write func(text []byte)
	// Unbuffered lets text pass before its line has ended.
	Unbuffered bool
}

// Source reads one output stream of a task.
type Source struct {
	file *os.File
	raw  syscall.RawConn
	sink Sink

	// mutex is held from a read until its text is written, which keeps the order.
	mutex   sync.Mutex
	partial []byte
}

// NewSource starts to read a file that is not blocking, and owns it.
func NewSource(file *os.File, sink Sink) *Source {
	raw, _ := file.SyscallConn() // It fails only for a nil file.
	s := &Source{file: file, raw: raw, sink: sink}
	go s.follow()
	return s
}

func (s *Source) follow() {
	for open := true; open; {
		if s.sink.AwaitRoom != nil {
			s.sink.AwaitRoom()
		}
		err := s.raw.Read(func(fd uintptr) (ready bool) {
			s.mutex.Lock()
			defer s.mutex.Unlock()
			n, err := s.read(fd)
			if errors.Is(err, unix.EAGAIN) {
				return false
			}
			if open = n > 0; !open {
				s.endLine()
			}
			return true
		})
		open = open && err == nil
	}
}

// read passes on the lines that one read completes. A terminal that has been hung up gives EIO.
func (s *Source) read(fd uintptr) (int, error) {
	buffer := readBuffers.Get().(*[readBytes]byte)
	defer readBuffers.Put(buffer)
	n, err := unix.Read(int(fd), buffer[:])
	if n <= 0 {
		return 0, err
	}
	whole := bytes.LastIndexByte(buffer[:n], '\n') + 1
	if s.sink.Unbuffered || whole == 0 && len(s.partial)+n > stepio.MaxLineBytes {
		whole = n
	}
	if whole > 0 {
		s.sink.Write(slices.Concat(s.partial, buffer[:whole]))
		s.partial = nil
	}
	s.partial = append(s.partial, buffer[whole:n]...)
	return n, nil
}

func (s *Source) endLine() {
	if len(s.partial) > 0 {
		s.sink.Write(s.partial)
		s.partial = nil
	}
}

// Flush passes on all that has been written so far, whether or not there is room.
func (s *Source) Flush() {
	_ = s.raw.Control(func(fd uintptr) { // It fails only after Close.
		s.mutex.Lock()
		defer s.mutex.Unlock()
		for total, n := 0, 1; n > 0 && total < flushBytes; total += n {
			n, _ = s.read(fd)
		}
		s.endLine()
	})
}

// Close flushes and stops.
func (s *Source) Close() {
	s.Flush()
	_ = s.file.Close() // It was only read.
}
