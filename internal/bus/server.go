// Package bus runs the embedded NATS server, decides what each connection may do, and connects
// services and agents to it.
package bus

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/sluice-hpc/sluice/internal/identity"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// No subject crosses between accounts, so nothing that a user or an agent sends can reach the log.
const (
	clusterAccount = "CLUSTER"
	logAccount     = "LOG"
	calloutAccount = "CALLOUT"
	calloutUser    = "callout"
)

const (
	loopback = "127.0.0.1"
	// readyPoll is the pause between looks at the listener.
	readyPoll = time.Millisecond
)

// configuration takes the accounts, the callout's password and issuer, and the largest message.
// Its auth timeout is longer than a client's wait to connect, so that a busy callout looks like a
// slow server and not like a bad token.
const configuration = `
accounts {
	%[1]s {}
	%[2]s { jetstream: enabled }
	%[3]s { users: [{ user: %[4]q, password: %[5]q }] }
}
authorization {
	timeout: 10
	auth_callout { account: %[3]q, auth_users: [%[4]q], issuer: %[6]q }
}
max_payload: %[7]d
`

// Options says where a server listens and stores.
type Options struct {
	// Host is loopback unless set, and Port is any free one unless set.
	Host     string
	Port     int
	StoreDir string
	Keys     *identity.Keys
	Logger   *slog.Logger
}

// Server is a running bus.
type Server struct {
	nats    *server.Server
	callout *nats.Conn
	host    string
	port    int
}

// Start returns once the server accepts connections and has recovered its streams.
func Start(options Options) (*Server, error) {
	logger := cmp.Or(options.Logger, slog.Default())
	callout, err := newCallout(options.Keys, logger)
	if err != nil {
		return nil, err
	}
	password := rand.Text()
	settings, err := serverSettings(options, password, callout.issuer.public)
	if err != nil {
		return nil, fmt.Errorf("configure the bus: %w", err)
	}
	s := &Server{host: settings.Host}
	if s.nats, err = server.NewServer(settings); err != nil {
		return nil, fmt.Errorf("configure the bus: %w", err)
	}
	if err = s.listen(logger); err == nil {
		s.callout, err = nats.Connect("", nats.InProcessServer(s.nats), nats.UserInfo(calloutUser, password), nats.MaxReconnects(-1))
	}
	if err == nil {
		err = callout.serve(s.callout)
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("start the bus: %w", err)
	}
	return s, nil
}

func serverSettings(options Options, password, issuer string) (*server.Options, error) {
	if options.StoreDir == "" {
		return nil, errors.New("no folder to store the log in")
	}
	settings := &server.Options{
		ServerName: "sluice",
		Host:       cmp.Or(options.Host, loopback),
		Port:       cmp.Or(options.Port, server.RANDOM_PORT),
		NoSigs:     true,
		JetStream:  true,
		StoreDir:   options.StoreDir,
		// By default NATS acknowledges a write up to two minutes before it is on disk.
		SyncAlways: true,
	}
	text := fmt.Sprintf(configuration, clusterAccount, logAccount, calloutAccount, calloutUser, password, issuer, api.MaxMessageBytes)
	return settings, settings.ProcessConfigString(text)
}

func (s *Server) listen(logger *slog.Logger) error {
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
		if address, ok := s.nats.Addr().(*net.TCPAddr); ok {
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

// Close stops the server and waits for its files to be closed.
func (s *Server) Close() {
	s.nats.Shutdown()
	s.nats.WaitForShutdown()
	if s.callout != nil {
		s.callout.Close()
	}
}
