package identity

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sluice-hpc/sluice/internal/tokensocket"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const (
	defaultLifespanSeconds = 1800
	maxLifespanSeconds     = 100 * 365 * 24 * 3600
	maxTokenRequestBytes   = 1024
	// maxExchangesPerUser stops one user's idle connections from using up the descriptors.
	maxExchangesPerUser = 256
	acceptPause         = 50 * time.Millisecond
)

// UserSigner makes users' tokens.
type UserSigner interface {
	UserToken(user string, lifespan time.Duration) string
	RevocableToken(user string, lifespan time.Duration, link bool) string
}

// TokenServer gives each local user their own token. The kernel says who is asking.
type TokenServer struct {
	path     string
	keys     UserSigner
	listener *net.UnixListener

	mu        sync.Mutex
	exchanges map[uint32]int // open connections, by uid
}

// ListenTokens makes the socket, replacing one that a dead process left behind.
func ListenTokens(path string, keys UserSigner) (*TokenServer, error) {
	s := &TokenServer{path: path, keys: keys, exchanges: map[uint32]int{}}
	err := tokensocket.WithAddress(path, func(address string) (err error) {
		if err := removeStaleSocket(address); err != nil {
			return err
		}
		s.listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: address, Net: "unix"})
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("token socket %s: %w", path, err)
	}
	// The address of a long path has stopped meaning anything.
	s.listener.SetUnlinkOnClose(false)
	if err := os.Chmod(path, 0o666); err != nil {
		return nil, errors.Join(err, s.listener.Close())
	}
	return s, nil
}

func removeStaleSocket(address string) error {
	info, err := os.Lstat(address)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if info.Mode().Type() != fs.ModeSocket {
		return errors.New("a file that is not a socket is in the way")
	}
	if conn, err := net.Dial("unix", address); err == nil {
		return errors.Join(errors.New("another process is serving it"), conn.Close())
	}
	return os.Remove(address)
}

// Serve answers until ctx ends. Then it removes the socket and returns.
func (s *TokenServer) Serve(ctx context.Context) error {
	context.AfterFunc(ctx, func() {
		_ = os.Remove(s.path) // If this fails, the next start replaces it.
		_ = s.listener.Close()
	})
	for {
		conn, err := s.listener.AcceptUnix()
		switch {
		case err == nil:
			go s.exchange(conn)
		case errors.Is(err, net.ErrClosed):
			return nil
		default:
			slog.Warn("the token socket cannot accept a connection", "error", err)
			time.Sleep(acceptPause)
		}
	}
}

// exchange hangs up on any failure, and the client tries again.
func (s *TokenServer) exchange(conn *net.UnixConn) {
	defer func() { _ = conn.Close() }()
	uid, err := PeerUID(conn)
	if err != nil || conn.SetDeadline(time.Now().Add(tokensocket.Timeout)) != nil {
		return
	}
	defer s.count(uid, -1)
	if s.count(uid, +1) > maxExchangesPerUser {
		return
	}
	var request tokensocket.Request
	var reply tokensocket.Reply
	if err := json.NewDecoder(io.LimitReader(conn, maxTokenRequestBytes)).Decode(&request); err != nil {
		reply.Error = api.Errorf(api.CodeBadRequest, "Invalid request: expected a JSON object of at most %d bytes", maxTokenRequestBytes)
	} else if reply, err = s.issue(uid, request); err != nil && !errors.As(err, &reply.Error) {
		reply.Error = api.Errorf(api.CodeUnavailable, "Cannot look up the user: %v", err)
	}
	_ = json.NewEncoder(conn).Encode(reply)
}

func (s *TokenServer) count(uid uint32, change int) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	open := s.exchanges[uid] + change
	s.exchanges[uid] = open
	if open == 0 {
		delete(s.exchanges, uid)
	}
	return open
}

func (s *TokenServer) issue(uid uint32, request tokensocket.Request) (tokensocket.Reply, error) {
	if request.Lifespan < 0 || request.Lifespan > maxLifespanSeconds {
		return tokensocket.Reply{}, api.Errorf(api.CodeBadRequest, "A token's lifespan must be from 1 to %d seconds", int64(maxLifespanSeconds))
	}
	sign := func(user string, lifespan time.Duration) string {
		return s.keys.RevocableToken(user, lifespan, request.Link)
	}
	if request.Lifespan == 0 {
		sign, request.Lifespan = s.keys.UserToken, defaultLifespanSeconds
	}
	if request.User == "" {
		peer, err := LookupUID(uid)
		if err != nil {
			return tokensocket.Reply{}, err
		}
		request.User = peer.Name
	}
	// Services turn the name back into a uid, so even the caller's own name is checked that way.
	named, err := LookupUser(request.User)
	if err != nil {
		return tokensocket.Reply{}, err
	}
	if named.UID != uid && uid != 0 && int(uid) != os.Getuid() {
		return tokensocket.Reply{}, api.ErrAccessDenied
	}
	token := sign(named.Name, time.Duration(request.Lifespan)*time.Second)
	return tokensocket.Reply{User: named.Name, Token: token}, nil
}

// PeerUID asks the kernel who is at the other end of a socket.
func PeerUID(conn *net.UnixConn) (uint32, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	var peer *unix.Ucred
	var peerErr error
	err = raw.Control(func(fd uintptr) {
		peer, peerErr = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
	})
	if err := errors.Join(err, peerErr); err != nil {
		return 0, err
	}
	return peer.Uid, nil
}
