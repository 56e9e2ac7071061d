package bus

import (
	"crypto/ed25519"
	"errors"
	"log/slog"
	"runtime"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/sluice-hpc/sluice/internal/identity"
)

// Authority holds a cluster's keys, as they are now.
type Authority interface {
	Verify(token string) (identity.Principal, error)
	Revoked(machine identity.Machine) bool
	Secret(purpose string) []byte
}

// callout answers the server's question about each new connection: who is this, and what may it do?
type callout struct {
	keys   Authority
	issuer *issuer
	logger *slog.Logger
	conn   *nats.Conn
}

func newCallout(keys Authority, logger *slog.Logger) (*callout, error) {
	issuer, err := newIssuer(keys.Secret(issuerPurpose))
	return &callout{keys: keys, issuer: issuer, logger: logger}, err
}

// serve answers on every core, since signing is most of what a connection costs.
func (c *callout) serve(nc *nats.Conn) error {
	c.conn = nc
	for range runtime.GOMAXPROCS(0) {
		if _, err := nc.QueueSubscribe(server.AuthCalloutSubject, calloutAccount, c.handle); err != nil {
			return err
		}
	}
	return nc.Flush()
}

func (c *callout) handle(msg *nats.Msg) {
	answer, err := c.answer(string(msg.Data))
	if err != nil {
		// An empty answer turns the connection away.
		c.logger.Error("cannot check a connection's token", "error", err)
	}
	if err := msg.Respond([]byte(answer)); err != nil && !errors.Is(err, nats.ErrConnectionClosed) {
		c.logger.Error("cannot answer the bus about a connection", "error", err)
	}
}

func (c *callout) answer(question string) (string, error) {
	request, err := jwt.DecodeAuthorizationRequestClaims(question)
	if err != nil {
		return "", err
	}
	response := jwt.NewAuthorizationResponseClaims(request.UserNkey)
	response.Audience = request.Server.ID
	if response.Jwt, err = c.grant(request); err != nil {
		response.Error = err.Error() // The server logs this, and tells the client only that it was refused.
		failedLogin(request, err).Report(c.conn)
	}
	return response.Encode(c.issuer)
}

func (c *callout) grant(request *jwt.AuthorizationRequestClaims) (string, error) {
	who, err := c.keys.Verify(request.ConnectOptions.Token)
	if err != nil {
		return "", err
	}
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
