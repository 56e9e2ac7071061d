package client

import (
	"time"

	"github.com/sluice-hpc/sluice/internal/ticket"
	"github.com/sluice-hpc/sluice/schemas/api"
)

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
