package credential

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"time"

	"github.com/sluice-hpc/sluice/internal/bus"
	"github.com/sluice-hpc/sluice/internal/busdial"
	"github.com/sluice-hpc/sluice/internal/identity"
	"github.com/sluice-hpc/sluice/internal/pause"
)

// revocationPoll is how long a revoked machine's connections outlive the file that says so.
const revocationPoll = 500 * time.Millisecond

// authority gives a bus the keys of a server's credential, as they are at each use.
type authority struct{ *Credential }

func (a authority) Verify(token string) (identity.Principal, error) {
	return a.current().Keys.Verify(token)
}

func (a authority) Revoked(machine identity.Machine) bool { return a.current().Keys.Revoked(machine) }

// BusOptions says which server of the bus to run.
type BusOptions struct {
	// Index counts the servers from 1, in the order in which they were named to Init.
	Index    int
	StoreDir string
	// Listen replaces the address to listen on.
	Listen string
	Logger *slog.Logger
}

// StartBus runs one embedded server. It does not wait for the others.
func (c *Credential) StartBus(options BusOptions) (*bus.Server, error) {
	member, err := c.member(options.Index)
	if err != nil {
		return nil, err
	}
	member.Host = cmp.Or(options.Listen, member.Host)
	secure := &tls.Config{
		MinVersion:           tls.VersionTLS12,
		RootCAs:              x509.NewCertPool(),
		GetCertificate:       func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return c.current().Certificate.parse() },
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return c.current().Certificate.parse() },
	}
	if _, err := c.current().Certificate.parse(); err != nil || !secure.RootCAs.AppendCertsFromPEM([]byte(c.current().CA)) {
		return nil, fmt.Errorf("%s has a damaged certificate", c.path)
	}
	return bus.StartMember(member, secure, bus.Options{StoreDir: options.StoreDir, Keys: authority{c}, Logger: options.Logger})
}

// StartGuard waits for one stock server, and checks the tokens of those who connect to it.
func (c *Credential) StartGuard(ctx context.Context, index int, logger *slog.Logger) (*bus.Guard, error) {
	member, err := c.member(index)
	if err != nil {
		return nil, err
	}
	f := c.current()
	return bus.StartGuard(ctx, member, f.target(f.Servers[index-1]), authority{c}, logger)
}

// EnforceRevocations has guard end a machine's connections when the file comes to revoke it, until ctx ends.
func (c *Credential) EnforceRevocations(ctx context.Context, guard *bus.Guard) {
	var enforced map[string]int
	for {
		if wanted := c.current().Keys.Revocations; !maps.Equal(wanted, enforced) {
			if err := guard.DropRevoked(ctx); err == nil {
				enforced = wanted
			} else if ctx.Err() == nil {
				slog.Warn("cannot end revoked connections yet", "error", err)
			}
		}
		if pause.For(ctx, revocationPoll) != nil {
			return
		}
	}
}

func (c *Credential) member(index int) (bus.Member, error) {
	if err := c.requireServer(); err != nil {
		return bus.Member{}, err
	}
	f := c.current()
	if index < 1 || index > len(f.Servers) {
		return bus.Member{}, fmt.Errorf("--index must be from 1 to %d, for the servers %s", len(f.Servers), c.URL())
	}
	return f.member(index), nil
}

func (f *file) member(index int) bus.Member {
	own := f.Servers[index-1]
	m := bus.Member{Name: fmt.Sprint("sluice-", index), Host: own.Host, Port: own.Port, RoutePort: own.RoutePort, ClientTLS: f.TLS}
	if net.ParseIP(own.Host) == nil && !busdial.IsLoopback(own.Host) {
		// On its own machine a name often stands for a loopback address, which nobody else could reach.
		m.Host = "0.0.0.0"
	}
	for _, peer := range f.Servers {
		if peer != own {
			m.Peers = append(m.Peers, peer.address(peer.RoutePort))
		}
	}
	return m
}
