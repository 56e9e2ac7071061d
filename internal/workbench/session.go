package workbench

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/sluice-hpc/sluice/internal/front"
	"github.com/sluice-hpc/sluice/internal/policy"
	"github.com/sluice-hpc/sluice/internal/ticket"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

const sessionLifespan = 12 * time.Hour

type visitor struct {
	User    string         `json:"user"`
	Cluster string         `json:"cluster"`
	Level   api.AdminLevel `json:"level"`
	// Trusted says that they are root or SlurmUser, and Proxied that the token was not their own.
	Trusted bool `json:"trusted"`
	Proxied bool `json:"proxied"`
}

func (e *exchange) me() (any, error) {
	reply, err := e.Accounts(e.ctx)
	if err != nil {
		return nil, err
	}
	config := e.Pass.Config
	rights := policy.BookOf(&reply.Records).Rights(e.User(), config)
	return visitor{e.User(), reply.Cluster, rights.Level, slices.Contains(config.Admins, e.User()), e.proxied()}, nil
}

func (e *exchange) proxied() bool { return e.Pass.User != e.User() }

// errProxied keeps a proxy's users from getting at the proxy's own token.
var errProxied = api.ErrAccessDenied.WithDetail("the token is that of the proxy, and not the user's")

type issued struct {
	Token   string `json:"token"`
	Expires int64  `json:"expires"`
}

func issue(token string, err error) (any, error) {
	claims, _ := ticket.Read(token)
	return issued{token, claims.Expires}, err
}

// logIn uses up a login link's token. The log decides who was first, so a link works once on any number of gateways.
func (e *exchange) logIn() (any, error) {
	if e.proxied() {
		return nil, errProxied
	}
	token, err := e.door.Gate.Succeed(e.Pass, sessionLifespan)
	if err != nil {
		return nil, err
	}
	reply, err := e.Revoke(e.ctx, api.RevokeRequest{ID: e.Pass.ID, Until: e.Pass.Until()})
	if err == nil && reply.Already {
		err = front.Errorf(http.StatusUnauthorized, "The link has been used")
	}
	return issue(token, err)
}

func (e *exchange) renew() (any, error) {
	seconds, err := strconv.ParseUint(cmp.Or(e.r.URL.Query().Get("lifespan"), fmt.Sprint(client.DefaultLifespan.Seconds())), 10, 31)
	switch {
	case e.proxied():
		return nil, errProxied
	case err != nil || seconds == 0:
		return nil, api.Errorf(api.CodeBadRequest, "lifespan is a number of seconds")
	}
	return issue(e.door.Gate.Renew(e.Pass, time.Duration(seconds)*time.Second))
}

// revoke ends the token that was shown, or with ?all every token of the user.
func (e *exchange) revoke() (any, error) {
	given := e.r.URL.Query()
	switch all, err := strconv.ParseBool(cmp.Or(given.Get("all"), strconv.FormatBool(given.Has("all")))); {
	case err != nil:
		return nil, api.Errorf(api.CodeBadRequest, "all is true or false")
	case all:
		return e.Revoke(e.ctx, api.RevokeRequest{})
	case e.proxied():
		return nil, errProxied
	}
	return e.Revoke(e.ctx, api.RevokeRequest{ID: e.Pass.ID, Until: e.Pass.Until()})
}
