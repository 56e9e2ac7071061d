// Package relayd serves the protocol of package relay. It is an ordinary client of the bus, with one
// connection and token for each user, so it gives nobody a right that they would not have alone.
package relayd

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice-hpc/sluice/internal/hostlist"
	"github.com/sluice-hpc/sluice/internal/identity"
	"github.com/sluice-hpc/sluice/internal/locate"
	"github.com/sluice-hpc/sluice/internal/relay"
	"github.com/sluice-hpc/sluice/internal/tokensocket"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

const (
	// maxSockets bounds one user's sockets, and maxLongReplies those that are sent more than a request
	// may hold. That bounds the memory that a user can take here. Further commands connect themselves.
	maxSockets     = 256
	maxLongReplies = 16
	// idleTimeout is how long a user's connection to the bus, or a silent command's socket, is kept.
	idleTimeout = time.Minute
	acceptPause = 50 * time.Millisecond
)

type server struct {
	cluster locate.Cluster
	options []client.Option

	mu    sync.Mutex
	users map[uint32]*user
}

// user is what one uid's commands share.
type user struct {
	sockets     int // guarded by server.mu
	idle        *time.Timer
	longReplies atomic.Int32

	mu  sync.Mutex
	bus *client.Client
}

// Serve relays for the cluster that the variables in env lead to, until ctx ends. The caller must be
// serving that cluster's token socket.
func Serve(ctx context.Context, env []string, options ...client.Option) error {
	getenv := lookUpIn(env)
	s := &server{options: append(options, client.WithEnv(getenv), client.WithRetry(0)), users: map[uint32]*user{}}
	s.cluster = locate.Cluster{URL: getenv(locate.EnvURL), Socket: getenv(locate.EnvSocket)}
	listener, err := listen(relay.Path(s.cluster.Socket))
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() }) // The next start replaces the file.
	for {
		switch socket, err := listener.AcceptUnix(); {
		case err == nil:
			go s.serve(ctx, relay.Wrap(socket))
		case errors.Is(err, net.ErrClosed):
			return nil
		default:
			time.Sleep(acceptPause)
		}
	}
}

func lookUpIn(env []string) func(string) string {
	values := map[string]string{}
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		values[name] = value
	}
	return func(name string) string { return values[name] }
}

func listen(path string) (listener *net.UnixListener, err error) {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	err = tokensocket.WithAddress(path, func(address string) (err error) {
		listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: address, Net: "unix"})
		return err
	})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	return listener, os.Chmod(path, 0o666)
}

// serve hangs up on any failure.
func (s *server) serve(ctx context.Context, conn *relay.Conn) {
	hangUp := func() { _ = conn.Close() }
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()
	uid, err := identity.PeerUID(conn.UnixConn)
	if err != nil {
		return
	}
	u, admitted := s.enter(uid)
	defer s.leave(u)
	if !admitted {
		return
	}
	bus, err := s.connect(ctx, uid, u)
	if err == nil {
		err = conn.Greet(relay.Greeting{URL: s.cluster.URL, User: bus.User(), Address: bus.LocalAddress(ctx)})
	}
	for err == nil {
		err = u.forward(ctx, conn, bus)
	}
}

func (u *user) forward(ctx context.Context, conn *relay.Conn, bus *client.Client) error {
	if err := conn.SetDeadline(time.Now().Add(idleTimeout)); err != nil {
		return err
	}
	request, err := conn.Next()
	if err != nil {
		return err
	}
	reply, err := ask(ctx, bus, request)
	if reply == nil {
		return cmp.Or(err, io.ErrUnexpectedEOF)
	}
	if len(reply) > relay.MaxRequestBytes {
		defer u.longReplies.Add(-1)
		if u.longReplies.Add(1) > maxLongReplies {
			return errors.New("too many long replies wait to be read")
		}
	}
	return conn.Reply(reply)
}

func ask(ctx context.Context, bus *client.Client, request relay.Request) ([]byte, error) {
	if op := string(request.Op); op == "" || api.EscapeName(op) != op {
		return nil, errors.New("an op is one subject token")
	}
	if request.Node == "" {
		return bus.Forward(ctx, request.Op, request.Body, idleTimeout)
	}
	if len(request.Node) > hostlist.MaxNameBytes {
		return nil, errors.New("no node has so long a name")
	}
	ctx, cancel := context.WithTimeout(ctx, idleTimeout)
	defer cancel()
	return bus.ForwardToNode(ctx, request.Node, request.Op, request.Body)
}

func (s *server) enter(uid uint32) (u *user, admitted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if u = s.users[uid]; u == nil {
		u = &user{}
		u.idle = time.AfterFunc(idleTimeout, func() { s.retire(uid, u) })
		s.users[uid] = u
	}
	u.sockets++
	return u, u.sockets <= maxSockets
}

func (s *server) leave(u *user) {
	s.mu.Lock()
	defer s.mu.Unlock()
	u.sockets--
	u.idle.Reset(idleTimeout)
}

func (s *server) retire(uid uint32, u *user) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if u.sockets > 0 || s.users[uid] != u {
		return
	}
	delete(s.users, uid)
	if u.bus != nil {
		u.bus.Close()
	}
}

// connect returns the user's connection. The token socket lets this process ask for anyone's token.
func (s *server) connect(ctx context.Context, uid uint32, u *user) (*client.Client, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.bus != nil {
		return u.bus, nil
	}
	account, err := identity.LookupUID(uid)
	if err == nil {
		account, err = identity.LookupUser(account.Name)
	}
	if err != nil || account.UID != uid {
		return nil, errors.Join(api.ErrAccessDenied, err)
	}
	u.bus, err = client.Connect(ctx, append(slices.Clip(s.options), client.AsUser(account.Name))...)
	return u.bus, err
}
