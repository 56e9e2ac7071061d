package bus

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/sluice-hpc/sluice/internal/busdial"
	"github.com/sluice-hpc/sluice/internal/identity"
	"github.com/sluice-hpc/sluice/internal/pause"
	"github.com/sluice-hpc/sluice/schemas/nodeapi"
)

const (
	// The pause before reconnecting grows with each failure, and is random so that a whole cluster's
	// agents do not come back at once.
	reconnectStep = 100 * time.Millisecond
	reconnectMax  = 5 * time.Second

	attemptTimeout = 5 * time.Second
	// localPatience is for a bus that is known to run. A busy one can still fail an attempt.
	localPatience = 30 * time.Second
	// waitReportEvery keeps a long wait from filling the log.
	waitReportEvery = 10 * time.Second
)

// ConnectService connects a service to the account of users and agents, on a bus that is running.
func ConnectService(target busdial.Target, keys *identity.Keys, name string) (*nats.Conn, error) {
	return connectLocal(target, identity.RoleService, name, func() string { return keys.MachineToken(identity.RoleService, name) })
}

// ConnectLog connects a service to the account that has JetStream, on a bus that is running.
func ConnectLog(target busdial.Target, keys *identity.Keys, name string) (*nats.Conn, error) {
	return connectLocal(target, identity.RoleLog, name, func() string { return keys.MachineToken(identity.RoleLog, name) })
}

// ConnectAgent connects node's agent to a bus that is running.
func ConnectAgent(target busdial.Target, node string, token func() string) (*nats.Conn, error) {
	return connectLocal(target, identity.RoleAgent, node, token)
}

func connectLocal(target busdial.Target, role identity.Role, name string, token func() string) (*nats.Conn, error) {
	ctx, cancel := context.WithTimeout(context.Background(), localPatience)
	defer cancel()
	return Connect(ctx, target, identity.Principal{Role: role, Name: name}, token)
}

// Connect waits for the bus until ctx ends. After that the connection comes back for ever. It calls
// token for each attempt.
func Connect(ctx context.Context, target busdial.Target, who identity.Principal, token func() string) (*nats.Conn, error) {
	options := []nats.Option{nats.TokenHandler(token)}
	if who.Role == identity.RoleAgent {
		options = append(options, nats.CustomInboxPrefix(nodeapi.InboxPrefix(who.Name)))
	}
	return connect(ctx, target, who.Name, options...)
}

func connect(ctx context.Context, target busdial.Target, name string, options ...nats.Option) (*nats.Conn, error) {
	route, err := target.Option()
	if err != nil {
		return nil, err
	}
	options = append([]nats.Option{
		route,
		nats.Name(name),
		nats.Timeout(attemptTimeout),
		// A write to a frozen server blocks once the socket is full, and holds up the pings meanwhile.
		nats.FlusherTimeout(attemptTimeout),
		nats.MaxReconnects(-1),
		nats.IgnoreAuthErrorAbort(),
		nats.CustomReconnectDelay(reconnectPause),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			slog.Warn("trouble on the bus", "connection", name, "error", err)
		}),
		nats.ReconnectHandler(func(nc *nats.Conn) {
			slog.Info("back on the bus", "connection", name, "server", nc.ConnectedUrl())
		}),
	}, options...)
	var reported time.Time
	// Even a good server can fail an attempt. One of several pings every 2 s, and if that overtakes a
	// slow callout's answer, the client reports "expected 'PONG', got 'PING'".
	for failures := 0; ; failures++ {
		nc, err := nats.Connect("", options...)
		if err == nil {
			return nc, nil
		}
		if time.Since(reported) > waitReportEvery {
			reported = time.Now()
			slog.Warn("waiting for the bus", "connection", name, "url", target.URL, "error", err)
		}
		if pause.For(ctx, reconnectPause(failures)) != nil {
			return nil, fmt.Errorf("connect %s to the bus at %s: %w (%w)", name, target.URL, err, ctx.Err())
		}
	}
}

func reconnectPause(failures int) time.Duration {
	return rand.N(min(time.Duration(failures+1)*reconnectStep, reconnectMax))
}
