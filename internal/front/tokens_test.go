package front_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/golang-jwt/jwt/v5"
	"github.com/nats-io/nats.go"

	"github.com/sluice-hpc/sluice/internal/clustertest"
	"github.com/sluice-hpc/sluice/internal/front"
	"github.com/sluice-hpc/sluice/internal/ticket"
	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func start(t *testing.T, parameters string) *clustertest.Cluster {
	t.Helper()
	return clustertest.Start(t, clustertest.Options{ConfPath: clustertest.Conf(t, clustertest.DefaultConf+"AuthAltParameters="+parameters+"\n")})
}

// userOf says whom the REST API takes a token for, and checks that the bus agrees.
func userOf(t *testing.T, c *clustertest.Cluster, token string) string {
	t.Helper()
	reply := c.HTTP("", "GET /slurm/v0.0.42/ping", "", "Authorization", "Bearer "+token)
	conn, err := nats.Connect(c.Getenv("SLUICE_URL"), nats.Token(token))
	if conn.Close(); (err == nil) != (reply.Status == http.StatusOK) || err != nil && reply.Status != http.StatusUnauthorized {
		t.Errorf("the REST API says %d, and the bus %v", reply.Status, err)
	}
	return reply.At("meta", "client", "user")
}

func sign(method jwt.SigningMethod, key any, id string, claims jwt.MapClaims) string {
	whole := jwt.MapClaims{"login": "nobody", "iss": "https://id.example", "aud": []string{"x", "hpc"}, "iat": time.Now().Unix(), "exp": time.Now().Unix() + 600}
	maps.Copy(whole, claims)
	maps.DeleteFunc(whole, func(_ string, value any) bool { return value == nil })
	token := jwt.NewWithClaims(method, whole)
	token.Header["kid"] = id
	return must(token.SignedString(key))
}

func keySet(id string, key *rsa.PrivateKey) []byte {
	return must(json.Marshal(map[string]any{"keys": []any{map[string]string{"kty": "unheard-of"}, jose.JSONWebKey{Key: &key.PublicKey, KeyID: id}}}))
}

