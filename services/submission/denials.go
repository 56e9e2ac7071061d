package submission

import (
	"cmp"
	"fmt"
	"time"

	"github.com/sluice-hpc/sluice/events"
	"github.com/sluice-hpc/sluice/internal/denial"
)

// The bounds on logged denials, for each window. Users and hosts are counted apart, so that
// strangers' logins cannot hide what users tried.
const (
	denialWindow = 10 * time.Second
	// maxSources are logged by name. Each gets at least one event, whatever the others do.
	maxSources = 200
	// maxPerSource bounds a source's events, and maxAlike those that say the same, so that one
	// looping client does not hide the rest of its host.
	maxPerSource = 20
	maxAlike     = 3
	// maxFurther bounds all events beyond each source's first.
	maxFurther = 200
)

// Tally turns denials into events at a bounded rate. It reads no clock and does no I/O.
type Tally struct {
	began        time.Time
	users, hosts sources
	// unnamed counts what was left out with no source to its name.
	unnamed int
	due     []events.Event
}

type sources struct {
	byName  map[string]*source
	inOrder []*source
	further int
}

type source struct {
	omitted events.DenialsOmitted
	logged  int
	alike   map[string]int
}

// Add takes a denial.
func (t *Tally) Add(d denial.Denial, now time.Time) {
	t.turn(now)
	pool, name := &t.users, events.DenialsOmitted{User: d.User}
	var event events.Event = &events.RequestRefused{User: d.User, Op: string(d.Op), Asked: d.Asked, Jobs: d.Jobs, Nodes: d.Nodes, Reason: d.Reason}
	if d.Op == "" {
		pool, name = &t.hosts, events.DenialsOmitted{Host: d.Host}
		event = &events.LoginFailed{Host: d.Host, Claimed: d.User, Reason: d.Reason}
	}
	switch from := pool.find(name); {
	case from == nil || len(t.due) >= maxDue:
		t.unnamed++
	case pool.admit(from, fmt.Sprint(d)):
		t.due = append(t.due, event)
	default:
		from.omitted.Count++
	}
}

// maxDue bounds what waits while the log takes no writes: all that one window can give.
const maxDue = 2 * (2*maxSources + maxFurther)

func (s *sources) find(name events.DenialsOmitted) *source {
	key := cmp.Or(name.User, name.Host)
	if s.byName[key] == nil && len(s.inOrder) < maxSources {
		if s.byName == nil {
			s.byName = map[string]*source{}
		}
		s.byName[key] = &source{omitted: name, alike: map[string]int{}}
		s.inOrder = append(s.inOrder, s.byName[key])
	}
	return s.byName[key]
}

func (s *sources) admit(from *source, text string) bool {
	if from.logged > 0 {
		if from.logged == maxPerSource || from.alike[text] == maxAlike || s.further == maxFurther {
			return false
		}
		s.further++
	}
	from.logged++
	from.alike[text]++
	return true
}

// turn closes a window that has passed, with the counts of what it left out.
func (t *Tally) turn(now time.Time) {
	if now.Sub(t.began) < denialWindow || len(t.due) >= maxDue {
		return
	}
	for _, pool := range []*sources{&t.users, &t.hosts} {
		for _, from := range pool.inOrder {
			if from.omitted.Count > 0 {
				t.due = append(t.due, &from.omitted)
			}
		}
		*pool = sources{}
	}
	if t.unnamed > 0 {
		t.due = append(t.due, &events.DenialsOmitted{Count: t.unnamed})
	}
	t.began, t.unnamed = now, 0
}

// Due returns the events that wait to be logged.
func (t *Tally) Due(now time.Time) []events.Event {
	t.turn(now)
	return t.due
}

// Logged drops the first n of the events that are due.
func (t *Tally) Logged(n int) { t.due = t.due[n:] }
