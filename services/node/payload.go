package node

import (
	"context"
	"errors"
	"time"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/events/payloads"
	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/internal/writer"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// maxPayloadReads bounds the scripts that are on their way to agents at once.
const maxPayloadReads = 32

// readPayload gives an agent the script and environment of a run on its own node, and no other.
func (s *service) readPayload(ctx context.Context, call *rpc.Call) (rpc.Message, error) {
	var request nodeapi.PayloadRequest
	if err := call.Decode(&request); err != nil {
		return nil, err
	}
	var script, env events.PayloadRef
	s.Fold.Read(func(state *cluster.State, _ time.Time) {
		if job := runOn(state, call.Caller, request.RunID); job != nil {
			script, env = job.Script, job.Env
		}
	})
	if script.IsZero() {
		return nil, api.ErrInvalidJobID
	}
	var reply nodeapi.PayloadReply
	var err error
	if reply.Script, err = s.Payloads.Script(ctx, script); err == nil {
		reply.Env, err = s.Payloads.Env(ctx, env)
	}
	if err != nil && !errors.Is(err, payloads.ErrGone) {
		return nil, writer.Unavailable(err)
	}
	return &reply, err
}
