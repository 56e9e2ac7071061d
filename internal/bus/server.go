// Package bus runs the embedded NATS server, decides what each connection may do, and connects
// services and agents to it.
package bus

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strconv"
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
	// Host is loopback unless set, and Port is any free one unless set.
	Host     string
	Port     int
	StoreDir string
	Keys     Authority
	Logger   *slog.Logger
}

// Server is a running bus server.
type Server struct {
	*Guard
	nats *server.Server
	host string
	port int
}

// Start runs a bus of one server, with no TLS. It returns once the server accepts connections and
// has recovered its streams.
func Start(options Options) (*Server, error) {
	return StartMember(Member{Name: "sluice", Host: cmp.Or(options.Host, loopback), Port: options.Port}, nil, options)
}

// StartMember runs one server of a bus, listening where m says. It does not wait for the others.
// secure must be able to present the bus's certificate to both ends, and have its authority in RootCAs.
func StartMember(m Member, secure *tls.Config, options Options) (*Server, error) {
	logger := cmp.Or(options.Logger, slog.Default())
	settings, err := serverSettings(m, secure, options)
	if err != nil {
		return nil, fmt.Errorf("configure the bus: %w", err)
	}
	s := &Server{host: settings.Host}
	if s.nats, err = server.NewServer(settings); err != nil {
		return nil, fmt.Errorf("configure the bus: %w", err)
	}
	if err = s.listen(logger, len(m.Peers) > 0); err == nil {
		s.Guard, err = startGuard(options.Keys, logger, func(name string, login nats.Option) (*nats.Conn, error) {
			return nats.Connect("", nats.InProcessServer(s.nats), login, nats.Name(name), nats.Timeout(localPatience),
				nats.MaxReconnects(-1), nats.ReconnectWait(reconnectStep))
		})
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("start the bus: %w", err)
	}
	return s, nil
}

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

func (s *Server) listen(logger *slog.Logger, routed bool) error {
	log := &serverLog{logger: logger, fatal: make(chan error, 1)}
	s.nats.SetLogger(log, false, false)
	s.nats.Start()
	for {
		select {
		case err := <-log.fatal:
			return err
		default:
		}
		// ReadyForConnections would sleep for 25 ms, which every start would pay.
		if address, ok := s.nats.Addr().(*net.TCPAddr); ok && (!routed || s.nats.ClusterAddr() != nil) {
			s.port = address.Port
			return nil
		}
		time.Sleep(readyPoll)
	}
}

// Port is the port that the server listens on.
func (s *Server) Port() int { return s.port }

// URL is where clients on this machine connect.
func (s *Server) URL() string {
	host := s.host
	if net.ParseIP(host).IsUnspecified() {
		host = loopback
	}
	return "nats://" + net.JoinHostPort(host, strconv.Itoa(s.port))
}

// Ready returns why the server cannot serve yet, or nil: it needs a quorum, and replicas that have caught up.
func (s *Server) Ready() error {
	if status := s.nats.Healthz(nil); status.Error != "" {
		return errors.New(status.Error)
	}
	return nil
}

// Close stops the server and waits for its files to be closed.
func (s *Server) Close() {
	s.nats.Shutdown()
	s.nats.WaitForShutdown()
	if s.Guard != nil {
		s.Guard.Close()
	}
}
