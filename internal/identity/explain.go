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
	case errors.Is(refusal, errTooLong), errors.Is(refusal, jwt.ErrTokenMalformed):
		return "", "its token was malformed"
	case errors.Is(refusal, jwt.ErrTokenExpired):
		return claimed, "its token had expired"
	case errors.Is(refusal, jwt.ErrTokenSignatureInvalid):
		return claimed, "its token was not signed by this cluster"
	case errors.Is(refusal, jwt.ErrTokenUnverifiable):
		return claimed, "its token's signing key is retired or unknown"
	case errors.Is(refusal, jwt.ErrTokenInvalidIssuer), errors.Is(refusal, jwt.ErrTokenInvalidAudience):
		return claimed, "its token had another issuer or audience"
	case errors.Is(refusal, jwt.ErrTokenRequiredClaimMissing):
		return claimed, "its token lacked a claim: the user, exp, iss or aud"
	}
	return claimed, "its token was revoked, incomplete, or more than its signer may vouch for"
}

// MayBeForeign reports whether Verify refused a token only because the cluster has not signed it.
func MayBeForeign(refusal error) bool {
	return errors.Is(refusal, jwt.ErrTokenSignatureInvalid) || errors.Is(refusal, jwt.ErrTokenUnverifiable) || errors.Is(refusal, errTooLong)
}
