package bus

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/sluice-hpc/sluice/internal/identity"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

// The pause before reconnecting grows with each failure, and is random so that a whole cluster's
// agents do not come back at once.
const (
	reconnectStep = 100 * time.Millisecond
	reconnectMax  = 5 * time.Second
)

// ConnectService connects a service to the account of users and agents, with no restriction.
func ConnectService(url string, keys *identity.Keys, name string) (*nats.Conn, error) {
	return connect(url, name, func() string { return keys.MachineToken(identity.RoleService, name) })
}

// ConnectLog connects a service to the account that has JetStream.
func ConnectLog(url string, keys *identity.Keys, name string) (*nats.Conn, error) {
	return connect(url, name, func() string { return keys.MachineToken(identity.RoleLog, name) })
}

// ConnectAgent connects node's agent. It calls token for each new connection.
func ConnectAgent(url, node string, token func() string) (*nats.Conn, error) {
	return connect(url, node, token, nats.CustomInboxPrefix(nodeapi.InboxPrefix(node)))
}

// connect fails if the first attempt does. After that the connection comes back for ever.
func connect(url, name string, token func() string, more ...nats.Option) (*nats.Conn, error) {
	nc, err := nats.Connect(url, append(more,
		nats.Name(name),
		nats.TokenHandler(token),
		nats.Timeout(5*time.Second),
		nats.MaxReconnects(-1),
		nats.IgnoreAuthErrorAbort(),
		nats.CustomReconnectDelay(func(failures int) time.Duration {
			return rand.N(min(time.Duration(failures+1)*reconnectStep, reconnectMax))
		}),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			slog.Warn("trouble on the bus", "connection", name, "error", err)
		}),
	)...)
	if err != nil {
		return nil, fmt.Errorf("connect %s to the bus at %s: %w", name, url, err)
	}
	return nc, nil
}
