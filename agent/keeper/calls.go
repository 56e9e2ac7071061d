package keeper

import (
	"bufio"
	"context"
	"errors"
	"net"
	"time"

	"github.com/tinylib/msgp/msgp"

	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/stepio"
)

// superuser may ask about anybody's task.
const superuser = "root"

// ErrNoSuchTask refuses a call about a task that has ended or has not been ordered.
var ErrNoSuchTask = api.ErrInvalidJobID.WithDetail("the node has no such job or step")

// Ask passes a user's request of package stepio to the keeper of dir, on a connection of its own.
func Ask(ctx context.Context, dir string, call *Call, request msgp.Marshaler, reply msgp.Unmarshaler) error {
	conn, err := withSocketPath(dir, callsName, dialSocket)
	if err != nil {
		return api.Errorf(api.CodeUnavailable, "the node's keeper is not running")
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	var answer api.Refusal
	reader := bufio.NewReader(conn)
	if err = errors.Join(writeFrame(conn, call), writeFrame(conn, request)); err == nil {
		err = readFrame(reader, &answer)
	}
	if err == nil && answer.Error != nil {
		return answer.Error
	}
	if err != nil || readFrame(reader, reply) != nil {
		return api.Errorf(api.CodeUnavailable, "the node's keeper did not answer")
	}
	return nil
}

// serveCalls answers beside the main loop. The agent bounds how many calls are open.
func (k *keeper) serveCalls(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			time.Sleep(tickInterval) // Out of descriptors or memory, which passes.
			continue
		}
		go k.serveCall(conn)
	}
}

func (k *keeper) serveCall(conn net.Conn) {
	defer func() { _ = conn.Close() }()
	ctx, cancel := context.WithTimeout(context.Background(), stepio.Wait)
	defer cancel()
	var call Call
	reader := bufio.NewReader(conn)
	if readFrame(reader, &call) != nil {
		return
	}
	var request rpc.Message = new(api.Empty)
	if call.Op != opSurvey {
		request, _ = stepio.Messages(call.Op)
	}
	if request == nil || readFrame(reader, request) != nil {
		return
	}
	reply, err := k.answer(ctx, &call, request)
	// An agent that cannot be told has gone, and the client asks its successor.
	if err != nil {
		_ = writeFrame(conn, &api.Refusal{Error: rpc.AsRefusal(err)})
	} else if writeFrame(conn, &api.Refusal{}) == nil {
		_ = writeFrame(conn, reply)
	}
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
		return new(api.Empty), s.accept(&request.Launch)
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

// do has the main loop do some work, and waits for it.
func (k *keeper) do(work func()) {
	done := make(chan struct{})
	k.results <- func() {
		work()
		close(done)
	}
	<-done
}