func TestASitesTokensAreAcceptedBesideTheClusters(t *testing.T) {
	t.Parallel()
	first, second, secret := must(rsa.GenerateKey(rand.Reader, 2048)), must(rsa.GenerateKey(rand.Reader, 2048)), []byte(rand.Text())
	var published atomic.Value
	published.Store(keySet("first", first))
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(published.Load().([]byte)) }))
	defer provider.Close()
	secretFile := filepath.Join(t.TempDir(), "jwt.key")
	must(0, os.WriteFile(secretFile, secret, 0o600))
	c := start(t, "jwt_key="+secretFile+",jwks="+provider.URL+",userclaimfield=login,issuer=https://id.example,audience=hpc,max_token_lifespan=3600")

	hs, rs, ago := jwt.SigningMethodHS256, jwt.SigningMethodRS256, time.Now().Unix()-7200
	for name, token := range map[string]string{
		"the cluster's": c.Token("username=nobody"), "HS256": sign(hs, secret, "", jwt.MapClaims{"iss": nil}), "RS256": sign(rs, first, "first", nil),
	} {
		if user := userOf(t, c, token); user != "nobody" {
			t.Errorf("%s token is %q's", name, user)
		}
	}
	for name, token := range map[string]string{
		"no token":           "",
		"unsigned":           sign(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, "", nil),
		"another algorithm":  sign(jwt.SigningMethodHS512, secret, "", nil),
		"the public key":     sign(hs, x509.MarshalPKCS1PublicKey(&first.PublicKey), "first", nil),
		"another secret":     sign(hs, []byte(rand.Text()), "", nil),
		"another key":        sign(rs, second, "first", nil),
		"expired":            sign(rs, first, "first", jwt.MapClaims{"exp": ago}),
		"no end":             sign(rs, first, "first", jwt.MapClaims{"exp": nil}),
		"too old":            sign(rs, first, "first", jwt.MapClaims{"iat": ago}),
		"too long-lived":     sign(rs, first, "first", jwt.MapClaims{"iat": nil, "exp": ago + 86400}),
		"another issuer":     sign(rs, first, "first", jwt.MapClaims{"iss": "https://other.example"}),
		"another audience":   sign(rs, first, "first", jwt.MapClaims{"aud": "mail"}),
		"the wrong claim":    sign(rs, first, "first", jwt.MapClaims{"login": nil, "sun": "root"}),
		"a service's claims": sign(hs, secret, "", jwt.MapClaims{"login": nil, "sub": "gateway", "sluice_role": "service"}),
	} {
		if user := userOf(t, c, token); user != "" {
			t.Errorf("a token with %s is %q's", name, user)
		}
	}

	published.Store(keySet("second", second))
	clustertest.Await(t, "the new key", func() bool {
		return c.HTTP(sign(rs, second, "second", nil), "GET /slurm/v0.0.42/ping", "").Status == http.StatusOK
	})
	if userOf(t, c, sign(rs, first, "first", nil)) != "" {
		t.Error("a key that has left the set still works")
	}
	token := sign(rs, second, "second", nil)
	if reply := c.HTTP(token, "POST /sluice/v1/token/revoke", ""); reply.Status != http.StatusOK || userOf(t, c, token) != "" {
		t.Errorf("a site's token could not be revoked: %s", reply.Body)
	}
	token = sign(rs, second, "second", jwt.MapClaims{"jti": "leaked"})
	if reply := c.HTTP(token, "POST /sluice/v1/token/revoke?all=yes", ""); reply.Status != http.StatusBadRequest {
		t.Errorf("revoking with all=yes got %d", reply.Status)
	}
	token = sign(rs, second, "second", jwt.MapClaims{"username": "daemon"})
	revoke := c.Command("sluice", "revoke")
	revoke.Stdin = strings.NewReader(token)
	if said := must(revoke.Output()); string(said) != "Revoked the token of nobody\n" || userOf(t, c, token) != "" {
		t.Errorf("a token with the site's own claim outlasts %q", said)
	}
	if log := c.Run("sluice", "audit", "log", "--kind", "login_failed"); !strings.Contains(log, "its token") {
		t.Errorf("no failed login was logged: %s", log)
	}
}

func TestAKeyFileIsReadAgain(t *testing.T) {
	t.Parallel()
	key, path := must(rsa.GenerateKey(rand.Reader, 2048)), filepath.Join(t.TempDir(), "jwks.json")
	c, token := start(t, "jwks="+path), sign(jwt.SigningMethodRS256, key, "a", jwt.MapClaims{"sun": "nobody"})
	if userOf(t, c, token) != "" {
		t.Error("a token works before there are keys")
	}
	must(0, os.WriteFile(path, append([]byte("\ufeff"), keySet("a", key)...), 0o644))
	clustertest.Await(t, "the file", func() bool { return c.HTTP(token, "GET /slurm/v0.0.36/ping", "").Status == http.StatusOK })
}

func TestRenewalsEndWithTheirFirstToken(t *testing.T) {
	t.Parallel()
	c := start(t, "max_token_lifespan=3600")
	token, other := c.Token("username=nobody", "lifespan=60"), c.Token("username=nobody")
	renewal := c.HTTP(token, "POST /sluice/v1/token/renew?lifespan=99999", "")
	first, _ := ticket.Read(token)
	if end := must(strconv.ParseInt(renewal.At("expires"), 10, 64)); end > first.Origin+3600 || end < first.Origin+3590 || userOf(t, c, renewal.At("token")) != "nobody" {
		t.Fatalf("the renewal ends %d s after the first token began", end-first.Origin)
	}
	revoke := c.Command("sluice", "revoke")
	revoke.Stdin = strings.NewReader("SLURM_JWT=" + token + "\r\n")
	must(revoke.Output())
	c.Crash()
	c.Up()
	if userOf(t, c, token)+userOf(t, c, renewal.At("token")) != "" || userOf(t, c, other) != "nobody" {
		t.Error("revoking one token did not end just that and its renewal")
	}
	if _, err := c.Client(client.AsUser("daemon")).Revoke(t.Context(), api.RevokeRequest{User: "nobody"}); !api.HasCode(err, api.CodeAccessDenied) {
		t.Errorf("revoking another's tokens gave %v", err)
	}
	c.Run("sluice", "revoke", "--all", "--user", "nobody")
	if userOf(t, c, other) != "" || userOf(t, c, c.Token("username=nobody")) != "nobody" {
		t.Error("revoking all did not end just the tokens so far")
	}
}

