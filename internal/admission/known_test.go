package admission

import (
	"context"
	"crypto/rand"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice-hpc/sluice/internal/identity"
	"github.com/sluice-hpc/sluice/schemas/api"
)

type site struct {
	keys    *identity.Keys
	revoked bool
}

func (*site) Config() *api.Config        { return &api.Config{} }
func (s *site) Revoked(_, _ string) bool { return s.revoked }
func (*site) RevokedUpTo(string) int64   { return 0 }

func (s *site) replaceKeys() {
	s.keys = &identity.Keys{Signing: []identity.SigningKey{{Secret: []byte(rand.Text())}}}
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
				gate := Gate{
					Keys: func() *identity.Keys { return s.keys },
					Read: func(_ context.Context, look func(Facts)) error { look(s); return nil },
				}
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
