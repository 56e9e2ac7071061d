package node

import (
	"strings"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/writer"
	"github.com/sluice-hpc/sluice/projections/cluster"
	"github.com/sluice-hpc/sluice/schemas/api"
)

// MissClients counts a second against each client on whose subject nobody listened, and gives up
// what it was attending after api.PresenceGrace. It returns the subjects to try next.
func (c *Core) MissClients(state *cluster.State, round *writer.Round, unheard map[string]bool) (subjects []string) {
	absent := map[string]int{}
	for id, subject := range state.Clients() {
		// A step's client may be inside its suspended job, and then cannot keep its connection alive.
		if _, isStep := id.Step(); isStep && state.Job(id.Job).State == api.Suspended {
			continue
		}
		if _, listed := absent[subject]; !listed {
			subjects = append(subjects, subject)
		}
		if absent[subject] = 0; unheard[subject] {
			absent[subject] = c.absent[subject] + 1
		}
		if absent[subject] >= int(api.PresenceGrace.Seconds()) && !round.Full() {
			round.Add(&events.ClientLost{Of: id})
		}
	}
	c.absent = absent
	return subjects
}

// prober finds clients that have left the bus. It sends each a message that needs no answer, and
// the bus itself answers for one that nobody listens to. So a client that is merely stopped or busy
// counts as present.
type prober struct {
	conn    *nats.Conn
	replies string

	mu      sync.Mutex
	missing map[string]bool
}

func (p *prober) probe(subjects []string) {
	for _, subject := range subjects {
		_ = p.conn.PublishRequest(subject, p.replies+subject, nil) // A probe that is lost counts for the client.
	}
}

func (p *prober) hear(msg *nats.Msg) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.missing == nil {
		p.missing = map[string]bool{}
	}
	p.missing[strings.TrimPrefix(msg.Subject, p.replies)] = true
}

// unheard returns the subjects that had no listener since it was last called.
func (p *prober) unheard() map[string]bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	missing := p.missing
	p.missing = nil
	return missing
}
