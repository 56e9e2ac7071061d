// Package backup copies a cluster's log and its live jobs' scripts to one file, and fills an empty
// cluster from such a file.
package backup

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/events/eventlog"
	"github.com/sluice-hpc/sluice/internal/parcel"
)

// A file is the line "sluice backup 1", and then parcels, each after its length in four bytes. The
// first byte of a parcel's content says what the rest is.
const (
	magic  = "sluice backup "
	format = 1

	kindHeader  = 'H' // JSON. It comes first.
	kindBatch   = 'P' // A batch's number in eight bytes, and the batch of payloads.
	kindSegment = 'S' // An eventlog.Segment. They come last, from the first frame to the header's.

	batchNumberBytes = 8
)

var errCutShort = errors.New("the backup is cut short")

// Header describes a backup.
type Header struct {
	Cluster string `json:"cluster"`
	// Frames and Hash say where the log ends.
	Frames uint64 `json:"frames"`
	Hash   string `json:"hash"`
	// Conf is the path of the slurm.conf that "sluiced up" was using, if any.
	Conf string `json:"conf,omitempty"`
}

func writeHeader(w io.Writer, header Header) error {
	text, err := json.Marshal(header)
	if err != nil {
		return err
	}
	if _, err := fmt.Fprintf(w, "%s%d\n", magic, format); err != nil {
		return err
	}
	return writeRecord(w, kindHeader, text)
}

func writeBatch(w io.Writer, number uint64, batch []byte) error {
	return writeRecord(w, kindBatch, append(binary.BigEndian.AppendUint64(nil, number), batch...))
}

func writeRecord(w io.Writer, kind byte, content []byte) error {
	data := parcel.Wrap(append([]byte{kind}, content...))
	_, err := w.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(data))), data...))
	return err
}

// visitor takes the contents of a file.
type visitor struct {
	batch   func(number uint64, data []byte) error
	segment func(*eventlog.Segment) error
}

// reader reads a file, whose header it holds.
type reader struct {
	Header
	in *bufio.Reader
}

func newReader(file io.Reader) (*reader, error) {
	r := &reader{in: bufio.NewReader(file)}
	line, err := r.in.ReadSlice('\n')
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull) {
		return nil, err
	}
	var version int
	if _, err := fmt.Sscanf(string(line), magic+"%d\n", &version); err != nil || version < format {
		return nil, errors.New(`not a file that "sluiced backup" wrote`)
	}
	if version > format {
		return nil, fmt.Errorf("backup format %d: %w", version, events.ErrNewerFormat)
	}
	kind, text, err := r.record()
	if err != nil {
		return nil, err
	}
	if kind != kindHeader || json.Unmarshal(text, &r.Header) != nil || r.Frames == 0 {
		return nil, errors.New("the backup has no header")
	}
	return r, nil
}

func (r *reader) record() (kind byte, content []byte, err error) {
	var length uint32
	var data bytes.Buffer
	if err = binary.Read(r.in, binary.BigEndian, &length); err == nil {
		if length > parcel.MaxContentBytes {
			return 0, nil, fmt.Errorf("the backup is damaged: a part claims to have %d bytes", length)
		}
		_, err = io.CopyN(&data, r.in, int64(length))
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return 0, nil, errCutShort
	} else if err != nil {
		return 0, nil, err
	}
	if content, err = parcel.Unwrap(data.Bytes()); err == nil && len(content) == 0 {
		err = errors.New("it is empty")
	}
	if err != nil {
		return 0, nil, fmt.Errorf("a part of the backup is damaged: %w", err)
	}
	return content[0], content[1:], nil
}

// visit reads the rest of the file.
func (r *reader) visit(v visitor) error {
	var at events.Position
	for at.Seq < r.Frames {
		kind, content, err := r.record()
		switch {
		case err != nil:
		case kind == kindBatch && len(content) > batchNumberBytes:
			err = v.batch(binary.BigEndian.Uint64(content), content[batchNumberBytes:])
		case kind == kindSegment:
			err = v.takeSegment(content, &at)
		default:
			err = fmt.Errorf("the backup has a part of the unknown kind %q", kind)
		}
		if err != nil {
			return fmt.Errorf("after frame %d of %d: %w", at.Seq, r.Frames, err)
		}
	}
	if at.Hash.String() != r.Hash {
		return errors.New("the backup's frames do not give the hash in its header")
	}
	if _, err := r.in.ReadByte(); err == nil {
		return errors.New("the backup has stray bytes at its end")
	}
	return nil
}

func (v visitor) takeSegment(content []byte, at *events.Position) error {
	segment, err := eventlog.DecodeSegment(content)
	if err != nil {
		return err
	}
	if segment.Start != *at {
		return errors.New("the next frames do not follow")
	}
	if err := v.segment(segment); err != nil {
		return err
	}
	*at = segment.End
	return nil
}
