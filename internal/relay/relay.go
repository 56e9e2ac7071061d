// Package relay lets a short-lived command send requests over a connection to the bus that its
// machine already has for that user. Making one takes longer than everything else in an sbatch call,
// and much longer with TLS. The relay is only a shortcut: when it fails, the command connects itself.
//
// Both sides write chunks, each a 32-bit length and that many bytes. The relay starts with the bus's
// URL and the user's name. Then the command sends an op and a body, and gets the reply, as often as it likes.
package relay

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/sluice-hpc/sluice/internal/tokensocket"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// greetingTimeout keeps a frozen relay from delaying a command much.
const greetingTimeout = time.Second

// Path is the relay's socket, beside the token socket.
func Path(tokenSocket string) string { return tokenSocket + ".relay" }

// Conn is one side of a connection to the relay.
type Conn struct {
	*net.UnixConn
	reader *bufio.Reader
}

// Wrap starts speaking the protocol on a socket.
func Wrap(socket *net.UnixConn) *Conn { return &Conn{socket, bufio.NewReader(socket)} }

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

// Greeting checks that the relay serves the bus at url, and returns whom it takes the caller for.
func (c *Conn) Greeting(url string) (user string, err error) {
	deadlineErr := c.SetDeadline(time.Now().Add(greetingTimeout))
	served, urlErr := c.Receive()
	name, nameErr := c.Receive()
	if err = errors.Join(deadlineErr, urlErr, nameErr); err == nil && string(served) != url {
		err = fmt.Errorf("the relay serves %s", served)
	}
	return string(name), err
}

// Request makes one attempt at a request. After an error the connection is of no more use.
func (c *Conn) Request(op api.Op, body []byte, deadline time.Time) ([]byte, error) {
	if err := errors.Join(c.SetDeadline(deadline), c.Send([]byte(op), body)); err != nil {
		return nil, err
	}
	return c.Receive()
}

// Send writes chunks.
func (c *Conn) Send(chunks ...[]byte) error {
	var buffers net.Buffers
	for _, chunk := range chunks {
		buffers = append(buffers, binary.BigEndian.AppendUint32(nil, uint32(len(chunk))), chunk)
	}
	_, err := buffers.WriteTo(c.UnixConn)
	return err
}

// Receive reads one chunk.
func (c *Conn) Receive() ([]byte, error) {
	var header [4]byte
	if _, err := io.ReadFull(c.reader, header[:]); err != nil {
		return nil, err
	}
	length := binary.BigEndian.Uint32(header[:])
	if length > api.MaxMessageBytes {
		return nil, fmt.Errorf("a chunk of %d bytes is over the limit of %d", length, api.MaxMessageBytes)
	}
	chunk := make([]byte, length)
	_, err := io.ReadFull(c.reader, chunk)
	return chunk, err
}
