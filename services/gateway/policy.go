package gateway

import (
	"context"

	"github.com/sluice-hpc/sluice/internal/query"
	"github.com/sluice-hpc/sluice/internal/rpc"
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
