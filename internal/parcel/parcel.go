// Package parcel wraps bytes for long keeping. A parcel is the MessagePack array
// [format, SHA-256 of the body, body], and its body is the content compressed with zstd.
package parcel

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/tinylib/msgp/msgp"
)

const (
	format = 1
	// MaxContentBytes bounds what Unwrap will allocate.
	MaxContentBytes = 32 << 20
)

// Only bad options make the constructors fail.
var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20), zstd.WithEncoderCRC(false))
		return e
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(2), zstd.WithDecoderMaxMemory(MaxContentBytes))
		return d
	})
)

// Wrap makes a parcel.
func Wrap(content []byte) []byte {
	body := encoder().EncodeAll(content, nil)
	sum := sha256.Sum256(body)
	data := msgp.AppendUint(msgp.AppendArrayHeader(nil, 3), format)
	return msgp.AppendBytes(msgp.AppendBytes(data, sum[:]), body)
}

// Unwrap checks a parcel and returns its content.
func Unwrap(data []byte) ([]byte, error) { return UnwrapInto(nil, data) }

// UnwrapInto is Unwrap that overwrites spare, if that has room.
func UnwrapInto(spare, data []byte) ([]byte, error) {
	parts, data, partsErr := msgp.ReadArrayHeaderBytes(data)
	version, data, versionErr := msgp.ReadUintBytes(data)
	if versionErr == nil && version > format {
		return nil, fmt.Errorf("its format, %d, is not known to this release of Sluice", version)
	}
	want, data, sumErr := msgp.ReadBytesZC(data)
	body, data, bodyErr := msgp.ReadBytesZC(data)
	if errors.Join(partsErr, versionErr, sumErr, bodyErr) != nil || parts != 3 || version != format || len(data) > 0 {
		return nil, errors.New("its wrapping is broken")
	}
	if sum := sha256.Sum256(body); !bytes.Equal(sum[:], want) {
		return nil, errors.New("its checksum is wrong")
	}
	return decoder().DecodeAll(body, spare[:0])
}
