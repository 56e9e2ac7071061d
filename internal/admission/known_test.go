package admission

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/sluice-hpc/sluice/internal/identity"
	"github.com/sluice-hpc/sluice/schemas/api"
)

type site struct {
	keys    *identity.Keys
	revoked bool
	config  api.Config
}

func (s *site) Config() *api.Config      { return &s.config }
func (s *site) Revoked(_, _ string) bool { return s.revoked }
func (*site) RevokedUpTo(string) int64   { return 0 }

func (s *site) replaceKeys() {
	s.keys = &identity.Keys{Signing: []identity.SigningKey{{Secret: []byte(rand.Text())}}}
}

func (s *site) gate() *Gate {
	return &Gate{
		Keys: func() *identity.Keys { return s.keys },
		Read: func(_ context.Context, look func(Facts)) error { look(s); return nil },
	}
}

func TestAKnownTokenStillEnds(t *testing.T) {
	for name, end := range map[string]func(*site){
		"when it expires":    func(*site) { time.Sleep(time.Minute) },
		"when it is revoked": func(s *site) { s.revoked = true },
		"with its key":       (*site).replaceKeys,
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := new(site)
				s.replaceKeys()
				gate := s.gate()
				token := s.keys.Renew(identity.Principal{Name: "alice"}, "serial", time.Now(), time.Minute)
				for range 2 {
					if pass, err := gate.Admit(t.Context(), token); err != nil || pass.User != "alice" {
						t.Fatalf("got %q, %v", pass.User, err)
					}
				}
				end(s)
				if _, err := gate.Admit(t.Context(), token); err == nil {
					t.Error("the token was admitted")
				}
			})
		})
	}
}

func TestMaxLifespanHoldsWhateverASitesTokenSays(t *testing.T) {
	s, secret := new(site), []byte(rand.Text())
	s.replaceKeys()
	s.config.Tokens = api.TokenRules{KeyFile: filepath.Join(t.TempDir(), "key"), MaxLifespan: 3600}
	if err := os.WriteFile(s.config.Tokens.KeyFile, secret, 0o600); err != nil {
		t.Fatal(err)
	}
	now := time.Now().Unix()
	for began, good := range map[any]bool{now - 60: true, now - 7200: false, "1600000000": false} {
		token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{"sun": "alice", "iat": began, "exp": now + 86400}).SignedString(secret)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := s.gate().Admit(t.Context(), token); (err == nil) != good {
			t.Errorf("a token from %v got %v", began, err)
		}
	}
}
