package client

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/tinylib/msgp/msgp"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// SkimJobs is JobPages for a caller that keeps no page. Each overwrites the one before, which is much quicker.
func (c *Client) SkimJobs(ctx context.Context, request api.JobsRequest) iter.Seq2[*api.JobsReply, error] {
	page := new(api.JobsReply)
	return c.jobPages(ctx, request, func() *api.JobsReply {
		clear(page.Jobs[:cap(page.Jobs)]) // Decoding leaves what a message omits.
		*page = api.JobsReply{Jobs: page.Jobs[:0]}
		return page
	})
}

// skimmedRecords are few enough to stay in the processor's cache.
const skimmedRecords = 64

// SkimHistory is History for a caller who keeps nothing: its pages are short, and each overwrites
// the one before. A reply can hold tens of thousands of records, so even one reused page for all of
// them, as SkimJobs has, would take much memory, and the time to fill it.
func (c *Client) SkimHistory(ctx context.Context, request api.HistoryRequest) iter.Seq2[*api.HistoryReply, error] {
	return func(yield func(*api.HistoryReply, error) bool) {
		for body, err := range c.historyPages(ctx, request) {
			more := false
			if err == nil {
				more, err = skim(body, func(page *api.HistoryReply) bool { return yield(page, nil) })
			}
			if err != nil {
				yield(nil, err)
			}
			if !more {
				return
			}
		}
	}
}

// skim yields at least one page, and reports whether yield took all of them.
func skim(body []byte, yield func(*api.HistoryReply) bool) (more bool, err error) {
	now, _, timeErr := msgp.ReadInt64Bytes(from("time", body))
	cluster, _, clusterErr := msgp.ReadStringBytes(from("cluster", body))
	left, rest, err := msgp.ReadArrayHeaderBytes(from("records", body))
	if err := errors.Join(timeErr, clusterErr, err); err != nil {
		return false, fmt.Errorf("unreadable reply: %w", err)
	}
	records := make([]api.Record, min(left, skimmedRecords))
	for first := true; first || left > 0; first = false {
		page := api.HistoryReply{Time: now, Cluster: cluster, Records: records[:min(left, skimmedRecords)]}
		clear(page.Records)
		for i := range page.Records {
			if rest, err = page.Records[i].UnmarshalMsg(rest); err != nil {
				return false, fmt.Errorf("unreadable reply: %w", err)
			}
		}
		if left -= uint32(len(page.Records)); !yield(&page) {
			return false, nil
		}
	}
	return true, nil
}

// from returns a map from the value of key on, or nil. msgp.Locate would first read the value to its end.
func from(key string, body []byte) []byte {
	entries, rest, err := msgp.ReadMapHeaderBytes(body)
	for ; err == nil && entries > 0; entries-- {
		var found []byte
		if found, rest, err = msgp.ReadStringZC(rest); err != nil || string(found) == key {
			break
		}
		rest, err = msgp.Skip(rest)
	}
	if err != nil || entries == 0 {
		return nil
	}
	return rest
}
