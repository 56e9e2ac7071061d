// Package ticket reads what a token says of itself. It checks nothing, and needs no key.
package ticket

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"strings"
	"time"
)

// MaxRenewal is the longest after its first issue that any configuration lets a token be renewed.
const MaxRenewal = 366 * 24 * time.Hour

// LinkLifespan is that of the token in a login link.
const LinkLifespan = 5 * time.Minute

// Ticket is a token's claims. Its times are Unix seconds, or 0 if they are missing.
type Ticket struct {
	User string
	// Serial is the token's own id, which its renewals share. It may have none.
	Serial string
	// ID is what a revocation names: a digest of Serial, or else of the token.
	ID string
	// Link marks the token of a login link, which opens one session and is good for nothing else.
	Link bool
	// Origin is when the token was issued, or for a renewal its first.
	Origin, Expires int64
}

// Read reports whether the token has the form of a JWT.
func Read(token string) (t Ticket, ok bool) {
	var claims struct {
		Sun, Username, Jti any
		Iat, Exp           float64
		Link               any     `json:"sluice_link"`
		AuthTime           float64 `json:"auth_time"`
	}
	signed, ok := decode(token, &claims)
	if !ok {
		return t, false
	}
	t.User, _ = claims.Sun.(string)
	if t.User == "" {
		t.User, _ = claims.Username.(string)
	}
	t.Origin, t.Expires = int64(cmp.Or(claims.AuthTime, claims.Iat)), int64(claims.Exp)
	t.Link = claims.Link == true
	t.Serial, _ = claims.Jti.(string)
	// The signature is left out, since it can be spelled in more than one way.
	digest := sha256.Sum256([]byte(cmp.Or(t.Serial, signed)))
	t.ID = hex.EncodeToString(digest[:16])
	return t, true
}

// Claim is the text of one claim, or empty.
func Claim(token, name string) string {
	var claims map[string]any
	decode(token, &claims)
	text, _ := claims[name].(string)
	return text
}

// decode reads a token's claims, and returns the part that its signature covers.
func decode(token string, claims any) (signed string, ok bool) {
	header, rest, _ := strings.Cut(token, ".")
	encoded, _, _ := strings.Cut(rest, ".")
	text, err := base64.RawURLEncoding.DecodeString(encoded)
	return header + "." + encoded, err == nil && json.Unmarshal(text, claims) == nil
}

// Until is when neither the token nor any renewal of it can be good any more.
func (t Ticket) Until() int64 {
	if t.Link {
		return t.Expires
	}
	return max(t.Expires, t.Origin+int64(MaxRenewal/time.Second))
}
