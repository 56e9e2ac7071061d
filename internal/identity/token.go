package identity

import (
	"crypto/rand"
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
	keyIDHeader   = "kid"
	// A service or an agent makes a new token for each connection, so this need only cover the
	// difference between two machines' clocks.
	machineTokenLifespan = 10 * time.Minute
)

// Principal is whom a token names: a user, a node or a service.
type Principal struct {
	Role Role
	Name string
	// Machine is the one that vouched for it, and is zero if the cluster's own keys did.
	Machine Machine
}

// claims are Slurm's for a user: iat, exp and sun.
type claims struct {
	jwt.RegisteredClaims
	User    string  `json:"sun,omitempty"`
	Role    Role    `json:"sluice_role,omitempty"`
	Machine Machine `json:"sluice_machine,omitzero"`
	Link    bool    `json:"sluice_link,omitempty"`
	// Origin is set in a renewal: when its first token was issued.
	Origin int64 `json:"auth_time,omitempty"`
}

func roleClaims(role Role, name string) claims {
	return claims{Role: role, RegisteredClaims: jwt.RegisteredClaims{Subject: name}}
}

// UserToken lets its holder act as user.
func (k *Keys) UserToken(user string, lifespan time.Duration) string {
	return k.newest().sign(claims{User: user}, lifespan)
}

// RevocableToken is a UserToken for keeping. It has an id, so the gateway is asked about it at each login.
// With link, it is for a login link.
func (k *Keys) RevocableToken(user string, lifespan time.Duration, link bool) string {
	return k.newest().sign(revocableClaims(user, Machine{}, link), lifespan)
}

func revocableClaims(user string, machine Machine, link bool) claims {
	return claims{User: user, Machine: machine, Link: link, RegisteredClaims: jwt.RegisteredClaims{ID: rand.Text()}}
}

// Renew makes a later token from a user's. It ends with the same machine, and keeps the origin. It has the given id.
func (k *Keys) Renew(who Principal, id string, origin time.Time, lifespan time.Duration) string {
	key, c := k.newest(), claims{User: who.Name, Machine: who.Machine, Origin: origin.Unix(), RegisteredClaims: jwt.RegisteredClaims{ID: id}}
	if who.Machine != (Machine{}) {
		key = key.forMachine(who.Machine)
	}
	return key.sign(c, lifespan)
}

// AgentToken lets its holder connect as node's agent, within the next few minutes.
func (k *Keys) AgentToken(node string) string { return k.MachineToken(RoleAgent, node) }

// MachineToken lets its holder connect in a role other than a user's, within the next few minutes.
func (k *Keys) MachineToken(role Role, name string) string {
	return k.newest().sign(roleClaims(role, name), machineTokenLifespan)
}

func (s SigningKey) sign(c claims, lifespan time.Duration) string {
	now := time.Now()
	c.IssuedAt, c.ExpiresAt = jwt.NewNumericDate(now), jwt.NewNumericDate(now.Add(lifespan))
	token := jwt.NewWithClaims(jwt.SigningMethodHS256, c)
	if s.ID != "" {
		token.Header[keyIDHeader] = s.ID
	}
	text, err := token.SignedString(s.forRole(c.Role))
	if err != nil {
		panic(err) // HMAC over strings and numbers cannot fail.
	}
	return text
}

func (s SigningKey) forRole(role Role) []byte { return derive(s.Secret, "token/"+string(role)) }

var errTooLong = fmt.Errorf("token is longer than %d bytes", maxTokenBytes)

// Verify says whom a token names, if it is genuine, has not expired, and its signer may vouch for them.
func (k *Keys) Verify(token string) (Principal, error) {
	if len(token) > maxTokenBytes {
		return Principal{}, errTooLong
	}
	var c claims
	key := func(parsed *jwt.Token) (any, error) {
		id, _ := parsed.Header[keyIDHeader].(string)
		signer, err := k.signer(id, c.Machine)
		return signer.forRole(c.Role), err
	}
	_, err := jwt.ParseWithClaims(token, &c, key,
		jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Alg()}), jwt.WithExpirationRequired())
	if err != nil {
		return Principal{}, err
	}
	who := Principal{Role: c.Role, Name: c.Subject, Machine: c.Machine}
	if c.Role == RoleUser {
		who.Name = c.User
	}
	switch {
	case who.Name == "":
		return Principal{}, errors.New("token names nobody")
	case k.Revoked(who.Machine):
		return Principal{}, fmt.Errorf("the credential of %s was revoked", who.Machine.Name)
	case !who.Machine.mayVouchFor(who):
		return Principal{}, fmt.Errorf("%s may not vouch for the %s %.64q", who.Machine.Name, who.Role, who.Name)
	}
	return who, nil
}

func (k *Keys) signer(id string, machine Machine) (SigningKey, error) {
	for _, key := range k.Signing {
		switch {
		case key.ID != id:
		case machine == Machine{}:
			return key, nil
		default:
			return key.forMachine(machine), nil
		}
	}
	return SigningKey{}, fmt.Errorf("signing key %.32q is retired, or not known here yet", id)
}
