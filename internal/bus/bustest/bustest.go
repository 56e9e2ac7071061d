// Package bustest starts a real bus for a test, and connects to it in each role.
package bustest

import (
	"context"
	"log/slog"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/sluice-hpc/sluice/internal/bus"
	"github.com/sluice-hpc/sluice/internal/busdial"
	"github.com/sluice-hpc/sluice/internal/identity"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// Bus is a server on loopback. It and its connections are closed when the test ends.
type Bus struct {
	URL  string
	Keys *identity.Keys
	// Socket is the token socket.
	Socket string

	options bus.Options
	server  *bus.Server
}

// Start starts a bus with new keys and an empty store.
func Start(t testing.TB) *Bus {
	t.Helper()
	dir := t.TempDir()
	keys, err := identity.LoadOrCreateKeys(dir)
	if err != nil {
		t.Fatal(err)
	}
	b := &Bus{
		Keys:    keys,
		Socket:  filepath.Join(dir, "token.sock"),
		options: bus.Options{StoreDir: dir, Keys: keys, Logger: slog.New(slog.DiscardHandler)},
	}
	b.Restart(t)
	t.Cleanup(b.Stop)

	tokens, err := identity.ListenTokens(b.Socket, keys)
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- tokens.Serve(ctx) }()
	t.Cleanup(func() {
		stop()
		if err := <-served; err != nil {
			t.Error(err)
		}
	})
	return b
}

// Stop stops the server, if it is running.
func (b *Bus) Stop() {
	if b.server != nil {
		b.server.Close()
		b.server = nil
	}
}

// Restart stops the server and starts it again, on the same port and store.
func (b *Bus) Restart(t testing.TB) {
	t.Helper()
	b.Stop()
	server, err := bus.Start(b.options)
	if err != nil {
		t.Fatal(err)
	}
	b.server, b.URL, b.options.Port = server, server.URL(), server.Port()
}

// Service connects as a service.
func (b *Bus) Service(t testing.TB) *nats.Conn {
	t.Helper()
	nc, err := bus.ConnectService(busdial.Target{URL: b.URL}, b.Keys, "test")
	return keep(t, nc, err)
}

// Log connects to the JetStream account.
func (b *Bus) Log(t testing.TB) *nats.Conn {
	t.Helper()
	nc, err := bus.ConnectLog(busdial.Target{URL: b.URL}, b.Keys, "test")
	return keep(t, nc, err)
}

// Agent connects as node's agent.
func (b *Bus) Agent(t testing.TB, node string) *nats.Conn {
	t.Helper()
	nc, err := bus.ConnectAgent(busdial.Target{URL: b.URL}, node, func() string { return b.Keys.AgentToken(node) })
	return keep(t, nc, err)
}

// User connects as a user, who need not have an account on this machine.
func (b *Bus) User(t testing.TB, name string) *nats.Conn {
	t.Helper()
	nc, err := nats.Connect(b.URL, nats.Token(b.Keys.UserToken(name, time.Hour)), nats.CustomInboxPrefix(api.InboxPrefix(name)))
	return keep(t, nc, err)
}

func keep(t testing.TB, nc *nats.Conn, err error) *nats.Conn {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(nc.Close)
	return nc
}
