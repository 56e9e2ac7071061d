package audit

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// An export is exportMagic, a record for each frame, and a closing record. A record is
//
//	sequence (8 bytes) | timestamp (8) | length (4) | the frame | the running hash after it (32)
//
// with numbers in big-endian order. The closing record has sequence 0, the time of the export, and
// no frame. Its hash carries the chain on, so that no byte of the file goes unchecked.
const (
	exportName  = "sluice log export "
	exportMagic = exportName + "1\n"

	recordHeadBytes = 8 + 8 + 4
)

// Exporter writes an export.
type Exporter struct {
	out *bufio.Writer
	at  events.Position
}

// NewExporter starts an export. Errors of out are reported by Add or Finish.
func NewExporter(out io.Writer) *Exporter {
	e := &Exporter{out: bufio.NewWriterSize(out, 1<<20)}
	_, _ = e.out.WriteString(exportMagic)
	return e
}

// Position is the end of the frames so far.
func (e *Exporter) Position() events.Position { return e.at }

// Add writes the next frame. It judges nothing, so that a damaged log can be kept as evidence.
func (e *Exporter) Add(stored events.Stored) error {
	e.at = e.at.After(stored)
	return e.write(stored, e.at.Hash)
}

// Finish closes the export, which holds all that was logged up to the given time.
func (e *Exporter) Finish(nanos int64) error {
	closing := events.Stored{Nanos: nanos}
	if err := e.write(closing, e.at.After(closing).Hash); err != nil {
		return err
	}
	return e.out.Flush()
}

func (e *Exporter) write(stored events.Stored, hash events.Hash) error {
	head := binary.BigEndian.AppendUint64(e.out.AvailableBuffer(), stored.Seq)
	head = binary.BigEndian.AppendUint64(head, uint64(stored.Nanos))
	_, _ = e.out.Write(binary.BigEndian.AppendUint32(head, uint32(len(stored.Data)))) // The writer keeps its error.
	_, _ = e.out.Write(stored.Data)
	_, err := e.out.Write(hash[:])
	return err
}

// Mark is a place in an export between two records.
type Mark struct {
	events.Position
	Offset int64
}

// ExportReader reads an export's frames, and checks each against the hash beside it.
type ExportReader struct {
	in *bufio.Reader
	// Mark is where the reader stands.
	Mark Mark
	// Taken is the time of the export in Unix nanoseconds, once Next has returned io.EOF.
	Taken int64
}

// NewExportReader starts at the beginning of an export.
func NewExportReader(in io.Reader) (*ExportReader, error) {
	r := ResumeExport(in, Mark{Offset: int64(len(exportMagic))})
	magic := make([]byte, len(exportMagic))
	switch _, err := io.ReadFull(r.in, magic); {
	case err != nil && !endedEarly(err):
		return nil, err
	case string(magic) == exportMagic:
		return r, nil
	case err == nil && bytes.HasPrefix(magic, []byte(exportName)):
		return nil, fmt.Errorf("the export's version is not 1: it was altered, or %w", events.ErrNewerFormat)
	}
	return nil, errors.New("not an export of a Sluice log")
}

// ResumeExport reads on from a mark. in starts at the mark's offset.
func ResumeExport(in io.Reader, mark Mark) *ExportReader {
	return &ExportReader{in: bufio.NewReaderSize(in, 64<<10), Mark: mark}
}

// Next returns the next frame, io.EOF after a sound ending, or a *Problem. Other errors are the file's.
func (r *ExportReader) Next() (events.Stored, error) {
	last := r.Mark.Position
	stored, hash, err := r.record()
	switch {
	case errors.Is(err, io.EOF):
		return stored, problemf(last.Seq+1, "or the closing record is missing: the export is cut short after frame %d", last.Seq)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return stored, problemf(last.Seq+1, "or the closing record is incomplete: the export is cut short after frame %d, or a length was altered", last.Seq)
	case err != nil:
		return stored, err
	}
	after := last.After(stored)
	switch {
	case stored.Seq == last.Seq+1 && after.Hash == hash:
		r.Mark = Mark{after, r.Mark.Offset + int64(recordHeadBytes+len(stored.Data)+len(hash))}
		return stored, nil
	case stored.Seq == 0 && after.Hash == hash:
		return stored, r.end(stored.Nanos)
	}
	return stored, r.diagnose(stored, hash)
}

func (r *ExportReader) end(taken int64) error {
	r.Taken = taken
	if _, err := r.in.ReadByte(); err != nil {
		return err
	}
	return problemf(r.Mark.Seq+1, "may have been added: bytes follow the export's closing record")
}

func (r *ExportReader) record() (stored events.Stored, hash events.Hash, err error) {
	var head [recordHeadBytes]byte
	if _, err := io.ReadFull(r.in, head[:]); err != nil {
		return stored, hash, err
	}
	stored.Seq, stored.Nanos = binary.BigEndian.Uint64(head[:]), int64(binary.BigEndian.Uint64(head[8:]))
	size := binary.BigEndian.Uint32(head[16:])
	if size > api.MaxMessageBytes {
		return stored, hash, problemf(r.Mark.Seq+1, "was altered: it claims %d bytes, and a frame has at most %d", size, api.MaxMessageBytes)
	}
	body := make([]byte, int(size)+len(hash))
	if _, err := io.ReadFull(r.in, body); errors.Is(err, io.EOF) {
		return stored, hash, io.ErrUnexpectedEOF
	} else if err != nil {
		return stored, hash, err
	}
	stored.Data = slices.Clip(body[:size])
	return stored, events.Hash(body[size:]), nil
}

// diagnose explains a record that is not the one that should come next.
func (r *ExportReader) diagnose(stored events.Stored, hash events.Hash) *Problem {
	expected, renumbered := r.Mark.Seq+1, stored
	renumbered.Seq = expected
	switch {
	case len(stored.Data) == 0 && stored.Seq != expected:
		return problemf(expected, "is missing, or the export's closing record was altered: its hash does not follow from frame %d", r.Mark.Seq)
	case stored.Seq == expected || r.Mark.After(renumbered).Hash == hash:
		return problemf(expected, "was altered: it does not match the hash beside it")
	case stored.Seq < expected:
		return problemf(expected, "is out of order: frame %d comes again in its place", stored.Seq)
	}
	for previous := stored.Seq; ; {
		later, _, err := r.record()
		switch {
		case err != nil:
			return problemf(expected, "is missing: frame %d follows frame %d", stored.Seq, r.Mark.Seq)
		case later.Seq == expected:
			return problemf(expected, "is out of order: it comes after frame %d", previous)
		}
		previous = later.Seq
	}
}

func endedEarly(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) }
