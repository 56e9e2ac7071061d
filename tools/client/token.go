package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sluice-hpc/sluice/internal/locate"
	"github.com/sluice-hpc/sluice/internal/ticket"
	"github.com/sluice-hpc/sluice/internal/tokensocket"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// DefaultLifespan is that of a token, as in Slurm.
const DefaultLifespan = 30 * time.Minute

// userOfToken reads a token without checking its signature, which only the cluster can do. The
// cluster never says why it turns one away, so the causes that show here are named here.
func userOfToken(token string, now time.Time) (string, error) {
	claims, ok := ticket.Read(token)
	if !ok || claims.User == "" {
		return "", badToken("the token is not a JWT that names a user")
	}
	if claims.Expires != 0 && now.Unix() >= claims.Expires {
		return "", badToken("the token has expired: get a new one, or unset SLUICE_TOKEN and SLURM_JWT")
	}
	return claims.User, nil
}

func badToken(cause string) error {
	return &api.Error{Code: api.CodeAccessDenied, Message: "Protocol authentication error", Detail: cause}
}

// Token returns a token for other NATS clients. It works on the cluster's own machines, and goes by
// this process's uid. An empty username is that user, and only root and the cluster's owner may name
// another. A zero lifespan is DefaultLifespan.
func (c *Client) Token(ctx context.Context, username string, lifespan time.Duration) (string, error) {
	if lifespan != 0 && lifespan < time.Second {
		return "", fmt.Errorf("a token's lifespan must be at least a second, not %v", lifespan)
	}
	return c.fetchToken(ctx, tokensocket.Request{User: username, Lifespan: int64(cmp.Or(lifespan, DefaultLifespan) / time.Second)})
}

// LinkToken is Token for a link that logs the user in to the workbench once.
func (c *Client) LinkToken(ctx context.Context, username string) (string, error) {
	return c.fetchToken(ctx, tokensocket.Request{User: username, Lifespan: int64(ticket.LinkLifespan / time.Second), Link: true})
}

func (c *Client) fetchToken(ctx context.Context, request tokensocket.Request) (string, error) {
	if c.cluster.Socket == "" {
		return "", errors.New("tokens are issued only on the cluster's own machines, and " + locate.EnvSocket + " is not set")
	}
	var reply tokensocket.Reply
	err := c.retry(ctx, func() (err error) {
		reply, err = tokensocket.Fetch(ctx, c.cluster.Socket, request)
		return err
	})
	return reply.Token, err
}

// Revoke ends one token, or all that a user has so far.
func (c *Client) Revoke(ctx context.Context, request api.RevokeRequest) (*api.RevokeReply, error) {
	return ask[api.RevokeReply](ctx, c, api.OpRevoke, &request)
}
