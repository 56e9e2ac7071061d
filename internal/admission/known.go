package admission

import (
	"sync"
	"time"

	"github.com/sluice-hpc/sluice/internal/identity"
	"github.com/sluice-hpc/sluice/internal/ticket"
)

const maxKnownTokens = 4096

// knownTokens spares the cluster's own tokens a second check of their signature under the same keys.
// It knows nothing of revocations and limits, which are looked up every time.
type knownTokens struct {
	mu     sync.Mutex
	keys   *identity.Keys
	tokens map[string]knownToken
}

type knownToken struct {
	ticket ticket.Ticket
	own    identity.Principal
}

func (k *knownTokens) recall(keys *identity.Keys, token string, pass *Pass) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	known, found := k.tokens[token]
	if !found || k.keys != keys || time.Now().Unix() >= known.ticket.Expires {
		return false
	}
	pass.Ticket, pass.own = known.ticket, known.own
	return true
}

func (k *knownTokens) remember(keys *identity.Keys, token string, pass *Pass) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.keys != keys || len(k.tokens) >= maxKnownTokens {
		k.keys, k.tokens = keys, map[string]knownToken{}
	}
	k.tokens[token] = knownToken{pass.Ticket, pass.own}
}
