package gateway

import (
	"context"
	"slices"

	"github.com/sluice-hpc/sluice/internal/query"
	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/schemas/api"
)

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
