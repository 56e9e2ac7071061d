package node

import (
	"context"

	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/internal/writer"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// serveClients starts taking the requests of srun and salloc, and watching that they are still there.
func (s *service) serveClients() (stop func(), err error) {
	s.prober = &prober{conn: s.Conn, replies: s.Conn.NewInbox() + "."}
	sub, err := s.Conn.Subscribe(s.prober.replies+">", s.prober.hear)
	if err != nil {
		return nil, err
	}
	unsubscribe := func() { _ = sub.Unsubscribe() } // It fails only on a closed connection.
	stopRoutes, err := rpc.Routes{api.OpCreateStep: s.receiveStep, api.OpRelease: s.receiveRelease}.Serve(s.Conn, rpc.ServeUsers)
	if err != nil {
		unsubscribe()
		return nil, err
	}
	return func() {
		stopRoutes()
		unsubscribe()
	}, nil
}

func (s *service) receiveStep(call *rpc.Call) error {
	var body api.CreateStepRequest
	if err := call.Decode(&body); err != nil {
		return err
	}
	if refusal := CheckStep(&body); refusal != nil {
		return refusal
	}
	var highest uint64
	for _, part := range body.Parts {
		highest = max(highest, part.JobID)
	}
	return s.queue(call, body.Key, highest, &Ask{Create: &body})
}

func (s *service) receiveRelease(call *rpc.Call) error {
	var body api.ReleaseRequest
	if err := call.Decode(&body); err != nil {
		return err
	}
	return s.queue(call, "", body.JobID, &Ask{Release: &body})
}

func (s *service) queue(call *rpc.Call, key string, job uint64, ask *Ask) (err error) {
	if ask.Request, err = writer.NewRequest(call, key); err != nil {
		return err
	}
	return writer.OnceConfirmed(s.Fold, job, call, func() error { return s.asks.Put(call.Caller, call.Size(), ask) })
}

// takeAsks waits for the fold, since a request may name an allocation that it has not reached yet.
func (s *service) takeAsks(ctx context.Context) []*Ask {
	asks := s.asks.Take()
	if len(asks) == 0 {
		return nil
	}
	err := s.Fold.Sync(ctx)
	if err == nil {
		return asks
	}
	for _, ask := range asks {
		ask.Refuse(writer.Unavailable(err))
	}
	return nil
}
