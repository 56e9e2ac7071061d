package credential_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/sluice-hpc/sluice/internal/bus"
	"github.com/sluice-hpc/sluice/internal/credential"
	"github.com/sluice-hpc/sluice/internal/locate"
	"github.com/sluice-hpc/sluice/tools/client"
)

func TestThreeServersOutliveOne(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	var stops []func()
	var urls []string
	for index := 1; index <= 3; index++ {
		stops, urls = append(stops, c.startBus(t, index)), append(urls, c.url(index))
	}
	nc, js := c.replicatedStream(t)
	c.checkRoutesNeedTheCertificate(t)
	lost := slices.Index(urls, nc.ConnectedUrl())
	stops[lost]()
	appendFact(t, js)

	// The last server still answers pings, and must not keep its clients for that.
	next, last := (lost+1)%3, (lost+2)%3
	user := must(c.login(t, last+1, c.server.UserToken("alice", time.Hour)))
	stops[next]()
	awaitClosed(t, user)
}

func TestStockServersOutliveAFrozenOne(t *testing.T) {
	t.Parallel()
	program := filepath.Join(t.TempDir(), "nats-server")
	if output, err := exec.Command("go", "build", "-o", program, "github.com/nats-io/nats-server/v2").CombinedOutput(); err != nil {
		t.Fatalf("build nats-server: %v\n%s", err, output)
	}
	c := newCluster(t, 3)
	processes := map[string]*os.Process{}
	for index := 1; index <= 3; index++ {
		processes[c.url(index)] = c.startStock(t, program, index)
	}
	nc, js := c.replicatedStream(t)
	c.checkRoutesNeedTheCertificate(t)
	env := c.loginMachine(t)

	frozen := nc.ConnectedUrl()
	check(t, processes[frozen].Signal(syscall.SIGSTOP))
	// A server that asked the frozen one's callout would leave some of these unanswered.
	for range 5 {
		user, err := client.Connect(t.Context(), client.WithEnv(func(name string) string { return env[name] }))
		check(t, err)
		user.Close()
	}
	appendFact(t, js)
	if nc.ConnectedUrl() == frozen {
		t.Error("the connection stayed with the frozen server")
	}

	index := 1
	if c.url(index) == frozen {
		index++
	}
	user := must(c.login(t, index, c.issue(t, "n1", true).UserToken("alice", time.Hour)))
	check(t, c.Revoke("n1"))
	awaitClosed(t, user)
}

func (c *cluster) startStock(t *testing.T, program string, index int) *os.Process {
	t.Helper()
	server := exec.Command(program, "-c", c.StockConfigPath(index))
	server.Env, server.Stderr = []string{bus.EnvStockStore + "=" + t.TempDir()}, t.Output()
	server.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	check(t, server.Start())
	t.Cleanup(func() { _, _ = server.Process.Kill(), server.Wait() })
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	guard, err := c.server.StartGuard(ctx, index, slog.Default())
	check(t, err)
	t.Cleanup(guard.Close)
	go c.server.EnforceRevocations(t.Context(), guard)
	return server.Process
}

func (c *cluster) checkRoutesNeedTheCertificate(t *testing.T) {
	t.Helper()
	foreign := newCluster(t, 1)
	certificate := must(tls.LoadX509KeyPair(foreign.path("bus.pem"), foreign.path("bus.key")))
	for name, offered := range map[string]*tls.Certificate{"no certificate": {}, "another cluster's": &certificate} {
		conn := must(net.Dial("tcp", fmt.Sprint("127.0.0.1:", c.servers[0].RoutePort)))
		check(t, conn.SetDeadline(time.Now().Add(patience)))
		settings := &tls.Config{
			ServerName: "127.0.0.1", RootCAs: x509.NewCertPool(),
			GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return offered, nil },
		}
		settings.RootCAs.AppendCertsFromPEM(must(os.ReadFile(c.path("ca.pem"))))
		said, err := io.ReadAll(tls.Client(conn, settings))
		if len(said) > 0 || err == nil || !strings.Contains(err.Error(), "remote error: tls") {
			t.Errorf("a route with %s got %q and %v", name, said, err)
		}
		_ = conn.Close()
	}
}