func TestALinkOpensOneSessionAndNothingElse(t *testing.T) {
	t.Parallel()
	c := start(t, "")
	const logIn = "POST /sluice/v1/session"
	_, link, _ := strings.Cut(c.Run("sluice", "web", "--user", "nobody"), "/#/login/")
	if userOf(t, c, link) != "" || c.HTTP(c.Token(), logIn, "").Status != http.StatusUnauthorized {
		t.Error("a link serves as a token, or a token as a link")
	}
	var sessions atomic.Int32
	var racers sync.WaitGroup
	for range 8 {
		racers.Go(func() {
			if session := c.HTTP(link, logIn, "").At("token"); session != "" && userOf(t, c, session) == "nobody" {
				sessions.Add(1)
			}
		})
	}
	if racers.Wait(); sessions.Load() != 1 {
		t.Errorf("one link opened %d sessions", sessions.Load())
	}
}

func TestAProxyActsWithItsUsersRightsOnly(t *testing.T) {
	t.Parallel()
	c := start(t, "")
	proxy := c.Token()
	as := func(token, request, body string) clustertest.Reply {
		return c.HTTP(token, request, body, front.HeaderUser, "nobody")
	}
	id := as(proxy, "POST /slurm/v0.0.42/job/submit", `{"script": "#!/bin/sh\ntrue", "job": {"hold": true, "environment": []}}`).At("job_id")
	if owner := c.Run("squeue", "-h", "-j", id, "-o", "%u"); owner != "nobody" {
		t.Errorf("the job is %q's", owner)
	}
	for request, body := range map[string]string{
		"POST /slurm/v0.0.42/node/n1": `{"state": "DRAIN", "reason": "x"}`, "POST /sluice/v1/token/renew": "", "POST /sluice/v1/token/revoke": "",
		"POST /sluice/v1/runs":     `{"name": "x", "workload": {"users": ["root"], "jobs": 1, "tasks": {"min": 1, "max": 1}}}`,
		"POST /sluice/v1/glideins": `{"name": "x", "glidein": {"template": "#!/bin/sh\ntrue", "max": 1, "interval": 1, "demand": "id"}}`,
	} {
		if reply := as(proxy, request, body); reply.Status == http.StatusOK {
			t.Errorf("%s was allowed: %s", request, reply.Body)
		}
	}
	if reply := as(c.Token("username=daemon"), "GET /slurm/v0.0.37/ping", ""); reply.Status != http.StatusUnauthorized {
		t.Errorf("an ordinary user's token with another's name got %d", reply.Status)
	}
}

func TestBeyondLoopbackItNeedsTLS(t *testing.T) {
	if _, err := (front.Address{Listen: "0.0.0.0:0"}).Open(); err == nil || !strings.Contains(err.Error(), "--rest-cert") {
		t.Errorf("listening everywhere without TLS gave %v", err)
	}
	// httptest has a certificate for loopback, and a client that trusts it.
	donor, dir := httptest.NewTLSServer(nil), t.TempDir()
	defer donor.Close()
	address, pair := front.Address{Listen: "0", Certificate: filepath.Join(dir, "cert"), Key: filepath.Join(dir, "key")}, donor.TLS.Certificates[0]
	must(0, os.WriteFile(address.Certificate, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]}), 0o600))
	must(0, os.WriteFile(address.Key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(pair.PrivateKey))}), 0o600))
	listener := must(address.Open())
	go func() { _ = listener.Serve(t.Context(), http.NotFoundHandler(), slog.Default()) }()
	response, err := donor.Client().Get(listener.URL)
	if err != nil || response.Body.Close() != nil || response.TLS == nil {
		t.Errorf("GET %s: %v", listener.URL, err)
	}
}
