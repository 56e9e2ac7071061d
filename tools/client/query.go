package client

import (
	"cmp"
	"context"
	"iter"
	"runtime"
	"slices"

	"github.com/tinylib/msgp/msgp"

	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Ping says which cluster answers.
func (c *Client) Ping(ctx context.Context) (*api.PingReply, error) {
	return ask[api.PingReply](ctx, c, api.OpPing, &api.Empty{})
}

// Cluster returns the configuration and, if asked, the nodes.
func (c *Client) Cluster(ctx context.Context, request api.ClusterRequest) (*api.ClusterReply, error) {
	return ask[api.ClusterReply](ctx, c, api.OpCluster, &request)
}

// Diag returns the scheduler's statistics.
func (c *Client) Diag(ctx context.Context) (*api.DiagReply, error) {
	return ask[api.DiagReply](ctx, c, api.OpDiag, &api.Empty{})
}

// Script returns a live job's batch script, to its owner or an administrator.
func (c *Client) Script(ctx context.Context, id api.Value) (string, error) {
	var reply api.ScriptReply
	err := c.Call(ctx, api.OpScript, &api.ScriptRequest{JobID: id}, &reply)
	return reply.Script, err
}

// Why explains what holds a job back.
func (c *Client) Why(ctx context.Context, id api.Value) (*api.WhyReply, error) {
	return ask[api.WhyReply](ctx, c, api.OpWhy, &api.WhyRequest{JobID: id})
}

// Jobs returns every live job that matches, however many pages that takes. Each page shows a
// moment of its own, and Time is the last one's.
func (c *Client) Jobs(ctx context.Context, request api.JobsRequest) (*api.JobsReply, error) {
	var all api.JobsReply
	var pages [][]api.Job
	unknown := map[api.Value]bool{}
	for page, err := range c.JobPages(ctx, request) {
		if err != nil {
			return nil, err
		}
		all.Time, all.Jobs, pages = page.Time, page.Jobs, append(pages, page.Jobs)
		all.Config = cmp.Or(all.Config, page.Config)
		for _, id := range page.Unknown {
			if !unknown[id] {
				unknown[id], all.Unknown = true, append(all.Unknown, id)
			}
		}
	}
	if len(pages) > 1 {
		all.Jobs = slices.Concat(pages...)
	}
	return &all, nil
}

// JobPages yields what Jobs returns a page at a time, which spares a copy of a long list. An error
// is the last thing yielded.
func (c *Client) JobPages(ctx context.Context, request api.JobsRequest) iter.Seq2[*api.JobsReply, error] {
	return c.jobPages(ctx, request, func() *api.JobsReply { return new(api.JobsReply) })
}

func (c *Client) jobPages(ctx context.Context, request api.JobsRequest, blank func() *api.JobsReply) iter.Seq2[*api.JobsReply, error] {
	return func(yield func(*api.JobsReply, error) bool) {
		request := request
		advance := func(next []byte) bool {
			request.After, _, _ = msgp.ReadUint64Bytes(next)
			return request.After != 0
		}
		decoded(c.pages(ctx, api.OpJobs, &request, advance), blank, yield)
	}
}

// decoded yields each body as a reply, up to the first error.
func decoded[P Message](bodies iter.Seq2[[]byte, error], blank func() P, yield func(P, error) bool) {
	for body, err := range bodies {
		page := blank()
		if err == nil {
			err = rpc.DecodeReply(body, page)
		}
		if err != nil {
			var none P
			yield(none, err)
			return
		}
		if !yield(page, nil) {
			return
		}
	}
}

// pages yields undecoded replies, and fetches each while the one before it is being used. advance
// moves request on by a reply's encoded "next", and reports whether there is more.
func (c *Client) pages(ctx context.Context, op api.Op, request Message, advance func(next []byte) bool) iter.Seq2[[]byte, error] {
	type fetched struct {
		body []byte
		err  error
	}
	return func(yield func([]byte, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		ahead := make(chan fetched, 1)
		fetch := func() {
			body, err := c.exchange(ctx, op, request)
			ahead <- fetched{body, err}
		}
		for fetch(); ; {
			page := <-ahead
			more := page.err == nil && advance(msgp.Locate("next", page.body))
			if more {
				go fetch()
				runtime.Gosched() // On one processor, the request would otherwise wait until this page has been used.
			}
			if !yield(page.body, page.err) || !more {
				return
			}
		}
	}
}
