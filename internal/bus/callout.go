package bus

import (
	"cmp"
	"crypto/ed25519"
	"errors"
	"log/slog"
	"runtime"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
	"golang.org/x/sync/errgroup"

	"github.com/sluice-hpc/sluice/internal/admission"
	"github.com/sluice-hpc/sluice/internal/identity"
	"github.com/sluice-hpc/sluice/internal/ticket"
)

// Authority holds a cluster's keys, as they are now.
type Authority interface {
	Verify(token string) (identity.Principal, error)
	Revoked(machine identity.Machine) bool
	Secret(purpose string) []byte
}

const maxReferrals = 4096

// callout answers the server's question about each new connection: who is this, and what may it do?
type callout struct {
	keys   Authority
	issuer *issuer
	logger *slog.Logger
	conn   *nats.Conn
	// referrals wait for the gateway.
	referrals errgroup.Group
}

func newCallout(keys Authority, logger *slog.Logger) (*callout, error) {
	issuer, err := newIssuer(keys.Secret(issuerPurpose))
	return &callout{keys: keys, issuer: issuer, logger: logger}, err
}

// serve answers on every core, since signing is most of what a connection costs.
func (c *callout) serve(nc *nats.Conn) error {
	c.conn = nc
	c.referrals.SetLimit(maxReferrals)
	for range runtime.GOMAXPROCS(0) {
		if _, err := nc.QueueSubscribe(server.AuthCalloutSubject, calloutAccount, c.handle); err != nil {
			return err
		}
	}
	return nc.Flush()
}

func (c *callout) handle(msg *nats.Msg) {
	request, err := jwt.DecodeAuthorizationRequestClaims(string(msg.Data))
	if err != nil {
		c.respond(msg, "", err)
		return
	}
	// One that holds up no other is answered, so a clock that is ahead of the server's locks nobody out.
	if waiting, _, _ := msg.Sub.Pending(); waiting > 1 && expired(request) {
		return
	}
	token := request.ConnectOptions.Token
	who, refusal := c.keys.Verify(token)
	if !needsReferral(token, who, refusal) {
		c.answer(msg, request, who, refusal)
		return
	}
	// The gateway may itself be waiting to connect, so this must hold up no other login.
	busy := !c.referrals.TryGo(func() error {
		name, err := admission.Refer(c.conn, token, refusal == nil)
		if err != nil {
			c.answer(msg, request, who, cmp.Or(explained(err), refusal, err))
		} else {
			c.answer(msg, request, identity.Principal{Name: name, Machine: who.Machine}, nil)
		}
		return nil
	})
	if busy {
		c.answer(msg, request, who, errors.New("too many tokens are waiting for the gateway"))
	}
}

// expired reports whether the server has stopped waiting for the answer. Signing one would only make
// the logins behind it late too.
func expired(request *jwt.AuthorizationRequestClaims) bool {
	return request.Expires != 0 && time.Now().Unix() > request.Expires
}

// needsReferral is true of a token that may have been revoked, and of one that the site may have signed.
// Only the log knows of those.
func needsReferral(token string, who identity.Principal, refusal error) bool {
	if refusal != nil {
		return identity.MayBeForeign(refusal)
	}
	claims, _ := ticket.Read(token)
	return who.Role == identity.RoleUser && claims.Serial != ""
}

func (c *callout) answer(msg *nats.Msg, request *jwt.AuthorizationRequestClaims, who identity.Principal, refusal error) {
	response := jwt.NewAuthorizationResponseClaims(request.UserNkey)
	if response.Audience = request.Server.ID; refusal == nil {
		response.Jwt, refusal = c.grant(request, who)
	}
	if refusal != nil {
		response.Error = refusal.Error() // The server logs this, and tells the client only that it was refused.
		failedLogin(request, refusal).Report(c.conn)
	}
	answer, err := response.Encode(c.issuer)
	c.respond(msg, answer, err)
}

func (c *callout) respond(msg *nats.Msg, answer string, failure error) {
	if failure != nil {
		// An empty answer turns the connection away.
		c.logger.Error("cannot check a connection's token", "error", failure)
	}
	if err := msg.Respond([]byte(answer)); err != nil && !errors.Is(err, nats.ErrConnectionClosed) {
		c.logger.Error("cannot answer the bus about a connection", "error", err)
	}
}

func (c *callout) grant(request *jwt.AuthorizationRequestClaims, who identity.Principal) (string, error) {
	grant := jwt.NewUserClaims(request.UserNkey)
	if err := grantRights(grant, who); err != nil {
		return "", err
	}
	return grant.Encode(c.issuer)
}

// issuer signs the callout's answers. A plain nkeys pair would derive its keys from the seed again
// at every use, which triples the cost of a signature.
type issuer struct {
	nkeys.KeyPair
	public  string
	private ed25519.PrivateKey
}

func newIssuer(seed []byte) (*issuer, error) {
	pair, err := nkeys.FromRawSeed(nkeys.PrefixByteAccount, seed)
	if err != nil {
		return nil, err
	}
	public, err := pair.PublicKey()
	return &issuer{KeyPair: pair, public: public, private: ed25519.NewKeyFromSeed(seed)}, err
}

func (i *issuer) PublicKey() (string, error)        { return i.public, nil }
func (i *issuer) Sign(input []byte) ([]byte, error) { return ed25519.Sign(i.private, input), nil }
