package payloads

import (
	"fmt"

	"github.com/tinylib/msgp/msgp"

	"github.com/sluice-hpc/sluice/internal/packcheck"
)

// batchFormat is the version of a stored batch: the MessagePack array [format, {hash: content}].
const batchFormat = 1

// batch maps hashes to contents.
type batch map[string]string

func encodeBatch(payloads []Payload) []byte {
	data := msgp.AppendUint(msgp.AppendArrayHeader(nil, 2), batchFormat)
	data = msgp.AppendMapHeader(data, uint32(len(payloads)))
	for _, payload := range payloads {
		data = msgp.AppendString(msgp.AppendString(data, payload.Hash), payload.Content)
	}
	return data
}

func decodeBatch(data []byte) (batch, error) {
	if err := packcheck.Whole(data); err != nil {
		return nil, err
	}
	_, data, err := msgp.ReadArrayHeaderBytes(data)
	if err != nil {
		return nil, err
	}
	format, data, err := msgp.ReadUintBytes(data)
	if err != nil || format != batchFormat {
		return nil, fmt.Errorf("format %d is not known to this release of Sluice", format)
	}
	count, data, err := msgp.ReadMapHeaderBytes(data)
	if err != nil {
		return nil, err
	}
	contents := make(batch, count)
	for range count {
		var hash string
		if hash, data, err = msgp.ReadStringBytes(data); err != nil {
			return nil, err
		}
		if contents[hash], data, err = msgp.ReadStringBytes(data); err != nil {
			return nil, err
		}
	}
	return contents, nil
}
