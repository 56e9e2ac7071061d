package bus

import (
	"context"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// cutOffPoll is how long a client can stay on a server that has lost the others.
const cutOffPoll = 250 * time.Millisecond

// shedWhileCutOff sends clients to other servers while this one is not in touch with a majority.
// It would go on answering their pings, so they could not tell that nothing else gets through.
func (g *Guard) shedWhileCutOff(ctx context.Context, servers int) {
	ticker := time.NewTicker(cutOffPoll)
	defer ticker.Stop()
	for wasCutOff := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		reached, err := g.serversReached(ctx)
		if err != nil {
			continue // A server that cannot answer us fails its clients' pings too.
		}
		cutOff := reached <= servers/2
		switch {
		case cutOff && !wasCutOff:
			g.logger.Warn("out of touch with most bus servers, so clients are sent away", "reached", reached, "servers", servers)
		case !cutOff && wasCutOff:
			g.logger.Info("in touch with most bus servers")
		}
		if wasCutOff = cutOff; cutOff {
			_ = g.drop(ctx, isClient) // The next round tries again.
		}
	}
}

func isClient(connection *server.ConnInfo) bool {
	return connection.Account == clusterAccount || connection.Account == logAccount
}

// serversReached counts this server too.
func (g *Guard) serversReached(ctx context.Context) (int, error) {
	report, err := inquire[server.Routez](ctx, g, "ROUTEZ", server.RoutezOptions{})
	if err != nil {
		return 0, err
	}
	reached := map[string]bool{report.ID: true}
	for _, route := range report.Routes {
		reached[route.RemoteID] = true
	}
	return len(reached), nil
}
