// Package admission decides whether a user's token is good now: the cluster's own and a site's, with the
// configuration's limits and the log's revocations.
package admission

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/sluice-hpc/sluice/internal/identity"
	"github.com/sluice-hpc/sluice/internal/ticket"
	"github.com/sluice-hpc/sluice/schemas/api"
)

const (
	// maxTokenBytes has room for an identity provider's lists of groups.
	maxTokenBytes = 16 << 10
	// defaultRenewal is how long after its first issue a token can be renewed, unless max_token_lifespan says.
	defaultRenewal = 7 * 24 * time.Hour
)

// Facts are what the log says about tokens.
type Facts interface {
	Config() *api.Config
	Revoked(user, id string) bool
	RevokedUpTo(user string) int64
}

// Gate is safe for concurrent use.
type Gate struct {
	// Keys returns the cluster's, as they are now.
	Keys func() *identity.Keys
	// Read calls look with facts that include every change acknowledged so far.
	Read func(ctx context.Context, look func(Facts)) error

	site  siteKeys
	known knownTokens
}

// Refusal says why a token is no good. Reason is a fixed phrase that quotes nothing of it.
type Refusal struct{ Claimed, Reason string }

func (r *Refusal) Error() string { return r.Reason }

// Pass is an admitted token.
type Pass struct {
	ticket.Ticket
	// Config is the one that it was checked against.
	Config *api.Config
	// own is zero for a token that the site signed.
	own identity.Principal
}

// outlives goes by the token's end if it does not say when it began.
func (p *Pass) outlives(limit, now int64) bool {
	if p.Origin == 0 {
		return p.Expires > now+limit
	}
	return now >= p.Origin+limit
}

// Admit returns a *Refusal for a bad token, and any other error if it cannot tell.
func (g *Gate) Admit(ctx context.Context, token string) (Pass, error) {
	return g.admit(ctx, token, false)
}

// AdmitLink is Admit for the token of a login link, and for no other.
func (g *Gate) AdmitLink(ctx context.Context, token string) (Pass, error) {
	return g.admit(ctx, token, true)
}

func (g *Gate) admit(ctx context.Context, token string, link bool) (pass Pass, err error) {
	if len(token) > maxTokenBytes {
		return pass, &Refusal{Reason: "its token was too long"}
	}
	if err := g.Read(ctx, func(facts Facts) { pass.Config = facts.Config() }); err != nil {
		return pass, err
	}
	if err := g.verify(ctx, token, &pass); err != nil {
		claimed, reason := identity.Explain(token, err)
		return pass, &Refusal{claimed, reason}
	}
	if pass.Link != link {
		return pass, &Refusal{pass.User, "only a login link opens a session, and it opens nothing else"}
	}
	if limit := pass.Config.Tokens.MaxLifespan; limit > 0 && pass.outlives(limit, time.Now().Unix()) {
		return pass, &Refusal{pass.User, "its token was older than max_token_lifespan"}
	}
	revoked := false
	err = g.Read(ctx, func(facts Facts) {
		upTo := facts.RevokedUpTo(pass.User)
		revoked = facts.Revoked(pass.User, pass.ID) || upTo != 0 && pass.Origin <= upTo
	})
	if revoked && link {
		return pass, &Refusal{pass.User, "its login link had been used"}
	} else if revoked {
		return pass, &Refusal{pass.User, "its token was revoked"}
	}
	return pass, err
}

func (g *Gate) verify(ctx context.Context, token string, pass *Pass) (err error) {
	rules, keys := &pass.Config.Tokens, g.Keys()
	if g.known.recall(keys, token, pass) {
		return nil
	}
	var readable bool
	pass.Ticket, readable = ticket.Read(token)
	switch pass.own, err = keys.Verify(token); {
	case err == nil && pass.own.Role != identity.RoleUser:
		return errors.New("not a user's token")
	case err == nil:
		pass.User = pass.own.Name
		g.known.remember(keys, token, pass)
	case identity.MayBeForeign(err) && rules.KeyFile+rules.JWKS != "":
		if !readable {
			return jwt.ErrTokenMalformed // Neither max_token_lifespan nor a revocation of its id could reach it.
		}
		pass.User, err = g.site.verify(ctx, token, rules)
	}
	return err
}

// ErrNotRenewable is for a token that the cluster did not issue for keeping.
var ErrNotRenewable = &api.Error{Code: api.CodeAccessDenied, Message: `Only a token from "scontrol token" can be renewed`}

// Renew makes a token that lasts for lifespan, or as long as the first one's age allows. Revoking either ends both.
func (g *Gate) Renew(pass Pass, lifespan time.Duration) (string, error) {
	return g.extend(pass, pass.Serial, lifespan)
}

// Succeed is Renew for a token that is being revoked: the new one has an id of its own.
func (g *Gate) Succeed(pass Pass, lifespan time.Duration) (string, error) {
	return g.extend(pass, rand.Text(), lifespan)
}

func (g *Gate) extend(pass Pass, serial string, lifespan time.Duration) (string, error) {
	if pass.own.Name == "" || pass.Serial == "" {
		return "", ErrNotRenewable
	}
	origin := time.Unix(pass.Origin, 0)
	longest := min(cmp.Or(time.Duration(pass.Config.Tokens.MaxLifespan)*time.Second, defaultRenewal), ticket.MaxRenewal)
	if lifespan = min(lifespan, time.Until(origin.Add(longest))); lifespan < time.Second {
		return "", api.ErrAccessDenied.WithDetail("a token cannot be renewed past %v from its first issue", longest)
	}
	return g.Keys().Renew(pass.own, serial, origin, lifespan), nil
}

// userIn finds the user in a site's token.
func userIn(claims jwt.MapClaims, rules *api.TokenRules) (string, error) {
	names := []string{"sun", "username"}
	if rules.UserClaim != "" {
		names = []string{rules.UserClaim}
	}
	for _, name := range names {
		if user, _ := claims[name].(string); user != "" && len(user) <= maxNameBytes {
			return user, nil
		}
	}
	return "", jwt.ErrTokenRequiredClaimMissing
}

const maxNameBytes = 256
