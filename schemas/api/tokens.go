package api

// TokenRules is AuthAltParameters: whose tokens are accepted beside the cluster's own, and for how long.
type TokenRules struct {
	// KeyFile holds a secret for HS256. JWKS is the path or the URL of public keys for RS256.
	KeyFile string `json:"key_file,omitempty"`
	JWKS    string `json:"jwks,omitempty"`
	// UserClaim names the user in such a token, in place of "sun" and "username".
	UserClaim string `json:"user_claim,omitempty"`
	// Issuer and Audience, if set, are required of the tokens that JWKS checks.
	Issuer   string `json:"issuer,omitempty"`
	Audience string `json:"audience,omitempty"`
	// MaxLifespan is the seconds for which a token and its renewals last. With 0 only renewals are bounded.
	MaxLifespan int64 `json:"max_lifespan,omitempty"`
}

// IsZero reports whether nothing is set.
func (r TokenRules) IsZero() bool { return r == TokenRules{} }

// MaxRevocations bounds the single tokens of one user that are on record as revoked.
const MaxRevocations = 1000

// Revocation ends one token with its renewals, or without an ID all of the user's that were issued up to Time.
type Revocation struct {
	User string `json:"user"`
	ID   string `json:"id,omitempty"`
	// Time is when the one token would have ended anyway, and may be forgotten.
	Time int64 `json:"time"`
}

// RevokeRequest revokes the caller's tokens. An administrator may name another user.
type RevokeRequest struct {
	Key  string `json:"key,omitempty"`
	User string `json:"user,omitempty"`
	// ID and Until are as in a Revocation. Without them, all tokens so far are revoked.
	ID    string `json:"id,omitempty"`
	Until int64  `json:"until,omitempty"`
}

// RevokeReply says that the revocation is on disk.
type RevokeReply struct {
	// Already is set if that token had been revoked before.
	Already bool `json:"already,omitempty"`
}
