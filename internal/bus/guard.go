package bus

import (
	"context"
	"encoding/json"
	"errors"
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

// Guard stands beside one server. It answers the auth callout, and ends the connections that
// are revoked or would be better off elsewhere.
type Guard struct {
	keys            Authority
	logger          *slog.Logger
	callout, system *nats.Conn
	stop            context.CancelFunc
}

// StartGuard waits for the stock server m at target, and guards it until Close.
func StartGuard(ctx context.Context, m Member, target busdial.Target, keys Authority, logger *slog.Logger) (*Guard, error) {
	return startGuard(m, keys, logger, func(name string, login nats.Option) (*nats.Conn, error) {
		return connect(ctx, target, name, login, nats.CustomReconnectDelay(func(int) time.Duration { return reconnectStep }))
	})
}

func startGuard(m Member, keys Authority, logger *slog.Logger, dial func(string, nats.Option) (*nats.Conn, error)) (*Guard, error) {
	callout, err := newCallout(keys, logger)
	if err != nil {
		return nil, err
	}
	join := func(account string) (*nats.Conn, error) {
		login := staffOf(keys, account)
		return dial(strings.ToLower(account), nats.Nkey(login.public, login.pair.Sign))
	}
	ctx, stop := context.WithCancel(context.Background())
	g := &Guard{keys: keys, logger: logger, stop: stop}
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
	if len(m.Peers) > 0 {
		go g.shedWhileCutOff(ctx, 1+len(m.Peers))
	}
	return g, nil
}

// Check returns an error while the guard is not in touch with its server.
func (g *Guard) Check() error {
	if !g.callout.IsConnected() {
		return errors.New("not connected to the server")
	}
	return nil
}

// Close leaves the server unguarded, so that it admits nobody.
func (g *Guard) Close() {
	g.stop()
	g.callout.Close()
	g.system.Close()
}

// DropRevoked ends the connections that a revoked machine vouched for.
func (g *Guard) DropRevoked(ctx context.Context) error {
	return g.drop(ctx, func(connection *server.ConnInfo) bool {
		revoked := g.keys.Revoked(machineOf(connection.AuthorizedUser))
		if revoked {
			g.logger.Warn("ending a revoked connection", "who", connection.AuthorizedUser, "address", connection.IP)
		}
		return revoked
	})
}

func (g *Guard) drop(ctx context.Context, unwanted func(*server.ConnInfo) bool) error {
	connections, err := g.connections(ctx)
	if err != nil {
		return err
	}
	for _, connection := range connections {
		if !unwanted(connection) {
			continue
		}
		// A refusal means that the connection has ended by itself.
		if _, err := g.ask(ctx, "KICK", server.KickClientReq{CID: connection.Cid}); err != nil {
			return err
		}
	}
	return nil
}

func (g *Guard) connections(ctx context.Context) (map[uint64]*server.ConnInfo, error) {
	all := map[uint64]*server.ConnInfo{}
	// Pages overlap, so that connections which end meanwhile do not hide those after them.
	for offset := 0; ; offset += connectionsPerPage / 2 {
		page, err := inquire[server.Connz](ctx, g, "CONNZ", server.ConnzOptions{Username: true, Offset: offset, Limit: connectionsPerPage})
		if err != nil {
			return nil, err
		}
		for _, connection := range page.Conns {
			all[connection.Cid] = connection
		}
		if len(page.Conns) < connectionsPerPage {
			return all, nil
		}
	}
}

// inquire fetches one of the server's reports on itself.
func inquire[R any](ctx context.Context, g *Guard, report string, options any) (*R, error) {
	data, err := g.ask(ctx, report, options)
	if err != nil {
		return nil, err
	}
	var reply struct{ Data *R }
	if err := json.Unmarshal(data, &reply); err != nil || reply.Data == nil {
		return nil, fmt.Errorf("ask the bus for %s: it answered %.200q", report, data)
	}
	return reply.Data, nil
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
