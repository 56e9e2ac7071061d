package identity

import (
	"errors"
	"fmt"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// Role is what a token's holder is to the cluster.
type Role string

// The roles. Each has its own signing key, so that whoever can sign users' tokens cannot make a
// service's or an agent's.
const (
	RoleUser    Role = ""
	RoleAgent   Role = "agent"
	RoleService Role = "service"
	RoleLog     Role = "log"
)

const (
	maxTokenBytes = 4096
	// A service or an agent makes a new token for each connection, so this need only cover the
	// difference between two machines' clocks.
	machineTokenLifespan = 10 * time.Minute
)

// Principal is whom a token names: a user, a node or a service.
type Principal struct {
	Role Role
	Name string
}

// claims are Slurm's for a user: iat, exp and sun.
type claims struct {
	jwt.RegisteredClaims
	User string `json:"sun,omitempty"`
	Role Role   `json:"sluice_role,omitempty"`
}

// UserToken lets its holder act as user.
func (k *Keys) UserToken(user string, lifespan time.Duration) string {
	return k.sign(claims{User: user}, lifespan)
}

// AgentToken lets its holder connect as node's agent, within the next few minutes.
func (k *Keys) AgentToken(node string) string { return k.MachineToken(RoleAgent, node) }

// MachineToken lets its holder connect in a role other than a user's, within the next few minutes.
func (k *Keys) MachineToken(role Role, name string) string {
	return k.sign(claims{Role: role, RegisteredClaims: jwt.RegisteredClaims{Subject: name}}, machineTokenLifespan)
}

func (k *Keys) sign(c claims, lifespan time.Duration) string {
	now := time.Now()
	c.IssuedAt, c.ExpiresAt = jwt.NewNumericDate(now), jwt.NewNumericDate(now.Add(lifespan))
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, c).SignedString(k.signingKey(c.Role))
	if err != nil {
		panic(err) // HMAC over strings and numbers cannot fail.
	}
	return token
}

func (k *Keys) signingKey(role Role) []byte { return k.Secret("token/" + string(role)) }

// Verify says whom a token names, if it is genuine and has not expired.
func (k *Keys) Verify(token string) (Principal, error) {
	if len(token) > maxTokenBytes {
		return Principal{}, fmt.Errorf("token is longer than %d bytes", maxTokenBytes)
	}
	var c claims
	key := func(*jwt.Token) (any, error) { return k.signingKey(c.Role), nil }
	_, err := jwt.ParseWithClaims(token, &c, key,
		jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Alg()}), jwt.WithExpirationRequired())
	if err != nil {
		return Principal{}, err
	}
	who := Principal{Role: c.Role, Name: c.Subject}
	if c.Role == RoleUser {
		who.Name = c.User
	}
	if who.Name == "" {
		return Principal{}, errors.New("token names nobody")
	}
	return who, nil
}
