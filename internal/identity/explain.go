package identity

import (
	"cmp"
	"errors"

	"github.com/golang-jwt/jwt/v5"
)

// Explain says whom a refused token claims to name, and why Verify refused it. The reason is one of
// a few fixed phrases, because an error may quote the token, and what was sent may be a password.
func Explain(token string, refusal error) (claimed, reason string) {
	var c claims
	if len(token) <= maxTokenBytes {
		_, _, _ = jwt.NewParser().ParseUnverified(token, &c) // One that cannot be read claims nothing.
	}
	claimed = cmp.Or(c.User, c.Subject)
	switch {
	case token == "":
		return "", "it had no token"
	case len(token) > maxTokenBytes, errors.Is(refusal, jwt.ErrTokenMalformed):
		return "", "its token was malformed"
	case errors.Is(refusal, jwt.ErrTokenExpired):
		return claimed, "its token had expired"
	case errors.Is(refusal, jwt.ErrTokenSignatureInvalid):
		return claimed, "its token was not signed by this cluster"
	case errors.Is(refusal, jwt.ErrTokenUnverifiable):
		return claimed, "its token's signing key is retired or unknown"
	}
	return claimed, "its token was revoked, incomplete, or more than its signer may vouch for"
}
