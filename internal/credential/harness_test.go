package credential_test

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sluice-hpc/sluice/internal/credential"
	"github.com/sluice-hpc/sluice/internal/locate"
	"github.com/sluice-hpc/sluice/internal/statedir"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const patience = 90 * time.Second

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually repeats attempt until it succeeds.
func eventually(t *testing.T, what string, attempt func(context.Context) error) {
	t.Helper()
	for began := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		err := attempt(ctx)
		cancel()
		if err == nil {
			return
		}
		if time.Since(began) > patience {
			t.Fatalf("%s: %v", what, err)
		}
	}
}

// cluster is a folder of keys for servers on loopback, which use TLS.
type cluster struct {
	credential.Folder
	servers []credential.Server
	server  *credential.Credential
}

func newCluster(t *testing.T, size int) *cluster {
	t.Helper()
	c := &cluster{Folder: credential.Folder(filepath.Join(t.TempDir(), "keys"))}
	var held []net.Listener
	port := func() int {
		held = append(held, must(net.Listen("tcp", "127.0.0.1:0")))
		return held[len(held)-1].Addr().(*net.TCPAddr).Port
	}
	for range size {
		c.servers = append(c.servers, credential.Server{Host: "127.0.0.1", Port: port(), RoutePort: port()})
	}
	for _, listener := range held {
		check(t, listener.Close())
	}
	check(t, c.Init(c.servers, true))
	c.server = must(credential.LoadServer(c.ServerPath()))
	return c
}

func (c *cluster) startBus(t *testing.T, index int) (stop func()) {
	t.Helper()
	server, err := c.server.StartBus(credential.BusOptions{Index: index, StoreDir: t.TempDir(), Logger: slog.New(slog.DiscardHandler)})
	check(t, err)
	go c.server.EnforceRevocations(t.Context(), server.Guard)
	stop = sync.OnceFunc(server.Close)
	t.Cleanup(stop)
	return stop
}

func (c *cluster) path(name string) string { return filepath.Join(string(c.Folder), name) }

func (c *cluster) issue(t *testing.T, name string, node bool) *credential.Credential {
	t.Helper()
	path := filepath.Join(t.TempDir(), name+".cred")
	check(t, c.Issue(name, node, path))
	return must(credential.Load(path))
}

func (c *cluster) url(index int) string {
	return fmt.Sprint("tls://127.0.0.1:", c.servers[index-1].Port)
}

// login connects as any NATS client would.
func (c *cluster) login(t *testing.T, index int, token string) (*nats.Conn, error) {
	t.Helper()
	nc, err := nats.Connect(c.url(index), nats.RootCAs(c.path("ca.pem")), nats.Token(token), nats.NoReconnect(),
		nats.CustomInboxPrefix(api.InboxPrefix("alice")), nats.Timeout(patience))
	t.Cleanup(nc.Close)
	return nc, err
}

// loginMachine does what "sluiced login" does, and returns the environment of its users.
func (c *cluster) loginMachine(t *testing.T) map[string]string {
	t.Helper()
	cred, dir := c.issue(t, "login1", false), statedir.Dir(t.TempDir())
	tokens := must(cred.ListenTokens(dir.Socket()))
	go func() { _ = tokens.Serve(t.Context()) }()
	env := map[string]string{}
	for _, variable := range must(cred.Announce(dir)) {
		name, value, _ := strings.Cut(variable, "=")
		env[name] = value
	}
	if recorded := must(locate.Read(string(dir))); recorded.CA == "" || recorded.CA != env[locate.EnvCA] {
		t.Errorf("cluster.json names the authority %q, and the environment %q", recorded.CA, env[locate.EnvCA])
	}
	return env
}

func (c *cluster) replicatedStream(t *testing.T) (*nats.Conn, jetstream.JetStream) {
	t.Helper()
	nc := must(c.server.ConnectLog(t.Context(), "test"))
	t.Cleanup(nc.Close)
	js := must(jetstream.New(nc))
	eventually(t, "make a stream", func(ctx context.Context) error {
		_, err := js.CreateStream(ctx, jetstream.StreamConfig{Name: "LOG", Subjects: []string{"log"}, Replicas: c.server.Replicas()})
		return err
	})
	appendFact(t, js)
	return nc, js
}

func appendFact(t *testing.T, js jetstream.JetStream) {
	t.Helper()
	eventually(t, "append", func(ctx context.Context) error {
		_, err := js.Publish(ctx, "log", []byte("fact"))
		return err
	})
}

func awaitClosed(t *testing.T, nc *nats.Conn) {
	t.Helper()
	eventually(t, "end a connection", func(context.Context) error {
		if nc.IsClosed() {
			return nil
		}
		return fmt.Errorf("it is %v", nc.Status())
	})
}
