package keeper

import (
	"bufio"
	"context"
	"net"

	"github.com/tinylib/msgp/msgp"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// idleLines is how many connections a Caller keeps between calls.
const idleLines = 8

// Caller passes requests to a keeper, each on a connection that has no other call open.
type Caller struct {
	dir  string
	idle chan *line
}

type line struct {
	net.Conn
	reader *bufio.Reader
}

// NewCaller returns a Caller for whichever keeper has dir.
func NewCaller(dir string) *Caller { return &Caller{dir: dir, idle: make(chan *line, idleLines)} }

// Ask passes on a user's request of package stepio.
func (c *Caller) Ask(ctx context.Context, call *Call, request msgp.Marshaler, reply msgp.Unmarshaler) error {
	for {
		l, fresh, err := c.take()
		if err != nil {
			return api.Errorf(api.CodeUnavailable, "the node's keeper is not running")
		}
		var answer api.Refusal
		stop := context.AfterFunc(ctx, func() { _ = l.Close() })
		err = l.exchange(call, request, &answer, reply)
		c.giveBack(l, stop() && err == nil)
		switch {
		case err == nil && answer.Error != nil:
			return answer.Error
		case err == nil:
			return nil
		case fresh || ctx.Err() != nil:
			return api.Errorf(api.CodeUnavailable, "the node's keeper did not answer")
		}
		// The keeper had closed the kept connection. Every request can be repeated.
	}
}

// Close drops the connections that are kept.
func (c *Caller) Close() {
	for {
		select {
		case l := <-c.idle:
			_ = l.Close()
		default:
			return
		}
	}
}

func (c *Caller) take() (l *line, fresh bool, err error) {
	select {
	case l := <-c.idle:
		return l, false, nil
	default:
	}
	conn, err := withSocketPath(c.dir, callsName, dialSocket)
	return &line{conn, bufio.NewReader(conn)}, true, err
}

func (c *Caller) giveBack(l *line, usable bool) {
	if usable {
		select {
		case c.idle <- l:
			return
		default:
		}
	}
	_ = l.Close()
}

func (l *line) exchange(call *Call, request msgp.Marshaler, answer *api.Refusal, reply msgp.Unmarshaler) error {
	if err := writeFrames(l, call, request); err != nil {
		return err
	}
	if err := readFrame(l.reader, answer); err != nil || answer.Error != nil {
		return err
	}
	return readFrame(l.reader, reply)
}
