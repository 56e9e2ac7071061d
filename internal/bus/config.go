package bus

import (
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"

	"github.com/sluice-hpc/sluice/internal/admission"
	"github.com/sluice-hpc/sluice/internal/denial"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/schemas/telemetry"
)

// Only the callout's questions and news about logins, and agents' samples, cross between accounts. The
// samples' stream answers nobody, so nothing that a user or an agent sends can reach the log.
const (
	clusterAccount = "CLUSTER"
	logAccount     = "LOG"
	calloutAccount = "CALLOUT"
	systemAccount  = "SYSTEM"
)

const (
	issuerPurpose = "auth callout"
	// EnvStockStore names the variable from which a stock server takes its folder. The default of
	// NATS is under /tmp, which is no place for the log.
	EnvStockStore = "SLUICE_BUS_STATE"
)

const accountsConfig = `accounts {
	%[1]s { imports: [{ stream: { account: %[3]s, subject: %[10]q } }], exports: [{ stream: %[11]q, accounts: [%[2]s] }, { service: %[12]q, accounts: [%[3]s] }] }
	%[2]s { jetstream: enabled, users: [{ nkey: %[9]q }], imports: [{ stream: { account: %[1]s, subject: %[11]q } }] }
	%[3]s { users: [{ nkey: %[5]q }], exports: [{ stream: %[10]q, accounts: [%[1]s] }], imports: [{ service: { account: %[1]s, subject: %[12]q } }] }
	%[4]s { users: [{ nkey: %[6]q }] }
}
system_account: %[4]q
authorization {
	# Longer than a client waits, so that a busy callout looks like a slow server and not like a bad token.
	timeout: 10
	auth_callout { account: %[3]q, auth_users: [%[5]q, %[6]q, %[9]q], issuer: %[7]q }
}
max_payload: %[8]d
# The cache holds 1,024 subjects. Every reply has a new one, and each new subscription is checked against them all.
disable_sublist_cache: true
`

const clusterConfig = `# A frozen or cut-off peer is dropped within seconds, so that no more requests are sent its way.
ping_interval: "2s"
ping_max: 2
cluster {
	name: sluice
	listen: %[1]q
	routes: [%[2]s]
	no_advertise: true
	ping_interval: "1s"
	ping_max: 2
	# Each server asks its own callout, so that logins do not depend on another server.
	permissions { import { deny: [%[3]q] }, export { deny: [%[3]q] } }
%[4]s}
`

// Member is one server's place in a bus.
type Member struct {
	// Name is the server's own. JetStream knows its replicas by it, so it must never change.
	Name string
	// Host and Port are where it listens.
	Host string
	Port int
	// Peers holds the other servers' route addresses, and RoutePort is where they reach this one.
	Peers     []string
	RoutePort int
	// ClientTLS makes clients use TLS. Routes always do.
	ClientTLS bool
}

// TLSFiles are the paths of PEM files.
type TLSFiles struct{ CA, Certificate, Key string }

// StockConfig returns the configuration of a stock nats-server. It holds no secret.
func StockConfig(m Member, keys Authority, files TLSFiles) (string, error) {
	pair := fmt.Sprintf("cert_file: %q, key_file: %q, timeout: %d", files.Certificate, files.Key, tlsTimeoutSeconds)
	shared, err := m.sharedConfig(keys, fmt.Sprintf("\ttls { %s, ca_file: %q, verify: true }\n", pair, files.CA))
	text := fmt.Sprintf("server_name: %q\nlisten: %q\n", m.Name, m.address(m.Port))
	if m.ClientTLS {
		text += "tls { " + pair + " }\n"
	}
	text += "# By default NATS acknowledges a write up to two minutes before it is on disk.\n"
	text += "jetstream { store_dir: $" + EnvStockStore + ", sync_interval: always }\n"
	return text + shared, err
}

// sharedConfig is the part that embedded and stock servers both read as text.
func (m Member) sharedConfig(keys Authority, routeTLS string) (string, error) {
	issuer, err := newIssuer(keys.Secret(issuerPurpose))
	if err != nil {
		return "", err
	}
	text := fmt.Sprintf(accountsConfig, clusterAccount, logAccount, calloutAccount, systemAccount,
		staffOf(keys, calloutAccount).public, staffOf(keys, systemAccount).public, issuer.public, api.MaxMessageBytes,
		staffOf(keys, logAccount).public, denial.Subject, telemetry.SubjectPrefix+"*", admission.Subject)
	if len(m.Peers) == 0 {
		return text, nil
	}
	var routes []string
	for _, peer := range m.Peers {
		routes = append(routes, strconv.Quote("nats://"+peer))
	}
	return text + fmt.Sprintf(clusterConfig, m.address(m.RoutePort), strings.Join(routes, ", "), server.AuthCalloutSubject, routeTLS), nil
}

func (m Member) address(port int) string { return net.JoinHostPort(m.Host, strconv.Itoa(port)) }

// staff is a login that the configuration itself admits, for what runs beside the server.
type staff struct {
	pair   nkeys.KeyPair
	public string
}

func staffOf(keys Authority, account string) staff {
	// Both fail only for a seed that is not 32 bytes long.
	pair, _ := nkeys.FromRawSeed(nkeys.PrefixByteUser, keys.Secret("bus login/"+account))
	public, _ := pair.PublicKey()
	return staff{pair: pair, public: public}
}
