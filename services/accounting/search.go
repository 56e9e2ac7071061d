package accounting

import (
	"context"

	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/projections/clickhouse"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// sight says whose jobs the caller may see, where jobs or their usage are private.
func (v view) sight() *clickhouse.Sight {
	if !v.private.Jobs && !v.private.Usage || v.rights.Operator() {
		return nil
	}
	return &clickhouse.Sight{User: v.rights.User, Accounts: v.rights.Managed()}
}

func parseSearch(call *rpc.Call) (query, error) {
	const day = 24 * 3600
	var req api.SearchRequest
	switch err := call.Decode(&req); {
	case err != nil:
		return nil, err
	case req.Since < 0 || req.Until <= req.Since || req.Totals && req.Until-req.Since > api.MaxSearchDays*day:
		return nil, api.Errorf(api.CodeBadRequest, "A search needs a period that ends after it starts, and for totals one of at most %d days", api.MaxSearchDays)
	case req.Limit < 0 || req.Limit > api.MaxSearchRows || req.Offset < 0 || req.Offset > api.MaxSearchOffset:
		return nil, api.Errorf(api.CodeBadRequest, "A search's limit is at most %d, and its offset %d", api.MaxSearchRows, api.MaxSearchOffset)
	case req.Zone <= -day || req.Zone >= day:
		return nil, api.Errorf(api.CodeBadRequest, "A search's zone is in seconds east of UTC")
	}
	return func(ctx context.Context, f *feed, v view) (rpc.Message, error) {
		f.flushJobs()
		return f.db.Search(ctx, &req, v.sight(), v.now)
	}, nil
}

func parseSamples(call *rpc.Call) (query, error) {
	var req api.SamplesRequest
	return func(ctx context.Context, f *feed, v view) (rpc.Message, error) {
		points, err := f.db.Samples(ctx, req.JobID, v.sight())
		return &api.SamplesReply{Points: points}, err
	}, call.Decode(&req)
}
