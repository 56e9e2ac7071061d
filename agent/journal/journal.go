// Package journal keeps a small state on disk as a snapshot and the changes since.
//
// A journal is a header and then records, each a little-endian length, a CRC-32C and a MessagePack
// body. The rest of the file is zeros, written in advance so that a sync has no metadata to wait for.
// When they run out, a new file with a new snapshot takes the old one's place.
package journal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tinylib/msgp/msgp"
	"golang.org/x/sys/unix"
)

const (
	magic   = "SLUICE-JOURNAL\n"
	version = 1

	recordHeaderBytes = 8
	// minRoomBytes holds a few thousand changes between two snapshots.
	minRoomBytes = 256 << 10
)

// Journal appends to one file. It is not safe for concurrent use.
type Journal struct {
	path       string
	snapshot   func() msgp.Marshaler
	file       *os.File
	used, size int
}

// Read returns the records at path, oldest first, or none if there is no file. A record that a
// crash cut short ends the list. Damage before the last record is an error.
func Read[T any, P interface {
	*T
	msgp.Unmarshaler
}](path string) ([]T, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	data, ok := bytes.CutPrefix(data, []byte(magic))
	if !ok || len(data) == 0 {
		return nil, fmt.Errorf("%s: %w: it has no header", path, ErrDamaged)
	}
	if data[0] != version {
		return nil, fmt.Errorf("%s has format %d, and this version of Sluice reads format %d", path, data[0], version)
	}
	var records []T
	for data = data[1:]; ; {
		body, rest, intact := cutRecord(data)
		if !intact {
			if _, _, more := cutRecord(rest); more || len(records) == 0 {
				return records, fmt.Errorf("%s: %w in record %d", path, ErrDamaged, len(records)+1)
			}
			return records, nil
		}
		var record T
		if _, err := P(&record).UnmarshalMsg(body); err != nil {
			return records, fmt.Errorf("%s: record %d: %w", path, len(records)+1, err)
		}
		records, data = append(records, record), rest
	}
}

// ErrDamaged comes with the records that were read before the damage.
var ErrDamaged = errors.New("the journal is damaged")

func cutRecord(data []byte) (body, rest []byte, intact bool) {
	if len(data) < recordHeaderBytes {
		return nil, nil, false
	}
	length, sum := int(binary.LittleEndian.Uint32(data)), binary.LittleEndian.Uint32(data[4:])
	data = data[recordHeaderBytes:]
	if length == 0 || length > len(data) {
		return nil, nil, false
	}
	return data[:length], data[length:], checksum(data[:length]) == sum
}

func appendRecord(data []byte, record msgp.Marshaler) ([]byte, error) {
	body, err := record.MarshalMsg(nil)
	data = binary.LittleEndian.AppendUint32(data, uint32(len(body)))
	data = binary.LittleEndian.AppendUint32(data, checksum(body))
	return append(data, body...), err
}

func checksum(body []byte) uint32 { return crc32.Checksum(body, crc32.MakeTable(crc32.Castagnoli)) }

// Create replaces the journal at path with one that holds a snapshot. It calls snapshot again
// whenever the file is full, for one record that stands for all so far.
func Create(path string, snapshot func() msgp.Marshaler) (*Journal, error) {
	j := &Journal{path: path, snapshot: snapshot}
	return j, j.Compact()
}

// Append writes a change that the snapshot already includes. It outlives the process at once, and
// the machine after Sync.
func (j *Journal) Append(change msgp.Marshaler) error {
	data, err := appendRecord(nil, change)
	if err != nil {
		return err
	}
	if j.used+len(data) > j.size {
		return j.Compact()
	}
	if _, err := j.file.WriteAt(data, int64(j.used)); err != nil {
		return err
	}
	j.used += len(data)
	return nil
}

// Sync returns once every change is on the disk.
func (j *Journal) Sync() error {
	if err := unix.Fdatasync(int(j.file.Fd())); err != nil {
		return &fs.PathError{Op: "sync", Path: j.path, Err: err}
	}
	return nil
}

// Compact replaces the file with a synced snapshot.
func (j *Journal) Compact() error {
	data, err := appendRecord(append([]byte(magic), version), j.snapshot())
	if err != nil {
		return err
	}
	used := len(data)
	data = append(data, make([]byte, max(minRoomBytes, 2*used))...)
	file, err := replace(j.path, data)
	if err != nil {
		return err
	}
	if j.file != nil {
		_ = j.file.Close() // It has no name any more, and nothing in it is needed.
	}
	j.file, j.used, j.size = file, used, len(data)
	return nil
}

// Close releases the file, and does not sync it.
func (j *Journal) Close() error { return j.file.Close() }

// replace puts data at path, whole or not at all, and returns the open file.
func replace(path string, data []byte) (_ *os.File, err error) {
	file, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = file.Close() // The first error says more.
		}
	}()
	if _, err := file.Write(data); err != nil {
		return nil, err
	}
	if err := file.Sync(); err != nil {
		return nil, err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return nil, err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	return file, errors.Join(dir.Sync(), dir.Close())
}
