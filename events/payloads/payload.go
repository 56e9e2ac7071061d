package payloads

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"hash"
	"io"
	"strings"
)

// hashBytes keeps references short. The hash is keyed, so nobody can search for a collision.
const hashBytes = 18

// Payload is a script or an environment, with its hash.
type Payload struct {
	Hash    string
	Content string
}

// Hasher makes one user's payloads. It is not safe for concurrent use.
type Hasher struct {
	mac hash.Hash
}

// NewHasher derives a user's key from the cluster's secret.
func NewHasher(secret []byte, user string) Hasher {
	return Hasher{mac: hmac.New(sha256.New, sum(hmac.New(sha256.New, secret), user))}
}

// Script makes the payload of a script.
func (h Hasher) Script(script string) Payload {
	return Payload{Hash: base64.RawURLEncoding.EncodeToString(sum(h.mac, script)[:hashBytes]), Content: script}
}

// Env makes the payload of an environment. An empty one has none.
func (h Hasher) Env(env []string) Payload {
	if len(env) == 0 {
		return Payload{}
	}
	return h.Script(strings.Join(env, envSeparator))
}

// Env returns the variables of an environment's payload.
func (p Payload) Env() []string {
	if p.Content == "" {
		return nil
	}
	return strings.Split(p.Content, envSeparator)
}

// envSeparator cannot occur in a variable.
const envSeparator = "\x00"

func sum(mac hash.Hash, text string) []byte {
	mac.Reset()
	_, _ = io.WriteString(mac, text) // A hash never fails to write.
	return mac.Sum(nil)
}
