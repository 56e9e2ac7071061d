package client

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/sluice-hpc/sluice/internal/locate"
	"github.com/sluice-hpc/sluice/internal/relay"
	"github.com/sluice-hpc/sluice/internal/rpc"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// maxRelayed bounds the requests that a client has open with the relay. With more, it connects itself.
const maxRelayed = 4

// shortcut is a client's way through the relay, with a socket for each open request. Once it has been
// left it takes no more. A nil one never takes any.
type shortcut struct {
	cluster  locate.Cluster
	expected *api.JobsRequest
	// address is the machine's, as the bus sees it.
	address string

	mu         sync.Mutex
	idle, busy []*relay.Conn
	left       bool
}

// begin opens the first socket, and does not wait for the relay.
func (s *shortcut) begin() {
	if s == nil {
		return
	}
	if s.dial(); s.expected == nil || len(s.idle) == 0 {
		return
	}
	body, err := rpc.EncodeRequest(s.expected)
	if request := (relay.Request{Op: api.OpJobs, Body: body}); err == nil && request.Fits() && s.idle[0].AskAhead(request) != nil {
		s.leave()
	}
}

func (s *shortcut) dial() {
	if conn, err := relay.Dial(s.cluster.Socket); err == nil { // Connecting directly reports any real fault.
		s.idle = append(s.idle, conn)
	}
}

// join returns whom the relay takes this process for, or "" if it is of no use.
func (s *shortcut) join() (user string) {
	if s != nil && len(s.idle) > 0 {
		if greeting, err := s.idle[0].Greeting(s.cluster.URL); err == nil {
			s.address = greeting.Address
			return greeting.User
		}
	}
	s.leave()
	return ""
}

func (s *shortcut) inUse() bool {
	if s == nil {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.left
}

// leave lets the open requests finish.
func (s *shortcut) leave() {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, conn := range s.idle {
		_ = conn.Close()
	}
	s.idle, s.left = nil, true
}

// close also interrupts the open requests.
func (s *shortcut) close() {
	if s == nil {
		return
	}
	s.leave()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, conn := range s.busy {
		_ = conn.Close()
	}
}

// take returns a socket that must be given back, or nil.
func (s *shortcut) take() *relay.Conn {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.left || len(s.busy) == maxRelayed {
		return nil
	}
	if len(s.idle) == 0 {
		s.dial()
		if len(s.idle) == 0 {
			return nil
		}
	}
	conn := s.idle[0]
	s.idle, s.busy = s.idle[1:], append(s.busy, conn)
	return conn
}

func (s *shortcut) giveBack(conn *relay.Conn, usable bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.busy = slices.DeleteFunc(s.busy, func(other *relay.Conn) bool { return other == conn })
	if usable && !s.left {
		s.idle = append(s.idle, conn)
	} else {
		_ = conn.Close()
	}
}

// try leaves the request to a direct connection unless the relay answers it or time runs out.
// Sending it twice is safe for the same reason that a retry is.
func (s *shortcut) try(ctx context.Context, request relay.Request) (reply []byte, tried bool, err error) {
	if !request.Fits() {
		return nil, false, nil
	}
	conn := s.take()
	if conn == nil {
		return nil, false, nil
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	if _, err = conn.Greeting(s.cluster.URL); err == nil {
		reply, err = conn.Ask(request)
	}
	s.giveBack(conn, stop() && err == nil)
	if err == nil {
		return reply, true, nil
	}
	if !errors.Is(ctx.Err(), context.Canceled) {
		s.leave()
	}
	return nil, ctx.Err() != nil, ctx.Err()
}

// drop sends a request whose reply nobody waits for, and reports whether the relay took it.
func (s *shortcut) drop(request relay.Request) bool {
	conn := s.take()
	if conn == nil {
		return false
	}
	defer s.giveBack(conn, false)
	_, err := conn.Greeting(s.cluster.URL)
	return err == nil && conn.Tell(request) == nil
}
