package scheduling

import (
	"context"
	"time"

	"github.com/sluice-hpc/sluice/internal/jobref"
	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/internal/writer"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
)

func (s *service) routes(ctx context.Context) rpc.Routes {
	return rpc.Routes{
		api.OpCancel:            route(s, Cancel, func(b *api.CancelRequest) string { return b.Key }),
		api.OpControl:           route(s, Control, func(b *api.ControlRequest) string { return b.Key }),
		api.OpUpdateJobs:        route(s, s.updateJobs(ctx), func(b *api.UpdateJobsRequest) string { return b.Key }),
		api.OpUpdateNodes:       route(s, UpdateNodes, func(b *api.UpdateNodesRequest) string { return b.Key }),
		api.OpUpdatePartition:   route(s, UpdatePartition, func(b *api.UpdatePartitionRequest) string { return b.Key }),
		api.OpUpdateReservation: route(s, UpdateReservation, func(b *api.UpdateReservationRequest) string { return b.Key }),
		api.OpReconfigure:       route(s, s.reconfigure, func(b *api.ReconfigureRequest) string { return b.Key }),
	}
}

// route makes the handler that reads one kind of request and queues it for the core.
func route[T any, Body interface {
	*T
	rpc.Message
}](s *service, build func(Asked, Body) (Request, error), key func(Body) string) func(*rpc.Call) error {
	return func(call *rpc.Call) error {
		body := Body(new(T))
		if err := call.Decode(body); err != nil {
			return err
		}
		keyed, account, err := writer.Identify(call, key(body))
		if err != nil {
			return err
		}
		request, err := build(Asked{Request: keyed, Who: account.Who}, body)
		if err != nil {
			return err
		}
		return writer.OnceConfirmed(s.Fold, jobref.Highest(jobsNamedIn(body)...), call, func() error {
			return s.inbox.Put(call.Caller, call.Size(), request)
		})
	}
}

func jobsNamedIn(body rpc.Message) []api.Value {
	switch body := body.(type) {
	case *api.CancelRequest:
		return body.Filter.IDs
	case *api.ControlRequest:
		return body.Filter.IDs
	case *api.UpdateJobsRequest:
		return body.Filter.IDs
	}
	return nil
}

// reconfigure reads the files here, so that a slow disk does not hold up scheduling. Their errors
// quote them, so the caller is checked first.
func (s *service) reconfigure(asked Asked, _ *api.ReconfigureRequest) (Request, error) {
	admin := false
	s.Fold.Read(func(state *cluster.State, _ time.Time) { admin = state.Rights(asked.Who.User).Admin() })
	if !admin {
		return nil, errNotAdmin
	}
	config, err := s.LoadConfig()
	if err != nil {
		return nil, api.Errorf(api.CodeInvalidConfig, "%v", err)
	}
	return Reconfigure(asked, config), nil
}
