// Package tokensocket is the protocol of the Unix socket that gives local users their tokens: one
// JSON request, and one JSON reply. It is apart from the server so that clients stay small.
package tokensocket

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// Timeout bounds a whole exchange, on both sides.
const Timeout = 5 * time.Second

// Request asks for a token.
type Request struct {
	// User is the caller unless set. Only root and the cluster's owner may name someone else.
	User string `json:"user,omitempty"`
	// Lifespan is in seconds. Without it the token is for connecting: it lasts half an hour, and cannot be revoked.
	Lifespan int64 `json:"lifespan,omitempty"`
	// Link, with a Lifespan, asks for the token of a login link.
	Link bool `json:"link,omitempty"`
}

// Reply is a token and the user that it names, or a refusal.
type Reply struct {
	User  string     `json:"user,omitempty"`
	Token string     `json:"token,omitempty"`
	Error *api.Error `json:"error,omitempty"`
}

// Fetch asks the socket at path for a token. A refusal comes back as an *api.Error.
func Fetch(ctx context.Context, path string, request Request) (Reply, error) {
	var conn net.Conn
	err := WithAddress(path, func(address string) (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, "unix", address)
		return err
	})
	if err != nil {
		return Reply{}, fmt.Errorf("token socket %s: %w", path, err)
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()

	var reply Reply
	if err = errors.Join(conn.SetDeadline(time.Now().Add(Timeout)), json.NewEncoder(conn).Encode(request)); err == nil {
		err = json.NewDecoder(conn).Decode(&reply)
	}
	if err != nil {
		return Reply{}, fmt.Errorf("token socket %s: %w", path, err)
	}
	if reply.Error != nil {
		return Reply{}, reply.Error
	}
	return reply, nil
}

// WithAddress calls use with an address for the socket at path. An address holds 107 bytes, so a
// longer path is reached through a descriptor of its folder.
func WithAddress(path string, use func(address string) error) error {
	if len(path) < len(unix.RawSockaddrUnix{}.Path) {
		return use(path)
	}
	folder, err := unix.Open(filepath.Dir(path), unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(folder) }()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", folder, filepath.Base(path)))
}
