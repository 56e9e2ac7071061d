package bus

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/minio/highwayhash"
)

// ErrDamaged means that a server's store holds bytes other than those that it wrote.
var ErrDamaged = errors.New("the store is damaged")

// JetStream keeps each stream, and each Raft log, in files NAME/msgs/N.blk. A record in one is its
// length (4 bytes), sequence and time (16), subject's length (2), subject, headers' length (4, if
// the length's top bit is set), headers and message, and a checksum (8).
const (
	recordHeadBytes = 22
	checksumBytes   = 8
	hasHeadersBit   = 1 << 31
)

// scanStore checks every record. JetStream would cut a damaged file short and carry on, with a hole
// in its copy of the log that it never fills and that it serves as the truth.
func scanStore(dir string, replicated bool) error {
	remedy := "restore a backup into an empty folder"
	if replicated {
		remedy = "if the other servers are well, move " + dir + " away, and they will fill a new one"
	}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() || entry.Name() != "msgs" {
			return err
		}
		return scanBlocks(path)
	})
	switch {
	case errors.Is(err, ErrDamaged):
		return fmt.Errorf("%w; %s", err, remedy)
	case errors.Is(err, fs.ErrNotExist):
		return nil
	}
	return err
}

func scanBlocks(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	var blocks []int
	newest := 0
	for _, entry := range entries {
		name, isBlock := strings.CutSuffix(entry.Name(), ".blk")
		if number, err := strconv.Atoi(name); isBlock && err == nil {
			blocks, newest = append(blocks, number), max(newest, number)
		}
	}
	for _, number := range blocks {
		path := filepath.Join(dir, fmt.Sprintf("%d.blk", number))
		block, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		key := sha256.Sum256(fmt.Appendf(nil, "%s-%d", filepath.Base(filepath.Dir(dir)), number))
		sum, err := highwayhash.New64(key[:])
		if err != nil {
			return err
		}
		rest := afterSoundRecords(block, sum)
		if len(rest) > 0 && (number != newest || !tornWrite(rest, sum)) {
			return fmt.Errorf("%w at byte %d of %s", ErrDamaged, len(block)-len(rest), path)
		}
	}
	return nil
}

func afterSoundRecords(block []byte, sum hash.Hash64) []byte {
	for {
		length := soundRecord(block, sum)
		if length == 0 {
			return block
		}
		block = block[length:]
	}
}

// tornWrite reports whether a file's tail is what a crash leaves of a record that was never
// acknowledged: it is cut short or ends in zeros, and no sound record follows.
func tornWrite(tail []byte, sum hash.Hash64) bool {
	if len(tail) < recordHeadBytes {
		return true
	}
	if statedLength(tail) <= len(tail) && !bytes.HasSuffix(tail, make([]byte, checksumBytes)) {
		return false
	}
	for at := range tail {
		// A sequence is far below 2^48, which spares a checksum at nearly every wrong place.
		if record := tail[at:]; len(record) > recordHeadBytes && record[10] == 0 && record[19] != 0 && soundRecord(record, sum) > 0 {
			return false
		}
	}
	return true
}

func statedLength(record []byte) int { return int(binary.LittleEndian.Uint32(record) &^ hasHeadersBit) }

// soundRecord returns the length of the record at the start of data, or 0 if it is not sound.
func soundRecord(data []byte, sum hash.Hash64) int {
	if len(data) < recordHeadBytes {
		return 0
	}
	length := statedLength(data)
	subjectEnd := recordHeadBytes + int(binary.LittleEndian.Uint16(data[20:]))
	bodyStart, bodyEnd := subjectEnd, length-checksumBytes
	if binary.LittleEndian.Uint32(data)&hasHeadersBit != 0 {
		bodyStart += 4
	}
	if length > len(data) || bodyStart > bodyEnd {
		return 0
	}
	sum.Reset()
	for _, part := range [][]byte{data[4:20], data[recordHeadBytes:subjectEnd], data[bodyStart:bodyEnd]} {
		sum.Write(part)
	}
	if sum.Sum64() != binary.LittleEndian.Uint64(data[bodyEnd:]) {
		return 0
	}
	return length
}
