// Package relayd serves the protocol of package relay. It is an ordinary client of the bus, with one
// connection and token for each user, so it gives nobody a right that they would not have alone.
package relayd

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/sluice-hpc/sluice/internal/identity"
	"github.com/sluice-hpc/sluice/internal/locate"
	"github.com/sluice-hpc/sluice/internal/relay"
	"github.com/sluice-hpc/sluice/internal/tokensocket"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

const (
	// maxCommands bounds one user's commands, and so the memory that they can take here. More connect themselves.
	maxCommands = 16
	// idleTimeout is how long a user's connection to the bus, or a silent command's socket, is kept.
	idleTimeout = time.Minute
	acceptPause = 50 * time.Millisecond
)

type server struct {
	cluster locate.Cluster
	getenv  func(string) string

	mu    sync.Mutex
	users map[uint32]*user
}

// user is what one uid's commands share.
type user struct {
	commands int // guarded by server.mu
	idle     *time.Timer

	mu  sync.Mutex
	bus *client.Client
}

// Serve relays for the cluster that the variables in env lead to, until ctx ends. The caller must be
// serving that cluster's token socket.
func Serve(ctx context.Context, env []string) error {
	s := &server{getenv: lookUpIn(env), users: map[uint32]*user{}}
	s.cluster = locate.Cluster{URL: s.getenv(locate.EnvURL), Socket: s.getenv(locate.EnvSocket)}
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
		err = conn.Send([]byte(s.cluster.URL), []byte(bus.User()))
	}
	for err == nil {
		err = forward(ctx, conn, bus)
	}
}

func forward(ctx context.Context, conn *relay.Conn, bus *client.Client) error {
	if err := conn.SetDeadline(time.Now().Add(idleTimeout)); err != nil {
		return err
	}
	op, err := conn.Receive()
	if err != nil {
		return err
	}
	body, err := conn.Receive()
	if err != nil {
		return err
	}
	if len(op) == 0 || api.EscapeName(string(op)) != string(op) {
		return errors.New("an op is one subject token")
	}
	reply, err := bus.Forward(ctx, api.Op(op), body, idleTimeout)
	if reply == nil {
		return err
	}
	return conn.Send(reply)
}

func (s *server) enter(uid uint32) (u *user, admitted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if u = s.users[uid]; u == nil {
		u = &user{}
		u.idle = time.AfterFunc(idleTimeout, func() { s.retire(uid, u) })
		s.users[uid] = u
	}
	u.commands++
	return u, u.commands <= maxCommands
}

func (s *server) leave(u *user) {
	s.mu.Lock()
	defer s.mu.Unlock()
	u.commands--
	u.idle.Reset(idleTimeout)
}

func (s *server) retire(uid uint32, u *user) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if u.commands > 0 || s.users[uid] != u {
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
	u.bus, err = client.Connect(ctx, client.WithEnv(s.getenv), client.AsUser(account.Name), client.WithRetry(0))
	return u.bus, err
}
