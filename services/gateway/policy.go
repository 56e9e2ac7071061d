package gateway

import (
	"context"
	"slices"

	"github.com/sluice-hpc/sluice/internal/jobref"
	"github.com/sluice-hpc/sluice/internal/query"
	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/internal/writer"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func (s *service) accounts(ctx context.Context, call *rpc.Call) (reply rpc.Message, err error) {
	var request api.AccountsRequest
	if err := call.Decode(&request); err != nil {
		return nil, err
	}
	err = s.readAt(ctx, viewerOf(call), request.At, func(v query.View) error {
		reply = v.Accounts()
		return nil
	})
	return reply, err
}

func (s *service) shares(ctx context.Context, call *rpc.Call) (reply rpc.Message, err error) {
	var request api.SharesRequest
	if err := call.Decode(&request); err != nil {
		return nil, err
	}
	if len(request.Accounts)+len(request.Users) > maxNames {
		return nil, api.Errorf(api.CodeTooLarge, "a request may name at most %d accounts and users", maxNames)
	}
	err = s.readAt(ctx, viewerOf(call), request.At, func(v query.View) error {
		reply = v.Shares(&request)
		return nil
	})
	return reply, err
}

// maxNames bounds the comparisons made for each association.
const maxNames = 1000

func (s *service) why(ctx context.Context, call *rpc.Call) (rpc.Message, error) {
	var request api.WhyRequest
	if err := call.Decode(&request); err != nil {
		return nil, err
	}
	if err := s.Fold.Confirm(ctx, jobref.Highest(request.JobID)); err != nil {
		return nil, writer.Unavailable(err)
	}
	var finish func() *api.WhyReply
	if err := s.readAt(ctx, withGroups(call), request.At, func(v query.View) (err error) {
		finish, err = v.Why(request.JobID)
		return err
	}); err != nil {
		return nil, err
	}
	return finish(), nil
}

func (s *service) presets(ctx context.Context, call *rpc.Call) (rpc.Message, error) {
	var request api.PresetsRequest
	if err := call.Decode(&request); err != nil {
		return nil, err
	}
	var pools []api.PoolStatus
	if s.Pools != nil {
		pools = s.Pools()
	}
	reply := &api.PresetsReply{}
	err := s.read(ctx, viewerOf(call), func(v query.View) error {
		hidden := func(owner string) bool { return owner != v.User && (!request.All || !v.Admin()) }
		reply.Presets = slices.DeleteFunc(append([]api.Preset{}, v.State.Presets()...), func(p api.Preset) bool { return hidden(p.Owner) })
		reply.Pools = slices.DeleteFunc(pools, func(p api.PoolStatus) bool { return hidden(p.Owner) })
		return nil
	})
	return reply, err
}
