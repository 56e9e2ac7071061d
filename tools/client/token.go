package client

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"time"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// userOfToken reads a token without checking its signature, which only the cluster can do. The
// cluster never says why it turns one away, so the causes that show here are named here.
func userOfToken(token string, now time.Time) (string, error) {
	var claims struct {
		User    string  `json:"sun"`
		Expires float64 `json:"exp"`
	}
	_, rest, _ := strings.Cut(token, ".")
	encoded, _, _ := strings.Cut(rest, ".")
	text, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil || json.Unmarshal(text, &claims) != nil || claims.User == "" {
		return "", badToken("the token is not a JWT that names a user")
	}
	if claims.Expires != 0 && float64(now.Unix()) >= claims.Expires {
		return "", badToken("the token has expired: get a new one, or unset SLUICE_TOKEN and SLURM_JWT")
	}
	return claims.User, nil
}

func badToken(cause string) error {
	return &api.Error{Code: api.CodeAccessDenied, Message: "Protocol authentication error", Detail: cause}
}