func TestPartsWaitForTheBus(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	impatient, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := c.server.ConnectService(impatient, "test"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("with no bus: %v", err)
	}

	// The first attempt meets a server whose ping overtakes its answer.
	plain := newCluster(t, 1)
	check(t, os.Remove(plain.ServerPath()))
	check(t, plain.Init(plain.servers, false))
	plain.server = must(credential.Load(plain.ServerPath()))
	early := must(net.Listen("tcp", fmt.Sprint("127.0.0.1:", plain.servers[0].Port)))
	connected := make(chan *nats.Conn)
	go func() { connected <- must(plain.server.ConnectService(t.Context(), "test")) }()
	conn := must(early.Accept())
	must(io.WriteString(conn, "INFO {}\r\nPING\r\n"))
	_, _ = io.Copy(io.Discard, conn)
	check(t, errors.Join(conn.Close(), early.Close()))
	plain.startBus(t, 1)
	(<-connected).Close()
}

func TestClientsCheckTheCertificate(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	c.startBus(t, 1)
	env := c.loginMachine(t)
	for ca, want := range map[string]string{
		"":                              "SLUICE_CA must name",
		newCluster(t, 1).path("ca.pem"): "unknown authority",
		c.path("nothing.pem"):           "no such file",
		c.path("nats-1.conf"):           "not a certificate",
	} {
		env[locate.EnvCA] = ca
		_, err := client.Connect(t.Context(), client.WithEnv(func(name string) string { return env[name] }))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with the authority %q: got %v, want %q", ca, err, want)
		}
	}
}

func TestRotationNeedsNoRestart(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	c.startBus(t, 1)
	check(t, c.Issue("n1", true, c.path("n1.cred")))
	node, stale := must(credential.Load(c.path("n1.cred"))), c.issue(t, "n2", true)
	secret, old := c.server.Secret("payloads"), node.UserToken("alice", time.Hour)
	before := must(c.login(t, 1, old))

	check(t, c.Rotate())
	check(t, c.Issue("n1", true, c.path("n1.cred")))
	must(c.login(t, 1, old))
	after := must(c.login(t, 1, node.UserToken("alice", time.Hour)))
	if must(before.TLSConnectionState()).PeerCertificates[0].Equal(must(after.TLSConnectionState()).PeerCertificates[0]) {
		t.Error("the server still presents its old certificate")
	}

	check(t, c.Retire())
	for _, token := range []string{old, stale.UserToken("alice", time.Hour)} {
		if _, err := c.login(t, 1, token); !errors.Is(err, nats.ErrAuthorization) {
			t.Errorf("a retired key's token: %v", err)
		}
	}
	must(node.ConnectAgent(t.Context(), "n1")).Close()
	must(c.server.ConnectLog(t.Context(), "test")).Close()
	check(t, before.Flush())
	if string(secret) != string(c.server.Secret("payloads")) {
		t.Error("a derived secret changed")
	}
}

func TestRevocationEndsOneMachineOnly(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	c.startBus(t, 1)
	token := c.issue(t, "n1", true).UserToken("alice", time.Hour)
	revoked, other := must(c.login(t, 1, token)), must(c.login(t, 1, c.issue(t, "n10", true).UserToken("alice", time.Hour)))

	check(t, c.Revoke("n1"))
	again := must(c.issue(t, "n1", true).ConnectAgent(t.Context(), "n1"))
	defer again.Close()
	awaitClosed(t, revoked)
	if _, err := c.login(t, 1, token); !errors.Is(err, nats.ErrAuthorization) {
		t.Errorf("a revoked machine's token: %v", err)
	}
	check(t, errors.Join(other.Flush(), again.Flush()))
	if again.Stats().Reconnects > 0 {
		t.Error("the machine's new credential was cut off too")
	}
}
