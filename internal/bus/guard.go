package bus

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/sluice-hpc/sluice/internal/busdial"
	"github.com/sluice-hpc/sluice/internal/identity"
)

const (
	// vouchedBy parts a connection's name from the machine that vouched for it. The server keeps
	// that name, so a guard needs no memory of who has connected.
	vouchedBy = " via "
	// connectionsPerPage keeps a listing far below the largest message.
	connectionsPerPage = 500
)

// Guard stands beside one server. It answers the auth callout, and ends revoked connections.
type Guard struct {
	keys            Authority
	logger          *slog.Logger
	callout, system *nats.Conn
}

// StartGuard waits for the one server at target, and guards it until Close.
func StartGuard(ctx context.Context, target busdial.Target, keys Authority, logger *slog.Logger) (*Guard, error) {
	return startGuard(keys, logger, func(name string, login nats.Option) (*nats.Conn, error) {
		return connect(ctx, target, name, login, nats.CustomReconnectDelay(func(int) time.Duration { return reconnectStep }))
	})
}

func startGuard(keys Authority, logger *slog.Logger, dial func(string, nats.Option) (*nats.Conn, error)) (*Guard, error) {
	callout, err := newCallout(keys, logger)
	if err != nil {
		return nil, err
	}
	join := func(account string) (*nats.Conn, error) {
		login := staffOf(keys, account)
		return dial(strings.ToLower(account), nats.Nkey(login.public, login.pair.Sign))
	}
	g := &Guard{keys: keys, logger: logger}
	if g.callout, err = join(calloutAccount); err == nil {
		err = callout.serve(g.callout)
	}
	if err == nil {
		g.system, err = join(systemAccount)
	}
	if err != nil {
		g.Close()
		return nil, err
	}
	return g, nil
}

// Connected reports whether the guard is in touch with its server.
func (g *Guard) Connected() bool { return g.callout.IsConnected() }

// Close leaves the server unguarded, so that it admits nobody.
func (g *Guard) Close() {
	g.callout.Close()
	g.system.Close()
}

// DropRevoked ends the connections that a revoked machine vouched for.
func (g *Guard) DropRevoked(ctx context.Context) error {
	connections, err := g.connections(ctx)
	if err != nil {
		return err
	}
	for _, connection := range connections {
		if !g.keys.Revoked(machineOf(connection.AuthorizedUser)) {
			continue
		}
		g.logger.Warn("ending a revoked connection", "who", connection.AuthorizedUser, "address", connection.IP)
		// A refusal means that the connection has ended by itself.
		if _, err := g.ask(ctx, "KICK", server.KickClientReq{CID: connection.Cid}); err != nil {
			return err
		}
	}
	return nil
}

func (g *Guard) connections(ctx context.Context) (all []*server.ConnInfo, err error) {
	// Pages overlap, so that connections which end meanwhile do not hide those after them.
	for offset := 0; ; offset += connectionsPerPage / 2 {
		data, err := g.ask(ctx, "CONNZ", server.ConnzOptions{Username: true, Offset: offset, Limit: connectionsPerPage})
		if err != nil {
			return nil, err
		}
		var page server.ServerAPIConnzResponse
		if err := json.Unmarshal(data, &page); err != nil || page.Data == nil {
			return nil, fmt.Errorf("list the bus's connections: the server answered %.200q", data)
		}
		if all = append(all, page.Data.Conns...); len(page.Data.Conns) < connectionsPerPage {
			return all, nil
		}
	}
}

func (g *Guard) ask(ctx context.Context, verb string, question any) ([]byte, error) {
	data, err := json.Marshal(question)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	reply, err := g.system.RequestWithContext(ctx, "$SYS.REQ.SERVER."+g.system.ConnectedServerId()+"."+verb, data)
	if err != nil {
		return nil, fmt.Errorf("ask the bus for %s: %w", verb, err)
	}
	return reply.Data, nil
}

func connectionName(who identity.Principal) string {
	if who.Machine.Name == "" {
		return who.Name
	}
	return fmt.Sprintf("%s%s%s %d", who.Name, vouchedBy, who.Machine.Name, who.Machine.Serial)
}

// machineOf undoes connectionName, as far as revocation needs.
func machineOf(connectionName string) (machine identity.Machine) {
	at := strings.LastIndex(connectionName, vouchedBy)
	if at < 0 {
		return identity.Machine{}
	}
	if _, err := fmt.Sscan(connectionName[at+len(vouchedBy):], &machine.Name, &machine.Serial); err != nil {
		return identity.Machine{}
	}
	return machine
}
