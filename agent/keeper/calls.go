package keeper

import (
	"bufio"
	"context"
	"errors"
	"net"
	"time"

	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/stepio"
)

// superuser may ask about anybody's task.
const superuser = "root"

// ErrNoSuchTask refuses a call about a task that has ended or has not been ordered.
var ErrNoSuchTask = api.ErrInvalidJobID.WithDetail("the node has no such job or step")

// serveCalls answers beside the main loop. The agent bounds how many calls are open.
func (k *keeper) serveCalls(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			time.Sleep(tickInterval) // Out of descriptors or memory, which passes.
			continue
		}
		go k.serveLine(conn)
	}
}

// serveLine ends at the first failure. An agent that cannot be told has gone, and the client asks its successor.
func (k *keeper) serveLine(conn net.Conn) {
	defer func() { _ = conn.Close() }()
	reader := bufio.NewReader(conn)
	for err := error(nil); err == nil; {
		err = k.serveCall(reader, conn)
	}
}

func (k *keeper) serveCall(reader *bufio.Reader, conn net.Conn) error {
	var call Call
	if err := readFrame(reader, &call); err != nil {
		return err
	}
	var request rpc.Message = new(api.Empty)
	if call.Op != opSurvey {
		request, _ = stepio.Messages(call.Op)
	}
	if request == nil {
		return errors.ErrUnsupported
	}
	if err := readFrame(reader, request); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), stepio.Wait)
	defer cancel()
	reply, err := k.answer(ctx, &call, request)
	if err != nil {
		return writeFrames(conn, &api.Refusal{Error: rpc.AsRefusal(err)})
	}
	return writeFrames(conn, &api.Refusal{}, reply)
}

func (k *keeper) answer(ctx context.Context, call *Call, request rpc.Message) (rpc.Message, error) {
	switch request := request.(type) {
	case *api.Empty:
		return k.survey(), nil
	case *stepio.BroadcastRequest:
		return new(api.Empty), k.broadcast(ctx, call, request)
	case *stepio.StatRequest:
		return k.stat(call)
	}
	s, err := k.findStep(ctx, call)
	if err != nil {
		return nil, err
	}
	switch request := request.(type) {
	case *stepio.LaunchRequest:
		if err := s.accept(&request.Launch); err != nil || request.PullBytes == 0 {
			return new(stepio.PullReply), err
		}
		ctx, cancel := context.WithTimeout(ctx, stepio.LaunchWait)
		defer cancel()
		return s.outbox.Pull(ctx, &stepio.PullRequest{MaxBytes: request.PullBytes})
	case *stepio.PullRequest:
		if request.Follow {
			s.followed.Store(true)
		}
		return s.outbox.Pull(ctx, request)
	}
	select {
	case <-s.launched:
	case <-ctx.Done():
		return nil, api.Errorf(api.CodeUnavailable, "the step has not been launched yet")
	}
	if input, isInput := request.(*stepio.InputRequest); isInput {
		return s.inbox.Push(ctx, input)
	}
	return new(api.Empty), s.control(request.(*stepio.ControlRequest))
}

// findStep returns the caller's own step. A launch may be ahead of the step's order, so it waits.
func (k *keeper) findStep(ctx context.Context, call *Call) (*step, error) {
	for {
		var (
			s     *step
			added <-chan struct{}
		)
		k.do(func() { s, added = k.steps[call.ID], k.stepAdded })
		switch {
		case s != nil && s.spec.User != call.Caller:
			return nil, api.ErrAccessDenied
		case s != nil:
			return s, nil
		case call.Op != stepio.OpLaunch:
			return nil, ErrNoSuchTask
		}
		select {
		case <-added:
		case <-ctx.Done():
			return nil, ErrNoSuchTask
		}
	}
}
