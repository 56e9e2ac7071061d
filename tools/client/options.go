package client

import (
	"fmt"
	"math"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/sluice-hpc/sluice/internal/busdial"
	"github.com/sluice-hpc/sluice/internal/locate"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const (
	// DefaultRetry is how long a call keeps trying while the cluster is unreachable.
	DefaultRetry = 10 * time.Second
	// FailoverRetry replaces it on a bus of several servers, which may have to elect a leader first.
	FailoverRetry = 30 * time.Second
	// EnvRetry names the environment variable that replaces DefaultRetry: seconds, or a Go duration.
	EnvRetry = "SLUICE_RETRY"
)

// Option changes how [Connect] finds and treats the cluster.
type Option func(*settings)

type settings struct {
	cluster  locate.Cluster
	retryFor *time.Duration
	getenv   func(string) string
	asUser   string
	viaRelay bool
	expected *api.JobsRequest
	local    Server
}

// WithURL names the cluster's servers, with commas between them, in place of SLUICE_URL. The
// environment's credentials are then used only if SLUICE_URL is the same.
func WithURL(url string) Option { return func(s *settings) { s.cluster.URL = url } }

// WithCA names a PEM file with the authority that signed the servers' certificate, in place of
// SLUICE_CA. The connection then uses TLS, whatever the URL says.
func WithCA(path string) Option { return func(s *settings) { s.cluster.CA = path } }

// WithSocket names the token socket, in place of SLUICE_SOCKET and of any token in the environment.
func WithSocket(path string) Option { return func(s *settings) { s.cluster.Socket = path } }

// WithToken connects with a token from "scontrol token", in place of SLUICE_TOKEN. A connection
// outlives its token, but cannot be made again once the token has expired.
func WithToken(token string) Option { return func(s *settings) { s.cluster.Token = token } }

// WithRetry sets how long a call keeps trying, in place of SLUICE_RETRY. Zero means one attempt.
// It is capped at half of api.KeyWindow, so that the cluster still recognises a repeated change.
func WithRetry(period time.Duration) Option { return func(s *settings) { s.retryFor = &period } }

// WithEnv reads environment variables through getenv, in place of [os.Getenv].
func WithEnv(getenv func(string) string) Option { return func(s *settings) { s.getenv = getenv } }

// AsUser asks the token socket for another user's tokens, which only root and the cluster's owner get.
func AsUser(name string) Option { return func(s *settings) { s.asUser = name } }

// ViaRelay suits a program that makes a few calls and exits. On a cluster's own machines, it sends
// them over a connection that the machine keeps for the user, and connects only if it has to.
func ViaRelay() Option { return func(s *settings) { s.viaRelay = true } }

// Expecting names the query that the program will probably make first, and at once. With [ViaRelay],
// [Begin] sends it, so its answer may be as old as that call.
func Expecting(query api.JobsRequest) Option { return func(s *settings) { s.expected = &query } }

// Server is a NATS server that runs in this process.
type Server interface {
	InProcessConn() (net.Conn, error)
}

// InProcess reaches the bus through a server in this process, unless that is nil. The login is the same.
func InProcess(server Server) Option { return func(s *settings) { s.local = server } }

func gather(options []Option) settings {
	s := settings{getenv: os.Getenv}
	for _, apply := range options {
		apply(&s)
	}
	return s
}

func configure(options []Option) (*Client, error) {
	s := gather(options)
	cluster, err := locate.Find(s.cluster, s.getenv, os.Args[0])
	if err != nil {
		return nil, err
	}
	c := &Client{cluster: cluster, asUser: s.asUser, dialing: make(chan struct{}, 1)}
	if s.viaRelay && cluster.Token == "" && s.asUser == "" {
		c.shortcut = &shortcut{cluster: cluster, expected: s.expected}
	}
	if c.route, err = routeTo(cluster, s.local); err != nil {
		return nil, err
	}
	if s.retryFor != nil {
		c.retryFor = *s.retryFor
		return c, nil
	}
	c.retryFor, err = parseRetry(s.getenv(EnvRetry), cluster.URL)
	return c, err
}

// routeTo catches a mistyped address or path, which would otherwise be retried as if the cluster were down.
func routeTo(cluster locate.Cluster, local Server) (nats.Option, error) {
	target := busdial.Target{URL: cluster.URL, Local: local}
	if cluster.CA != "" {
		var err error
		if target.CA, err = os.ReadFile(cluster.CA); err != nil {
			return nil, fmt.Errorf("read the cluster's certificate authority (%s): %w", locate.EnvCA, err)
		}
	}
	return target.Option()
}

func parseRetry(text, url string) (time.Duration, error) {
	if text == "" && strings.Contains(url, ",") {
		return FailoverRetry, nil
	}
	if text == "" {
		return DefaultRetry, nil
	}
	period, err := time.ParseDuration(text)
	if seconds, notNumber := strconv.ParseFloat(text, 64); notNumber == nil && seconds >= 0 && seconds < math.MaxInt32 {
		period, err = time.Duration(seconds*float64(time.Second)), nil
	}
	if err != nil || period < 0 {
		return 0, fmt.Errorf("invalid %s %q: expected seconds, or a duration such as 500ms", EnvRetry, text)
	}
	return period, nil
}
