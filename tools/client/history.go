package client

import (
	"context"
	"iter"

	"github.com/tinylib/msgp/msgp"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// History yields accounting's records, a page at a time. An error is the last thing yielded.
func (c *Client) History(ctx context.Context, request api.HistoryRequest) iter.Seq2[*api.HistoryReply, error] {
	return func(yield func(*api.HistoryReply, error) bool) {
		decoded(c.historyPages(ctx, request), func() *api.HistoryReply { return new(api.HistoryReply) }, yield)
	}
}

func (c *Client) historyPages(ctx context.Context, request api.HistoryRequest) iter.Seq2[[]byte, error] {
	return c.pages(ctx, api.OpHistory, &request, func(next []byte) bool {
		request.After, _, _ = msgp.ReadStringBytes(next)
		return request.After != ""
	})
}

// Search finds attempts in history, and sums them up.
func (c *Client) Search(ctx context.Context, request api.SearchRequest) (*api.SearchReply, error) {
	return ask[api.SearchReply](ctx, c, api.OpSearch, &request)
}

// Usage sums up what jobs held in a period.
func (c *Client) Usage(ctx context.Context, request api.UsageRequest) (*api.UsageReply, error) {
	return ask[api.UsageReply](ctx, c, api.OpUsage, &request)
}

// Import adds another workload manager's finished jobs to history. It is for administrators.
func (c *Client) Import(ctx context.Context, records []api.Record) error {
	return c.Call(ctx, api.OpImport, &api.ImportRequest{Records: records}, &api.Empty{})
}
