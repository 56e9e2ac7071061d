// Package relay lets a short-lived command send requests over a connection to the bus that its
// machine already has for that user. Making one takes longer than everything else in an sbatch call,
// and much longer with TLS. The relay is only a shortcut: when it fails, the command connects itself.
//
// Both sides write chunks, each a 32-bit length and that many bytes. The relay starts with the three of a
// Greeting. Then the command sends the three of a Request, and gets the reply, as often as it likes.
package relay

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/sluice-hpc/sluice/internal/tokensocket"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const (
	// MaxRequestBytes bounds a Request.
	MaxRequestBytes = 256 << 10
	// greetingTimeout keeps a frozen relay from delaying a command much.
	greetingTimeout = time.Second
)

// Greeting says which bus the relay serves, whom it takes the caller for, and from which IP address it reaches the bus.
type Greeting struct{ URL, User, Address string }

// Request is for the services or, with a Node, for that node's agent.
type Request struct {
	Node string
	Op   api.Op
	Body []byte
}

// Fits reports whether the relay would take the request.
func (r Request) Fits() bool { return len(r.Node)+len(r.Op)+len(r.Body) <= MaxRequestBytes }

// Path is the relay's socket, beside the token socket.
func Path(tokenSocket string) string { return tokenSocket + ".relay" }

// Conn is one side of a connection to the relay.
type Conn struct {
	*net.UnixConn
	reader   *bufio.Reader
	greeting Greeting
	// ahead has been sent, and its reply has not been read.
	ahead *Request
}

// Wrap starts speaking the protocol on a socket.
func Wrap(socket *net.UnixConn) *Conn {
	return &Conn{UnixConn: socket, reader: bufio.NewReader(socket)}
}

// Dial connects to the relay, and does not wait for it.
func Dial(tokenSocket string) (conn *Conn, err error) {
	err = tokensocket.WithAddress(Path(tokenSocket), func(address string) error {
		socket, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: address, Net: "unix"})
		if err == nil {
			conn = Wrap(socket)
		}
		return err
	})
	return conn, err
}

// Greeting checks that the relay serves the bus at url. Only the first call waits.
func (c *Conn) Greeting(url string) (Greeting, error) {
	if c.greeting.URL == "" {
		deadlineErr := c.SetDeadline(time.Now().Add(greetingTimeout))
		chunks, err := c.receive(3, MaxRequestBytes)
		if err := errors.Join(deadlineErr, err, c.SetDeadline(time.Time{})); err != nil {
			return Greeting{}, err
		}
		c.greeting = Greeting{URL: string(chunks[0]), User: string(chunks[1]), Address: string(chunks[2])}
	}
	if c.greeting.URL != url {
		return Greeting{}, fmt.Errorf("the relay serves %s", c.greeting.URL)
	}
	return c.greeting, nil
}

// Tell sends a request. Only Ask reads a reply, so the connection is of no more use.
func (c *Conn) Tell(r Request) error { return c.send([]byte(r.Node), []byte(r.Op), r.Body) }

// AskAhead sends a query that is likely to be the first Ask, so that its reply can be on the way meanwhile.
func (c *Conn) AskAhead(r Request) error {
	c.ahead = &r
	return c.Tell(r)
}

// Ask makes one attempt at a request. After an error the connection is of no more use.
func (c *Conn) Ask(r Request) ([]byte, error) {
	if ahead := c.ahead; ahead != nil {
		c.ahead = nil
		if reply, err := c.reply(); err != nil || r.Node == ahead.Node && r.Op == ahead.Op && bytes.Equal(r.Body, ahead.Body) {
			return reply, err
		}
	}
	if err := c.Tell(r); err != nil {
		return nil, err
	}
	return c.reply()
}

func (c *Conn) reply() ([]byte, error) {
	chunks, err := c.receive(1, api.MaxMessageBytes)
	if err != nil {
		return nil, err
	}
	return chunks[0], nil
}

// Greet is the relay's first word.
func (c *Conn) Greet(g Greeting) error {
	return c.send([]byte(g.URL), []byte(g.User), []byte(g.Address))
}

// Next waits for a request.
func (c *Conn) Next() (Request, error) {
	chunks, err := c.receive(3, MaxRequestBytes)
	if err != nil {
		return Request{}, err
	}
	return Request{Node: string(chunks[0]), Op: api.Op(chunks[1]), Body: chunks[2]}, nil
}

// Reply answers the last request.
func (c *Conn) Reply(body []byte) error { return c.send(body) }

func (c *Conn) send(chunks ...[]byte) error {
	var buffers net.Buffers
	for _, chunk := range chunks {
		buffers = append(buffers, binary.BigEndian.AppendUint32(nil, uint32(len(chunk))), chunk)
	}
	_, err := buffers.WriteTo(c.UnixConn)
	return err
}

// receive reads count chunks, which may hold maxBytes together.
func (c *Conn) receive(count int, maxBytes uint32) ([][]byte, error) {
	chunks, room := make([][]byte, count), maxBytes
	for i := range chunks {
		var header [4]byte
		if _, err := io.ReadFull(c.reader, header[:]); err != nil {
			return nil, err
		}
		length := binary.BigEndian.Uint32(header[:])
		if length > room {
			return nil, fmt.Errorf("a chunk of %d bytes is over the limit of %d", length, maxBytes)
		}
		chunks[i], room = make([]byte, length), room-length
		if _, err := io.ReadFull(c.reader, chunks[i]); err != nil {
			return nil, err
		}
	}
	return chunks, nil
}
