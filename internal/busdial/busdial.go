// Package busdial says how anyone reaches the bus: which servers, with what TLS, and how soon a
// silent one is left for another. It is apart from package bus so that clients stay small.
package busdial

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

// A connection is given up after two pings go unanswered. Haste pays only where there is another
// server to turn to.
const (
	lonePingInterval    = 15 * time.Second
	clusterPingInterval = time.Second
)

// Target is a bus.
type Target struct {
	// URL lists the servers, with commas between them. With no scheme, one beyond loopback uses TLS.
	URL string
	// CA is the authority of the servers' certificate, in PEM. It makes every connection use TLS.
	// Without it TLS trusts the system's authorities.
	CA []byte
	// Local, if set, is the bus's only server, in this process. A message then costs no system call.
	Local nats.InProcessConnProvider
}

// Option leads nats.Connect("", ...) to the target.
func (t Target) Option() (nats.Option, error) {
	servers, err := t.servers()
	if err != nil {
		return nil, err
	}
	var secure *tls.Config
	if len(t.CA) > 0 {
		secure = &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
		if !secure.RootCAs.AppendCertsFromPEM(t.CA) {
			return nil, errors.New("the cluster's certificate authority is not a certificate in PEM")
		}
	}
	return func(o *nats.Options) error {
		o.Servers, o.IgnoreDiscoveredServers = servers, true
		o.Secure, o.TLSConfig, o.InProcessServer = secure != nil, secure, t.Local
		o.PingInterval = lonePingInterval
		if len(servers) > 1 {
			o.PingInterval, o.CustomDialer, o.SkipHostLookup = clusterPingInterval, greetedDialer{}, true
		}
		return nil
	}, nil
}

func (t Target) servers() (servers []string, err error) {
	for address := range strings.SplitSeq(t.URL, ",") {
		address = strings.TrimSpace(address)
		bare := !strings.Contains(address, "://")
		if bare {
			address = "nats://" + address
		}
		parsed, err := url.Parse(address)
		if err != nil || parsed.Hostname() == "" || parsed.Scheme != "nats" && parsed.Scheme != "tls" {
			return nil, fmt.Errorf("invalid cluster address %q: expected nats://HOST:PORT or tls://HOST:PORT", t.URL)
		}
		if bare && !IsLoopback(parsed.Hostname()) {
			parsed.Scheme = "tls"
		}
		servers = append(servers, parsed.String())
	}
	return servers, nil
}

// IsLoopback reports whether host can only be this machine. It asks no name server.
func IsLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}
