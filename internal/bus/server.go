// Package bus runs the embedded NATS server, decides what each connection may do, and connects
// services and agents to it.
package bus

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

const (
	loopback = "127.0.0.1"
	// readyPoll is the pause between looks at the listener.
	readyPoll         = time.Millisecond
	tlsTimeoutSeconds = 5
)

// Options says where a server listens and stores.
type Options struct {
	// Port is for Start, which takes any free one unless it is set.
	Port     int
	StoreDir string
	Keys     Authority
	Logger   *slog.Logger
}

// Server is a running bus server.
type Server struct {
	*Guard
	member  Member
	secure  *tls.Config
	options Options
	logger  *slog.Logger
	port    int

	// running is replaced after a full disk, and trouble is set until then.
	running      atomic.Pointer[natsServer]
	trouble      atomic.Pointer[error]
	stopWatching context.CancelFunc
	watching     sync.WaitGroup
}

// natsServer is one life of the NATS server.
type natsServer struct {
	*server.Server
	log *serverLog
}

// Start runs a bus of one server, on loopback with no TLS. It returns once the server accepts connections and
// has recovered its streams.
func Start(options Options) (*Server, error) {
	return StartMember(Member{Name: "sluice", Host: loopback, Port: options.Port}, nil, options)
}

// StartMember runs one server of a bus, listening where m says. It does not wait for the others.
// secure must be able to present the bus's certificate to both ends, and have its authority in RootCAs.
func StartMember(m Member, secure *tls.Config, options Options) (*Server, error) {
	s := &Server{member: m, secure: secure, options: options, logger: cmp.Or(options.Logger, slog.Default())}
	err := s.startNATS()
	if err == nil {
		s.port = s.member.Port
		s.Guard, err = startGuard(m, options.Keys, s.logger, s.dial)
	}
	if err != nil {
		s.stopNATS()
		return nil, fmt.Errorf("start the bus: %w", err)
	}
	var ctx context.Context
	ctx, s.stopWatching = context.WithCancel(context.Background())
	s.watching.Go(func() { s.outlastFullDisks(ctx) })
	return s, nil
}

func (s *Server) dial(name string, login nats.Option) (*nats.Conn, error) {
	return nats.Connect("", nats.InProcessServer(s), login, nats.Name(name), nats.Timeout(localPatience),
		nats.MaxReconnects(-1), nats.ReconnectWait(reconnectStep), nats.IgnoreAuthErrorAbort())
}

// InProcessConn connects to the NATS server that is running now.
func (s *Server) InProcessConn() (net.Conn, error) { return s.running.Load().InProcessConn() }

func serverSettings(m Member, secure *tls.Config, options Options) (*server.Options, error) {
	if options.StoreDir == "" {
		return nil, errors.New("no folder to store the log in")
	}
	settings := &server.Options{
		ServerName: m.Name,
		Host:       m.Host,
		Port:       cmp.Or(m.Port, server.RANDOM_PORT),
		NoSigs:     true,
		JetStream:  true,
		StoreDir:   options.StoreDir,
		// By default NATS acknowledges a write up to two minutes before it is on disk.
		SyncAlways: true,
		// The default is a share of what is free at the start, and would outlast a shortage.
		JetStreamMaxStore: 1 << 60,
		// An early ping would overtake a slow callout's answer, and clients take that for an error.
		DisableShortFirstPing: true,
	}
	text, err := m.sharedConfig(options.Keys, "")
	if err != nil {
		return nil, err
	}
	if err := settings.ProcessConfigString(text); err != nil {
		return nil, err
	}
	if m.ClientTLS {
		settings.TLSConfig, settings.TLSTimeout = secure, tlsTimeoutSeconds
	}
	if len(m.Peers) > 0 {
		routes := secure.Clone()
		routes.ClientAuth, routes.ClientCAs = tls.RequireAndVerifyClientCert, secure.RootCAs
		settings.Cluster.TLSConfig, settings.Cluster.TLSTimeout = routes, tlsTimeoutSeconds
	}
	return settings, nil
}

func (s *Server) startNATS() error {
	routed := len(s.member.Peers) > 0
	settings, err := serverSettings(s.member, s.secure, s.options)
	if err != nil {
		return err
	}
	if err := scanStore(filepath.Join(settings.StoreDir, server.JetStreamStoreDir), routed); err != nil {
		return err
	}
	started, err := server.NewServer(settings)
	if err != nil {
		return err
	}
	log := &serverLog{logger: s.logger, fatal: make(chan error, 1), full: make(chan struct{}, 1)}
	started.SetLogger(log, false, false)
	started.Start()
	s.running.Store(&natsServer{started, log})
	for {
		select {
		case err := <-log.fatal:
			return err
		default:
		}
		// ReadyForConnections would sleep for 25 ms, which every start would pay.
		if address, ok := started.Addr().(*net.TCPAddr); ok && (!routed || started.ClusterAddr() != nil) {
			s.member.Port = address.Port
			return nil
		}
		time.Sleep(readyPoll)
	}
}

// Port is the port that the server listens on.
func (s *Server) Port() int { return s.port }

// URL is where clients on this machine connect.
func (s *Server) URL() string {
	host := s.member.Host
	if net.ParseIP(host).IsUnspecified() {
		host = loopback
	}
	return "nats://" + net.JoinHostPort(host, strconv.Itoa(s.port))
}

// Ready returns why the server cannot serve yet, or nil: it needs a quorum, and replicas that have caught up.
func (s *Server) Ready() error {
	if trouble := s.trouble.Load(); trouble != nil {
		return *trouble
	}
	if status := s.running.Load().Healthz(nil); status.Error != "" {
		return errors.New(status.Error)
	}
	return nil
}

// Close stops the server and waits for its files to be closed.
func (s *Server) Close() {
	s.stopWatching()
	s.watching.Wait()
	s.stopNATS()
	s.Guard.Close()
}

func (s *Server) stopNATS() {
	if running := s.running.Load(); running != nil {
		running.Shutdown()
		running.WaitForShutdown()
	}
}
